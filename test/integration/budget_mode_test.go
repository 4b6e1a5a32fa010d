//go:build integration

package integration_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Budget mode", func() {
	It("keeps a closed budget over the workload, and moves a drained pod with one stand-in", func(ctx SpecContext) {
		web := deployBehindBudget(ctx)
		Expect(ownBudgets(ctx)).To(ConsistOf(And(
			HaveField("Name", "understudy-web"),
			HaveField("OwnerReferences", ConsistOf(HaveField("UID", web.Understudy(ctx).UID))),
			HaveField("Spec", policyv1.PodDisruptionBudgetSpec{
				Selector:       &metav1.LabelSelector{MatchLabels: web.Labels()},
				MaxUnavailable: new(intstr.FromInt32(0)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
			}))))
		before := ownBudgets(ctx)[0]

		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())

		Expect(web.StandInsCreated()).To(Equal(1))
		Expect(awaitBudget(ctx, standIn).UID).To(Equal(before.UID), "a move needs no lifting")
	})

	It("says which nodes a drainer that skips closed budgets will leave alone, where the hold lets it drain them", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, StartUp(0))
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Status.DisruptionsAllowed", BeZero())))
		Eventually(ctx, web.Understudy).Should(HaveCondition(v1alpha1.ConditionUnobstructed, metav1.ConditionFalse, Saying(cluster.NodeName("a"))))

		chooseHold(ctx, web, true)
		Eventually(ctx, ownBudgets).Should(BeEmpty())
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	It("switches either way, idle or in mid-move, with no eviction let through", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		expectAllRefused := keepAsking(ctx, web.Original(ctx))
		thereAndBack := func() {
			chooseHold(ctx, web, false)
			awaitBudget(ctx, web.Original(ctx))
			chooseHold(ctx, web, true)
			Eventually(ctx, ownBudgets).Should(BeEmpty())
		}

		thereAndBack()
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		thereAndBack()
		chooseHold(ctx, web, false)
		awaitBudget(ctx, web.Original(ctx))
		expectAllRefused()

		standIn.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, standIn.Current).Should(BeAdopted())
	})

	It("holds a pod itself while a sibling's stand-in could open the budget", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, Replicas(2))
		cluster.Cordon(ctx, "a")
		web.AwaitStandIn(ctx)
		for _, original := range web.Originals(ctx) {
			Eventually(ctx, answerFor(original)).Should(BeHeld())
		}
		cluster.Uncordon(ctx, "a")
	})

	It("names the budget of an Understudy with the longest name", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Covered(byBudget, func(u *v1alpha1.Understudy) { u.Name = strings.Repeat("n", 253) }))
		budget := awaitBudget(ctx, web.Original(ctx))

		cluster.Delete(ctx, &budget)
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("UID", Not(Equal(budget.UID)))), "a deleted budget comes back")
	})

	It("covers a bare ReplicaSet", func(ctx SpecContext) {
		deployBehindBudget(ctx, BareReplicaSet(), StartUp(0))
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	It("writes nothing when idle, scaled or restarted, and obeys the operator's off switch", Isolated(Proxied(), OperatorFlags("--mechanism=budget")),
		func(ctx SpecContext) {
			workloads := cluster.DeployMany(ctx, 3, "web", Covered(), StartUp(0))
			Eventually(ctx, ownBudgets).Should(HaveLen(3))
			writes := recordWrites()

			workloads[0].Scale(ctx, 0)
			workloads[1].Scale(ctx, 3)
			Expect(cluster.Operator().Roll(ctx)).To(Succeed())
			Expect(cluster.Operator().Leader(ctx)).Error().NotTo(HaveOccurred())
			Consistently(writes, 4*time.Second).ShouldNot(ContainElement(ContainSubstring("poddisruptionbudgets")))

			own := &corev1.Namespace{Name: cluster.Operator().Namespace()}
			cluster.Annotate(ctx, own, v1alpha1.AnnotationRelease, "true")
			Eventually(ctx, ownBudgets).Should(BeEmpty())
			Eventually(ctx, cluster.Events).Should(HaveEvent(decide.ReasonBudgetLifted, Saying("Released")))
		})
})
