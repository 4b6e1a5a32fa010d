//go:build integration

package integration_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var byDescheduler = Eviction{Annotations: map[string]string{"requested-by": "sigs.k8s.io/descheduler"}}

var _ = Describe("An unmodified descheduler", func() {
	const inProgress = "descheduler.alpha.kubernetes.io/eviction-in-progress"
	stock := rebalancing{stock: true, strategy: "PodLifeTime", args: `{states: [Running]}`}
	background := stock
	background.flags = []string{backgroundGate}

	It("has its eviction finished for it on another node, with its reason on record", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", movedAtOnce()...)

		Expect(stock.pass(ctx)).To(ContainSubstring("error when evicting pod (ignoring)"))

		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeServing(), BeOn("b", "c"))))
		Expect(web.Handover(ctx).Spec.Request).To(And(
			HaveField("Trigger", v1alpha1.TriggerDescheduler), HaveField("Reason", HavePrefix("triggered by tidy/PodLifeTime"))))
		Eventually(ctx, cluster.Events).Should(HaveEvent("StandInCreated", Saying("tidy/PodLifeTime"), HaveField("InvolvedObject.UID", web.Original(ctx).UID)))
	})

	It("leaves a stand-in that is still starting alone", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())

		loop := stock.loop(ctx)

		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, standIn.Current).Should(HaveField("Status.Phase", BeEquivalentTo("Running")))
		loop.awaitPasses(ctx, 3)
		Expect(standIn.Current(ctx)).NotTo(HaveLeft())
	})

	It("counts a move in background against its limit and does not ask twice, even after a restart", Isolated(), func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 2, "web", inBackground, Protected(Settle(0)))
		limited := background.limited("maxNoOfPodsToEvictTotal: 1")
		first := limited.pass(ctx)
		Expect(strings.Count(first, "Eviction in background assumed")).To(Equal(1))
		Eventually(ctx, cluster.Handovers).Should(HaveLen(1))
		moving, waiting := workloads[0], workloads[1]
		if len(moving.Handovers(ctx)) == 0 {
			moving, waiting = waiting, moving
		}
		Eventually(ctx, moving.Original).Should(HaveField("Annotations", HaveKey(inProgress)))

		loop := limited.loop(ctx)

		loop.awaitPasses(ctx, 3)
		Expect(loop.output()).To(And(ContainSubstring("evictionRequests=1"), Not(ContainSubstring("Eviction in background assumed"))))
		Expect(waiting.Handovers(ctx)).To(BeEmpty())

		moving.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(ctx, moving.Original).Should(HaveLeft())
		Eventually(ctx, cluster.Handovers).Should(HaveLen(2))
	})

	It("keeps a pod whose move fails, and is told that the move is over", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", inBackground, Protected())
		loop := background.loop(ctx)
		Eventually(ctx, web.Original).Should(HaveField("Annotations", HaveKey(inProgress)))

		web.Configure(ctx, Deadline(4*time.Second))

		Eventually(ctx, loop.output).Should(MatchRegexp("Eviction in background canceled.*" + web.Original(ctx).Name))
		Eventually(ctx, loop.output).Should(ContainSubstring("the last move of this pod of Deployment web failed"))
		Expect(web.Original(ctx)).To(BeServing())
	})
})
