//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	harness "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
	"understudy.sh/understudy/test/v03"
)

func protectAsV03(ctx context.Context, web *Workload) *policyv1.PodDisruptionBudget {
	GinkgoHelper()
	budget, err := v03.Protect(ctx, cluster.Client, v03.Understudy(web.Object))
	Expect(err).NotTo(HaveOccurred())
	return budget
}

// surgeAsV03 returns the extra pod, which is not Ready.
func surgeAsV03(ctx context.Context, web *Workload) *Pod {
	GinkgoHelper()
	web.AllowSpecWrites()
	cluster.AwaitScheduler(ctx) // Nothing but a cordon keeps the extra pod off the original's node.
	Expect(v03.Surge(ctx, cluster.Client, client.ObjectKeyFromObject(web.Object), web.Original(ctx).Pod)).To(Succeed())
	return web.AwaitReplacement(ctx)
}

// expectSurgeGone waits until the Deployment has this many replicas, and nothing of v0.3's is on it, its ReplicaSets or its pods.
func expectSurgeGone(ctx context.Context, web *Workload, replicas int) {
	GinkgoHelper()
	unmarked := HaveField("Annotations", Not(Or(HaveKey(v03.BaseReplicas), HaveKey(v03.TargetRevision), HaveKey(corev1.PodDeletionCost))))
	Eventually(ctx, func(g Gomega) {
		deployment := &appsv1.Deployment{ObjectMeta: cluster.Meta(web.Name)}
		cluster.Refresh(ctx, deployment)
		g.Expect(deployment).To(And(unmarked, HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(replicas)))))
		g.Expect(web.ReplicaSets(ctx)).To(HaveEach(unmarked))
		g.Expect(web.Pods(ctx)).To(And(HaveLen(replicas), HaveEach(unmarked)))
	}).Should(Succeed())
}

