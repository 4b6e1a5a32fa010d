//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A dry run", func() {
	DescribeTable("gets the real answer, changes nothing and starts no clock",
		func(ctx SpecContext, dryRun Eviction) {
			web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Deadline(time.Minute)))
			batch := cluster.Deploy(ctx, "batch", OnNode("a"))
			cluster.Cordon(ctx, "a")
			original := web.Original(ctx)

			answer := original.Evict(ctx, dryRun)
			Expect(answer).To(BeHeldFor(v1alpha1.CauseHandoverStarted))
			Expect(answer.Message()).To(MatchRegexp(`(?i)dry.run`))
			Expect(batch.Original(ctx).Evict(ctx, dryRun)).To(BeAllowed())

			Consistently(ctx, cluster.Handovers).Should(BeEmpty())
			Expect(web.PodsCreated()).To(BeZero())
			Expect(web.Original(ctx).ResourceVersion).To(Equal(original.ResourceVersion))
			Expect(batch.Original(ctx)).To(BeServing())

			firstRealEviction := time.Now()
			Expect(original.Evict(ctx, Eviction{V1beta1: dryRun.V1beta1})).To(BeHeldFor(v1alpha1.CauseHandoverStarted))
			Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting))
			// The deadline is kept in whole seconds.
			Expect(web.Handover(ctx).Status.Deadline.Time).To(BeTemporally(">=", firstRealEviction.Add(time.Minute).Truncate(time.Second)))
		},
		Entry("in the query", Eviction{DryRunInQuery: true}),
		Entry("in the body", Eviction{DryRunInBody: true}),
		Entry("in the query, with a v1beta1 body", Eviction{DryRunInQuery: true, V1beta1: true}),
		Entry("in a v1beta1 body", Eviction{DryRunInBody: true, V1beta1: true}),
	)

	It("does not claim a stand-in that was started early", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(0), Protected(EarlyStart(), Settle(0)))
		cluster.Cordon(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForEviction))

		Eventually(ctx, web.Original(ctx).Evict).WithArguments(Eviction{DryRunInBody: true}).Should(BeAllowed())

		Consistently(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForEviction))
		Expect(web.Original(ctx)).To(BeServing())
	})
})
