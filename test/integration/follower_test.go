//go:build integration

package integration_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A replica that is not the leader", Isolated(OperatorReplicas(2)), func() {
	It("gives the same answers, and leads to the same move", func(ctx SpecContext) {
		operator := cluster.Operator()
		leader, err := operator.Leader(ctx)
		Expect(err).NotTo(HaveOccurred())
		followers, err := operator.Followers(ctx)
		Expect(err).NotTo(HaveOccurred())
		operator.RouteTo(followers...)
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		Eventually(ctx, web.Understudy).Should(reportProtected(), "the leader has a cache of its own")
		original := web.Original(ctx)
		cluster.Cordon(ctx, "a")

		Expect(original.Evict(ctx)).To(BeHeldFor(v1alpha1.CauseHandoverStarted))
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, func() Answer { return original.Evict(ctx) }).Should(BeHeldFor(v1alpha1.CauseHandoverInProgress))
		Eventually(ctx, func(g Gomega) {
			operator.RouteTo(leader)
			leadersAnswer := original.Evict(ctx, DryRun)
			operator.RouteTo(followers...)
			g.Expect(leadersAnswer).To(BeHeldFor(v1alpha1.CauseHandoverInProgress))
			g.Expect(original.Evict(ctx, DryRun)).To(Equal(leadersAnswer))
		}).Should(Succeed())

		standIn.BecomeReady(ctx)
		web.AwaitMoved(ctx)
		Expect(standIn.Current(ctx)).To(And(BeAdopted(), BeServing()))
		Expect(web.PodsCreated()).To(Equal(1))

		const held = "understudy_evictions_held_total"
		Expect(cluster.Metrics(ctx).Sum(held)).To(BeNumerically(">", 0))
		Expect(cluster.Scrape(ctx, leader.MetricsAddress)).To(Satisfy(func(metrics Metrics) bool { return metrics.Sum(held) == 0 }))
	})
})
