//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("The off switch", func() {
	type place func(*Pod) client.Object
	onPod := func(pod *Pod) client.Object { return pod.Pod }
	onNode := func(pod *Pod) client.Object { return cluster.Node(pod.Node()) }
	onNamespace := func(*Pod) client.Object { return cluster.NamespaceObject() }
	onOperator := func(*Pod) client.Object {
		return &corev1.Namespace{Name: cluster.Operator().Namespace()}
	}

	DescribeTable("ends a hold and a pin, and undoing it brings both back",
		func(ctx SpecContext, at place, elsewhere OmegaMatcher) {
			web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
			api := cluster.Deploy(ctx, "api", OnNode("b"), Protected())
			original, game := web.Original(ctx), cluster.RunPod(ctx, "game", "a")
			pinApp(ctx, "game", time.Hour)
			Eventually(ctx, game.Current).Should(carryPinMarks())
			Expect(original.Evict(ctx)).To(BeHeld())
			web.AwaitStandIn(ctx)
			flip := func(value string) {
				cluster.Annotate(ctx, at(original), v1alpha1.AnnotationRelease, value)
				cluster.Annotate(ctx, at(game), v1alpha1.AnnotationRelease, value)
			}

			flip(" True")
			Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonReleased))
			Eventually(ctx, game.Current).Should(carryNoPinMark())
			Expect(original.Evict(ctx, DryRun)).To(BeAllowed())
			Expect(game.Evict(ctx, DryRun)).To(BeAllowed())
			Expect(api.Original(ctx).Evict(ctx, DryRun)).To(elsewhere)
			Expect(web.Original(ctx)).To(BeServing(), "Understudy itself evicts nothing")

			flip("")
			Eventually(ctx, game.Current).Should(carryPinMarks())
			Eventually(ctx, answerFor(original)).Should(BeHeldFor(v1alpha1.CauseHandoverStarted))
			Expect(game.Evict(ctx)).To(BeHeldFor(v1alpha1.CausePinned))
			Expect(original.Evict(ctx)).To(BeHeldFor(v1alpha1.CauseHandoverStarted))
		},
		Entry("on a pod", onPod, BeHeld()),
		Entry("on a node", onNode, BeHeld()),
		Entry("on a namespace", onNamespace, BeAllowed()),
		Entry("on the operator's namespace", Isolated(), onOperator, BeAllowed()),
	)

	It("works on every replica, with no leader", Isolated(OperatorReplicas(2), OperatorStopped()), func(ctx SpecContext) {
		operator := cluster.Operator()
		cluster.Create(ctx, &coordinationv1.Lease{
			Namespace: operator.Namespace(), Name: v1alpha1.LeaseName,
			Spec: coordinationv1.LeaseSpec{HolderIdentity: new("gone"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
		})
		Expect(operator.Start(ctx)).To(Succeed())
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		original, game := web.Original(ctx), cluster.RunPod(ctx, "game", "a")
		pinApp(ctx, "game", time.Hour)
		everyReplica := func(answer OmegaMatcher) {
			GinkgoHelper()
			for _, replica := range operator.Replicas() {
				operator.RouteTo(replica)
				// An allowance proves nothing unless this replica is being asked.
				Eventually(func() Answer {
					return cluster.Evict(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: v1alpha1.ProbePodName}, DryRun)
				}).Should(BeHeldFor(v1alpha1.CauseProbe))
				Eventually(ctx, answerFor(original)).Should(answer)
				Eventually(ctx, answerFor(game)).Should(answer)
			}
		}

		for _, at := range []place{onPod, onNode, onNamespace, onOperator} {
			everyReplica(BeHeld())
			for _, pod := range []*Pod{original, game} {
				cluster.Annotate(ctx, at(pod), v1alpha1.AnnotationRelease, "true")
			}
			everyReplica(BeAllowed())
			for _, pod := range []*Pod{original, game} {
				cluster.Annotate(ctx, at(pod), v1alpha1.AnnotationRelease, "")
			}
		}
		everyReplica(BeHeld())
		Expect(game.Current(ctx)).To(carryNoPinMark(), "a leader would have marked it")
	})

	It("is named in the one event that a held drain leaves on its node, and lets that drain finish", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		api := cluster.Deploy(ctx, "api", OnNode("a"), Protected())
		theOneEvent := ConsistOf(And(
			Saying(web.Original(ctx).Name), Saying(api.Original(ctx).Name), HaveField("Series", BeNil()),
			Saying("kubectl annotate node "+cluster.NodeName("a")+" understudy.sh/release=true"),
		))

		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, drainHeldEvents).Should(theOneEvent)
		Consistently(ctx, drainHeldEvents).Should(theOneEvent)

		web.AllowDipTo(0)
		api.AllowDipTo(0)
		cluster.Annotate(ctx, cluster.Node("a"), v1alpha1.AnnotationRelease, "true")
		Eventually(drain).Should(HaveFinished())
	})

	It("is named at the cordon of a node with a pinned pod, beside every pod that will be held", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		game := cluster.RunPod(ctx, "game", "a")
		pinApp(ctx, "game", time.Hour)
		Eventually(ctx, game.Current).Should(carryPinMarks())

		cluster.Cordon(ctx, "a")

		Eventually(ctx, drainHeldEvents).Should(ConsistOf(And(Saying(game.Name+" (pinned until"), Saying(web.Original(ctx).Name))))
	})
})

func drainHeldEvents(ctx context.Context) ([]corev1.Event, error) {
	var events corev1.EventList
	err := cluster.Client.List(ctx, &events, client.MatchingFields{"involvedObject.name": cluster.NodeName("a"), "reason": "DrainHeld"})
	return events.Items, err
}
