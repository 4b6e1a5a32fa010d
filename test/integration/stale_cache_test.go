//go:build integration

package integration_test

import (
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("With a cache that is behind, the webhook", func() {
	It("holds a pod that the cache has yet to hear of, and records it once", Isolated(Proxied()), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		var creates atomic.Int32
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if write.Verb == "create" && write.Resource == "handovers" {
				creates.Add(1)
			}
			forward()
			return nil
		})
		thaw := cluster.Operator().FreezeCaches()
		DeferCleanup(thaw)
		web.Scale(ctx, 2)
		newcomer := web.AwaitReplacement(ctx)
		newcomer.BecomeReady(ctx)

		for range 3 {
			Expect(newcomer.Evict(ctx)).To(BeHeld())
		}

		thaw()
		web.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(ctx, newcomer.Current).Should(HaveLeft())
		Expect(creates.Load()).To(BeEquivalentTo(1))
	})
})
