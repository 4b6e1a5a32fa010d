//go:build integration

package integration_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

func beProtected(more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue, more...)
}

var _ = Describe("Status", func() {
	It("follows a move from Idle to Surging and back", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		Eventually(ctx, web.Understudy).Should(beProtected())
		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Understudy).Should(HaveField("Status.Phase", v1alpha1.PhaseSurging))
		web.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Understudy).Should(HaveField("Status.Phase", v1alpha1.PhaseIdle))
		_ = context.Background
	})
})
