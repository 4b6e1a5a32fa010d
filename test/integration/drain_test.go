//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Draining a node", func() {
	It("keeps the original until the stand-in is available", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		drain := cluster.Drain(ctx, "a")

		standIn := web.AwaitStandIn(ctx)
		Consistently(ctx, web.Original).Should(BeServing())
		Expect(drain).NotTo(HaveFinished())

		standIn.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, standIn.Current).Should(And(BeAdopted(), BeServing(), BeOn("b", "c")))
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver))
		Expect(web.FewestReadyEndpoints()).To(Equal(1))
	})

	DescribeTable("takes one call to kubectl drain and one new pod, however slow the start-up",
		func(ctx SpecContext, minAvailable string) {
			web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(20*time.Second), ShutDown(2*time.Second), Protected())
			if minAvailable != "" {
				web.AddBudget(ctx, MinAvailable(minAvailable))
			}

			drain := cluster.KubectlDrain(ctx, "a")

			Eventually(drain).WithTimeout(2 * time.Minute).Should(HaveFinished())
			Expect(drain.Output()).To(ContainSubstring(v1alpha1.WebhookName))
			Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeServing(), BeOn("b", "c"))))
			Expect(web.PodsCreated()).To(Equal(1))
			Expect(web.FewestAvailableReplicas()).To(Equal(1))
			Expect(web.Record().SpecWrites).To(BeZero())
		},
		Entry("with no budget", ""),
		Entry("under a budget of minAvailable: 1", "1"),
	)

	It("lets an unprotected neighbour go at once", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		batch := cluster.Deploy(ctx, "batch", OnNode("a"))
		batch.AllowDipTo(0)

		cluster.Drain(ctx, "a")

		web.AwaitStandIn(ctx)
		Eventually(ctx, batch.Original).Should(HaveLeft())
		Expect(batch.Handovers(ctx)).To(BeEmpty())
		Expect(web.Original(ctx)).To(BeServing())
	})
})