var _ = Describe("Taking over from v0.3", func() {
	It("switches to the hold with no gap, beside v0.3's observer and with a surge in progress", Isolated(OperatorStopped()), func(ctx SpecContext) {
		web, idle, relaxed := cluster.Deploy(ctx, "web"), cluster.Deploy(ctx, "idle", OnNode("b"), StartUp(0)), cluster.Deploy(ctx, "relaxed", OnNode("c"))
		protectAsV03(ctx, web)
		protectAsV03(ctx, idle)
		Expect(v03.Relax(ctx, cluster.Client, protectAsV03(ctx, relaxed))).To(Succeed())
		cluster.Cordon(ctx, "a")
		extra := surgeAsV03(ctx, web)
		drain := cluster.Drain(ctx, "a")
		expectAllRefused := keepAsking(ctx, idle.Original(ctx))

		Expect(cluster.Operator().Start(ctx)).To(Succeed())
		hold := &admissionv1.ValidatingWebhookConfiguration{Name: "understudy-eviction-hold"}
		cluster.Refresh(ctx, hold)
		cluster.Create(ctx, v03.Observer(hold.Webhooks[0].ClientConfig))
		Eventually(ctx, ownBudgets).Should(BeEmpty())
		Eventually(ctx, idle.Understudy).Should(And(
			HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue),
			HaveField("Generation", BeEquivalentTo(1)), HaveField("Status.LastSurgeTime", Not(BeNil()))))
		expectAllRefused()

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForTurn))
		Expect(web.Original(ctx)).To(BeServing())
		extra.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		expectSurgeGone(ctx, web, 1)
		Expect(extra.Current(ctx)).To(BeServing())
		Expect(web.PodsCreated()).To(Equal(1), "no stand-in beside v0.3's extra pod")

		Expect(idle.Original(ctx).Evict(ctx)).To(BeHeld())
		Eventually(ctx, idle.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
	})

	It("keeps a budget while the webhook is unreachable, and still lets drains end", Isolated(), func(ctx SpecContext) {
		web, stuck := cluster.Deploy(ctx, "web", StartUp(0)), cluster.Deploy(ctx, "stuck", OnNode("b"))
		cluster.Operator().RouteTo()
		budget := protectAsV03(ctx, web)
		hasty := v03.Understudy(stuck.Object)
		hasty.Spec.ReadinessDeadlineSeconds = new(int32(2))
		Expect(v03.Protect(ctx, cluster.Client, hasty)).Error().NotTo(HaveOccurred())
		Consistently(ctx, ownBudgets, 3*time.Second).Should(HaveLen(2))

		stuck.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "b")).Should(HaveFinished())
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		Expect(ownBudgets(ctx)).To(ConsistOf(HaveField("UID", budget.UID)))

		cluster.Operator().RouteToAll()
		Eventually(ctx, ownBudgets).Should(BeEmpty())
	})

	It("converts a budget in place in budget mode, out of reach of v0.3's failsafe",
		Isolated(OperatorStopped(), Kustomization("config/overlays/legacy-budget")), func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", StartUp(0))
			old := protectAsV03(ctx, web)
			expectAllRefused := keepAsking(ctx, web.Original(ctx))

			Expect(cluster.Operator().Start(ctx)).To(Succeed())
			converted := ConsistOf(And(
				HaveField("UID", old.UID), HaveField("Annotations", BeEmpty()),
				HaveField("Spec.MinAvailable", BeNil()), HaveField("Spec.MaxUnavailable.IntVal", BeZero())))
			Eventually(ctx, ownBudgets).Should(converted)
			Expect(v03.RunFailsafe(ctx, cluster.Client, cluster.Namespace, time.Now().Add(time.Hour))).To(Succeed())
			Expect(ownBudgets(ctx)).To(converted)
			expectAllRefused()

			Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		})

	It("says what to do, and moves the pod itself, without the right to patch Deployments", Isolated(OperatorStopped()), func(ctx SpecContext) {
		cluster.Delete(ctx, &rbacv1.ClusterRoleBinding{Name: "understudy-takeover"})
		web := cluster.Deploy(ctx, "web", Covered(Settle(0)), StartUp(0))
		cluster.Cordon(ctx, "a")
		surgeAsV03(ctx, web)
		cluster.AllowLeftover(v03.BaseReplicas, v03.TargetRevision)

		Expect(cluster.Operator().Start(ctx)).To(Succeed())
		Eventually(ctx, cluster.Events).Should(HaveEvent("TakeoverRefused", Saying("Scale to 1")))
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	Describe("a surge in progress", Isolated(OperatorStopped()), func() {
		It("ends at the deadline if its extra pod is never Ready, and keeps the pod that is", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", Covered(Deadline(6*time.Second)))
			extra := surgeAsV03(ctx, web)

			Expect(cluster.Operator().Start(ctx)).To(Succeed())
			expectSurgeGone(ctx, web, 1)
			Expect(extra.Current(ctx)).To(HaveLeft())
			Expect(web.Original(ctx)).To(BeServing())
		})

		It("leaves a count that someone has set since", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", Covered())
			surgeAsV03(ctx, web)
			web.Scale(ctx, 4)

			Expect(cluster.Operator().Start(ctx)).To(Succeed())
			expectSurgeGone(ctx, web, 4)
			Eventually(ctx, cluster.Events).Should(HaveEvent("ReplicasKept", Saying("someone has scaled it")))
		})

		It("leaves the count alone if the note of the old one is garbage", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", Covered())
			surgeAsV03(ctx, web)
			web.Change(ctx, func(deployment *appsv1.Deployment) { deployment.Annotations[v03.BaseReplicas] = "one" })

			Expect(cluster.Operator().Start(ctx)).To(Succeed())
			expectSurgeGone(ctx, web, 2)
			Eventually(ctx, cluster.Events).Should(HaveEvent("ReplicasKept", Saying(`"one"`)))
		})

		It("waits for a new revision to roll out", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", Covered(Settle(0)))
			surgeAsV03(ctx, web)
			Expect(cluster.Operator().Start(ctx)).To(Succeed())
			web.Change(ctx, func(deployment *appsv1.Deployment) {
				deployment.Spec.Template.Annotations[harness.AnnotationStartUp] = "1s"
			})

			expectSurgeGone(ctx, web, 1)
			Eventually(ctx, web.Pods).Should(ConsistOf(And(BeServing(), HaveField("Annotations", HaveKeyWithValue(harness.AnnotationStartUp, "1s")))))
		})
	})
})
