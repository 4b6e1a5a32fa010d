//go:build integration

package integration_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Budget mode never puts two budgets on a pod", func() {
	It("when the user has one first, until that is deleted", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		users := web.AddBudget(ctx, MaxUnavailable("1"))
		web.Cover(ctx, byBudget)
		Eventually(ctx, answerFor(web.Original(ctx))).Should(BeHeld())
		Consistently(ctx, ownBudgets).Should(BeEmpty())

		cluster.Delete(ctx, users)
		awaitBudget(ctx, web.Original(ctx))
	})

	It("when the user adds one later", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, StartUp(0))
		web.AddBudget(ctx, policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(1))})

		Eventually(ctx, ownBudgets).Should(BeEmpty())
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeld())
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	It("when two Understudies have one target", func(ctx SpecContext) {
		web := deployBehindBudget(ctx)
		expectAllRefused := keepAsking(ctx, web.Original(ctx))

		web.Cover(ctx, byBudget, func(u *v1alpha1.Understudy) { u.Name = "first" })
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Name", "understudy-first")))
		expectAllRefused()

		cluster.Delete(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("first")})
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Name", "understudy-web")))
	})

	It("and leaves alone a user's budget that has its name", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		users := &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("understudy-web"), Spec: MinAvailable("7")}
		cluster.Create(ctx, users)
		web.Cover(ctx, byBudget)

		Eventually(ctx, answerFor(web.Original(ctx))).Should(BeHeld())
		Consistently(ctx, ownBudgets).Should(BeEmpty())
		cluster.Refresh(ctx, users)
		Expect(users.Spec).To(Equal(MinAvailable("7")))
	})
})
