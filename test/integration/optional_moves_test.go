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

var _ = Describe("A hand-made Handover", func() {
	It("moves a pod to another node, protected or not", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0))
		moveByHand(ctx, "please", web.Original(ctx).Name)

		Eventually(ctx, web.Handover).Should(And(
			HavePhase(v1alpha1.HandoverCompleted), HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "Deployment")))))
		Expect(web.Pods(ctx)).To(ConsistOf(And(BeOn("b", "c"), BeAdopted())))
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("says so if there is no such pod, or it cannot move", func(ctx SpecContext) {
		moveByHand(ctx, "missing", "nobody")
		moveByHand(ctx, "lone", cluster.RunPod(ctx, "lone", "a").Name)

		Eventually(ctx, cluster.Handovers).Should(ConsistOf(
			And(HavePhase(v1alpha1.HandoverCalledOff), saying("no running pod named nobody")),
			HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonCannotMove)))
	})

	It("makes one stand-in however many name the pod, and a drain takes it over", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		moveByHand(ctx, "first", web.Original(ctx).Name)
		standIn := web.AwaitStandIn(ctx)
		moveByHand(ctx, "second", web.Original(ctx).Name)
		web.StartMove(ctx)

		Eventually(ctx, web.Handovers).Should(ConsistOf(
			And(HaveField("Name", "first"), HaveField("Spec.Trigger", v1alpha1.TriggerDrain)), HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDuplicate)))
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Original).Should(HaveLeft())
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("is called off at the deadline, and the pod stays protected", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(3*time.Second)))
		moveByHand(ctx, "please", web.Original(ctx).Name)

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDeadlineExceeded))
		Eventually(ctx, web.StandIns).Should(BeEmpty())
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeld())
	})
})

var _ = Describe("Moves with no drain behind them", Isolated(OperatorFlags("--max-optional-handovers=2")), func() {
	It("run no more at a time than the cap, which a drain ignores", func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 6, "web", Protected(Settle(0)))
		byHand, drained := cluster.Deploy(ctx, "by-hand"), cluster.Deploy(ctx, "drained", OnNode("b"), Protected())
		var evictions sync.WaitGroup
		for _, workload := range workloads {
			original := workload.Original(ctx)
			evictions.Go(func() {
				defer GinkgoRecover()
				Expect(original.Evict(ctx)).To(BeHeld())
			})
		}
		evictions.Wait()
		Eventually(ctx, cluster.Handovers).Should(HaveLen(2))
		Consistently(ctx, cluster.Handovers).Should(HaveLen(2))

		moveByHand(ctx, "please", byHand.Original(ctx).Name)
		Eventually(ctx, byHand.Handover).Should(HavePhase(v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForTurn))
		cluster.Cordon(ctx, "c")
		cluster.Drain(ctx, "b")
		drained.AwaitStandIn(ctx)

		cluster.Delete(ctx, new(cluster.Handovers(ctx)[0]))
		byHand.AwaitStandIn(ctx)
	})
})
