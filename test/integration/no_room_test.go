//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A stand-in with nowhere to go", func() {
	It("quotes the scheduler, and a node added in time completes the move", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), StartUp(0), apart, Protected(Settle(0)))
		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(And(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonUnschedulable), saying("anti-affinity")))

		cluster.AddNode(ctx, "d")
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(ConsistOf(BeOn("b"), BeOn("c"), BeOn("d")))
	})

	It("is deleted at the deadline, and the original stays until a drainer takes it", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), apart, Protected())
		web.StartMove(ctx)
		web.AwaitStandIn(ctx)
		web.Configure(ctx, Deadline(4*time.Second))

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded))
		Eventually(ctx, web.StandIns).Should(BeEmpty())
		Consistently(ctx, web.Original, 5*time.Second).Should(BeServing())

		web.AllowDipTo(2)
		Expect(web.Original(ctx).Evict(ctx)).To(BeAllowed(), "the deadline does not restart while the drain goes on")
	})

	It("leaves the pod protected again, one deadline after a drain that was given up", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), apart, Protected(Deadline(2*time.Second)))
		web.StartMove(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed))

		cluster.Uncordon(ctx, "a")
		Eventually(ctx, web.Handovers).Should(BeEmpty())
		web.AwaitProtected(ctx)
	})

	It("holds no longer than --max-hold, whatever the tenant asks for", Isolated(OperatorFlags("--max-hold=3s")), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(24*time.Hour)))
		web.AllowDipTo(0)
		drain := cluster.Drain(ctx, "a")

		Eventually(drain).Should(HaveFinished())
		Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", drain.Started.Add(3*time.Second)))
	})
})
