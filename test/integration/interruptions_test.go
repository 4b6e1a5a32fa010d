//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("When the stand-in's node is drained too", func() {
	It("an unready stand-in goes, and another is made", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		first := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, standIn.Current).Should(BeOn("b", "c"))

		Eventually(cluster.Drain(ctx, standIn.Current(ctx).Node())).Should(HaveFinished())
		web.AwaitStandIn(ctx, standIn).BecomeReady(ctx)
		Eventually(first).Should(HaveFinished())
	})

	It("a Ready one is held until it has taken over, and then moves in its turn", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(time.Hour)))
		first := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonSettling))
		second := cluster.Drain(ctx, web.AwaitStandIn(ctx).Node())
		Eventually(second.Output).Should(ContainSubstring("this pod stands in for"))

		web.Configure(ctx, Settle(0))
		Eventually(first).Should(HaveFinished())
		Eventually(second).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(ConsistOf(BeServing()))
	})
})

var _ = Describe("When the original goes first", func() {
	It("the ReplicaSet takes the stand-in, which has a head start", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, standIn.Current).Should(HaveField("Status.Phase", corev1.PodRunning))
		cluster.Fill(ctx, "b", "c") // Between two running pods of the same second, the ReplicaSet would choose by chance.

		web.AllowDipTo(0)
		cluster.Delete(ctx, web.Original(ctx).Pod)

		Eventually(ctx, web.Pods).Should(ConsistOf(And(HaveField("Name", standIn.Name), BeAdopted())))
	})

	It("a ReplicaSet that has shrunk does not", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		cluster.Drain(ctx, "a")
		web.AwaitStandIn(ctx)

		web.Scale(ctx, 0)
		Eventually(ctx, web.Pods).Should(BeEmpty())
	})
})

var _ = Describe("A drainer that gives up", func() {
	It("finds the move done when it returns, if it had only tainted the node", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		taint := corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler"}
		cluster.Taint(ctx, "a", taint)
		Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())
		standIn := web.AwaitStandIn(ctx)

		cluster.Untaint(ctx, "a", taint.Key)
		Consistently(ctx, web.StandIns).Should(HaveLen(1))
		standIn.BecomeReady(ctx)

		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeOn("b", "c"))))
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("calls the move off by lifting its cordon, and the next drain is held afresh", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		web.StartMove(ctx)
		first := web.AwaitStandIn(ctx)
		cluster.Uncordon(ctx, "a")

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDrainEnded))
		Eventually(ctx, first.Current).Should(HaveLeft())

		drain := cluster.Drain(ctx, "a")
		web.AwaitStandIn(ctx, first).BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
	})
})
