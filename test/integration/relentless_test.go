//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = DescribeTableSubtree("A drainer that retries without pause",
	func(mechanism v1alpha1.Mechanism) {
		DescribeTable("costs no endpoint",
			func(ctx SpecContext, replicas int, surge int, usersBudget string) {
				web := cluster.Deploy(ctx, "web", Replicas(int32(replicas)), StartUp(300*time.Millisecond))
				if usersBudget != "" {
					web.AddBudget(ctx, MaxUnavailable(usersBudget))
				}
				web.Cover(ctx, Mechanism(mechanism), Settle(0), Surge(int32(surge)))
				web.AwaitProtected(ctx)
				if mechanism == v1alpha1.MechanismBudget && usersBudget == "" {
					awaitBudget(ctx, web.Originals(ctx)[0])
				}

				Eventually(cluster.RelentlessDrain(ctx, "a")).Should(HaveFinished())
				Expect(web.FewestReadyEndpoints()).To(Equal(replicas))
			},
			Entry("of one replica", 1, 1, ""),
			Entry("of three that move in turn", 3, 1, ""),
			Entry("of three that move at once", 3, 0, ""),
			Entry("of three that move at once under a budget of the user's", 3, 0, "0"),
		)
	},
	Entry("in hold mode", v1alpha1.MechanismHold),
	Entry("in budget mode", v1alpha1.MechanismBudget),
)
