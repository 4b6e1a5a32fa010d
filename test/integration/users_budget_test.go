//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Under a user's budget", func() {
	DescribeTable("a move completes with", func(ctx SpecContext, budget policyv1.PodDisruptionBudgetSpec) {
		web := cluster.Deploy(ctx, "web", StartUp(time.Second), Protected())
		web.AddBudget(ctx, budget)

		web.Move(ctx)
		Expect(web.PodsCreated()).To(Equal(1))
	}, Entry("maxUnavailable: 0", MaxUnavailable("0")), Entry("minAvailable: 100%", MinAvailable("100%")))

	It("one that cannot be met is named, and gets no second stand-in", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(0)))
		budget := web.AddBudget(ctx, MinAvailable("2"))
		drain := cluster.Drain(ctx, "a")

		Eventually(ctx, web.Handover).Should(And(
			HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForBudget), HaveField("Status.Message", ContainSubstring("PodDisruptionBudget web"))))
		Consistently(drain).ShouldNot(HaveFinished())
		Expect(web.PodsCreated()).To(Equal(1))

		cluster.Delete(ctx, budget)
		Eventually(drain).Should(HaveFinished())
	})

	It("moves that finish together take no more than it allows", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(2), Protected(Settle(0), Surge(2)))
		web.AddBudget(ctx, MinAvailable("3"))
		for _, original := range web.Originals(ctx) {
			Expect(original.Evict(ctx)).To(BeHeld())
		}
		Eventually(ctx, web.StandIns).Should(HaveLen(2))
		for _, standIn := range web.StandIns(ctx) {
			standIn.BecomeReady(ctx)
		}

		Eventually(ctx, web.Handovers).Should(ConsistOf(HavePhase(v1alpha1.HandoverCompleted), HavePhase(v1alpha1.HandoverAvailable)))
		Consistently(ctx, web.Pods).Should(HaveLen(3))
	})

	It("workloads that share one all move", func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 3, "web", StartUp(time.Second), Protected(Settle(0)))
		shared := MaxUnavailable("0")
		shared.Selector = &metav1.LabelSelector{}
		workloads[0].AddBudget(ctx, shared)

		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		for _, workload := range workloads {
			Eventually(ctx, workload.Pods).Should(ConsistOf(And(BeAdopted(), BeServing())))
		}
	})
})
