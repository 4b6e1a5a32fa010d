//go:build integration

package integration_test

import (
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Evictions at the same instant", func() {
	It("gives each of two replicas its own stand-in, and counts neither for the other", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Replicas(2), Protected(Surge(0), Settle(0)))
		cluster.Cordon(ctx, "a")
		Expect(evictAtOnce(ctx, web.Originals(ctx))).To(HaveEach(BeHeld()))
		drain := cluster.Drain(ctx, "a")

		first := web.AwaitStandIn(ctx)
		second := web.AwaitStandIn(ctx, first)
		first.BecomeReady(ctx)
		Eventually(ctx, web.Originals).Should(ContainElement(HaveLeft()))
		Consistently(ctx, web.Originals).Should(ConsistOf(HaveLeft(), BeServing()))

		second.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(And(HaveLen(2), HaveEach(BeAdopted())))
		Expect(web.StandInsCreated()).To(Equal(2))
	})

	It("moves two replicas one after the other by default", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Replicas(2), Protected())
		cluster.Cordon(ctx, "a")
		Expect(evictAtOnce(ctx, web.Originals(ctx))).To(HaveEach(BeHeld()))
		drain := cluster.Drain(ctx, "a")

		first := web.AwaitStandIn(ctx)
		Consistently(ctx, web.StandIns).Should(HaveLen(1))
		first.BecomeReady(ctx)

		second := web.AwaitStandIn(ctx, first)
		Eventually(ctx, web.Originals).Should(ContainElement(HaveLeft()))
		Consistently(ctx, web.Originals).Should(ConsistOf(HaveLeft(), BeServing()))
		second.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Expect(web.StandInsCreated()).To(Equal(2))
	})

	// Serial, since it takes both of a small machine's cores.
	It("lets none of 110 protected pods slip through", Serial, func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 110, "web", OnNode("a"), Protected())
		var pods []*Pod
		for _, workload := range workloads {
			pods = append(pods, workload.Original(ctx))
		}
		cluster.Cordon(ctx, "a")

		Expect(evictAtOnce(ctx, pods)).To(HaveEach(BeHeld()))

		Eventually(ctx, cluster.Handovers, 3*time.Minute).Should(And(HaveLen(110), HaveEach(HavePhase(v1alpha1.HandoverStarting))))
		for _, workload := range workloads {
			Expect(workload.Pods(ctx)).To(ConsistOf(BeServing(), HaveField("IsStandIn()", true)))
		}
	})
})

func evictAtOnce(ctx SpecContext, pods []*Pod) []Answer {
	answers := make([]Answer, len(pods))
	start := make(chan struct{})
	var evictions sync.WaitGroup
	for i, pod := range pods {
		evictions.Go(func() {
			<-start
			answers[i] = pod.Evict(ctx)
		})
	}
	close(start)
	evictions.Wait()
	return answers
}
