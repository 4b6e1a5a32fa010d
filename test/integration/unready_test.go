//go:build integration

package integration_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A pod that is not Ready", func() {
	It("is evicted at once, since it serves nothing", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		original := web.Original(ctx)
		web.AllowDipTo(0)
		original.BecomeUnready(ctx)
		// Long enough unready for the operator to know. A single answer could be from before the pod was first Ready.
		Eventually(ctx, answerFor(original)).MustPassRepeatedly(10).Should(BeAllowed())
		cluster.Cordon(ctx, "a")

		Expect(original.Evict(ctx)).To(BeAllowed())

		Expect(original.Current(ctx)).To(HaveLeft())
		web.AwaitReplacement(ctx).BecomeReady(ctx)
		Expect(web.Handovers(ctx)).To(BeEmpty())
		Expect(web.PodsCreated()).To(Equal(1))
	})
})
