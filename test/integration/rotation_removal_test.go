//go:build integration

package integration_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Retiring a node, with the right to remove it,", Isolated(OperatorStopped()), func() {
	nodeA := readNode("a")
	BeforeEach(func(ctx SpecContext) { install(ctx, "config/components/node-removal/rbac.yaml") })
	startOperator := func(ctx context.Context) { Expect(cluster.Operator().Start(ctx)).To(Succeed()) }

	It("takes five overdue nodes one at a time and an interval apart, through a restart", func(ctx SpecContext) {
		const interval = 4 * time.Second
		old := []string{"a", "b", "c", "d", "e"}
		cluster.AddNode(ctx, "d")
		cluster.AddNode(ctx, "e")
		joinPool(ctx, old...)
		startOperator(ctx)
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteNode), func(spec *v1alpha1.NodeRotationSpec) { spec.MinInterval = duration(interval) })

		var last time.Time
		for i, name := range old {
			Eventually(ctx, theRotation).Should(HaveField("Status.AwaitingReplacement", And(Not(BeNil()), HaveField("Node", cluster.NodeName(name)))))
			began := theRotation(ctx).Status.LastRetirementTime.Time
			Expect(began).To(BeTemporally(">=", last.Add(interval)))
			Expect(nodeIsGone(name)(ctx)).To(BeTrue())
			for _, waiting := range old[i+1:] {
				Expect(readNode(waiting)(ctx)).NotTo(beCordoned())
			}
			if last = began; i == 1 {
				Expect(cluster.Operator().Roll(ctx)).To(Succeed())
			}
			if i < len(old)-1 {
				cluster.AddNode(ctx, fmt.Sprint("new-", i))
				joinPool(ctx, fmt.Sprint("new-", i))
			}
		}
	})

	It("neither evicts a pinned pod that lands after the node was chosen, nor removes the node under it", func(ctx SpecContext) {
		startOperator(ctx)
		cluster.Create(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("games"), Spec: v1alpha1.UnderstudySpec{
			Selector: &v1alpha1.LabelSelector{},
			Settings: v1alpha1.Settings{Pin: &v1alpha1.Pin{
				Selector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"busy": "true"}}, MaxSeconds: 3600,
			}},
		}})
		web, standIn := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))
		game := cluster.RunPod(ctx, "game", "a", func(pod *corev1.Pod) { pod.Labels["busy"] = "true" })
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Original).Should(HaveLeft())

		By("holding even when the webhook cannot be reached")
		cluster.Operator().RouteTo()
		Eventually(ctx, theRotation).Should(beRotating("Retiring", Saying("game is pinned until")))
		Consistently(ctx, game.Current, 6*time.Second).Should(BeServing())
		Expect(nodeIsGone("a")(ctx)).To(BeFalse())

		cluster.Label(ctx, game.Pod, "busy", "")
		Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
	})

	It("hands a protected pod over although the webhook cannot be reached", func(ctx SpecContext) {
		startOperator(ctx)
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(time.Second), Protected())
		cluster.Operator().RouteTo()
		joinPool(ctx, "a")
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteNode))
		Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
		Expect(web.FewestReadyEndpoints()).To(Equal(1))
	})

	It("evicts the operator's own pod last, and a new leader finishes", func(ctx SpecContext) {
		startOperator(ctx)
		own := &corev1.Pod{
			Namespace: cluster.Operator().Namespace(), Name: "leader",
			Labels: map[string]string{"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager"},
			Spec:   cluster.PodTemplate("leader").Spec,
		}
		// The budget of the operator's Deployment cannot count a pod that only looks the part.
		cluster.Delete(ctx, &policyv1.PodDisruptionBudget{Namespace: own.Namespace, Name: "understudy-manager"})
		own.Spec.NodeName = cluster.NodeName("a")
		cluster.Label(ctx, &corev1.Namespace{Name: own.Namespace}, "pod-security.kubernetes.io/enforce", "")
		Eventually(ctx, func() error { return cluster.Client.Create(ctx, own) }).Should(Succeed())
		_, standIn := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))

		Expect(cluster.Operator().Roll(ctx)).To(Succeed())
		cluster.Refresh(ctx, own)
		Expect(own.DeletionTimestamp).To(BeNil())
		standIn.BecomeReady(ctx)
		Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
		Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(own), own)).To(MatchError(apierrors.IsNotFound, "be gone"))
	})

	It("is undone by the off switch, and by a deletion while the operator is down", func(ctx SpecContext) {
		startOperator(ctx)
		namespace := &corev1.Namespace{Name: cluster.Operator().Namespace()}
		web, _ := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))
		cluster.Annotate(ctx, namespace, v1alpha1.AnnotationRelease, "true")
		Eventually(ctx, theRotation).Should(haveStopped("Released"))
		Eventually(ctx, nodeA).Should(beUntouched())
		Expect(web.Original(ctx)).To(BeServing())

		cluster.Annotate(ctx, namespace, v1alpha1.AnnotationRelease, "")
		Eventually(ctx, nodeA).Should(beCordoned())
		cluster.Operator().Stop()
		cluster.Delete(ctx, theRotation(ctx))
		startOperator(ctx)
		Eventually(ctx, nodeA).Should(beUntouched())
	})
})
