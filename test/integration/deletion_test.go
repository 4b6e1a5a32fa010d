//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("In mid-move, deleting", func() {
	var (
		web     *Workload
		standIn *Pod
	)
	BeforeEach(func(ctx SpecContext) {
		web = cluster.Deploy(ctx, "web", Protected(Settle(0)))
		web.StartMove(ctx)
		standIn = web.AwaitStandIn(ctx)
	})

	It("the Understudy calls the move off, and the drain goes on as it would without it", func(ctx SpecContext) {
		cluster.Delete(ctx, web.Understudy(ctx))

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonNotProtected))
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeAllowed())
	})

	It("the Handover removes its stand-in, and the next eviction starts over", func(ctx SpecContext) {
		cluster.Delete(ctx, new(web.Handover(ctx)))
		Eventually(ctx, standIn.Current).Should(HaveLeft())

		drain := cluster.Drain(ctx, "a")
		web.AwaitStandIn(ctx, standIn).BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
	})

	It("the stand-in brings another", func(ctx SpecContext) {
		cluster.Delete(ctx, standIn.Pod)
		web.AwaitStandIn(ctx, standIn).BecomeReady(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
	})

	It("the Deployment takes the Handover and the stand-in with it", func(ctx SpecContext) {
		web.AllowDipTo(0)
		cluster.Delete(ctx, web.Object)

		Eventually(ctx, web.Pods).Should(BeEmpty())
		Eventually(ctx, cluster.Handovers).Should(BeEmpty())
	})

	It("the namespace does not hang", func(ctx SpecContext) {
		web.AllowDipTo(0)
		namespace := cluster.NamespaceObject()
		cluster.Delete(ctx, namespace)

		Eventually(ctx, func() error { return cluster.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace) }, 2*time.Minute).
			Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})

var _ = Describe("What a Handover that is gone has left", func() {
	It("is cleared up: a labelled pod is deleted, and an original gets its cost back", func(ctx SpecContext) {
		original := cluster.Deploy(ctx, "web").Original(ctx)
		cluster.Update(ctx, original.Pod, func() {
			original.Annotations[corev1.PodDeletionCost] = "-2147483648"
			original.Annotations[v1alpha1.AnnotationFormerCost], original.Annotations[v1alpha1.AnnotationMarkedBy] = "7", "gone"
		})
		stray := cluster.RunPod(ctx, "stray", "b")
		cluster.Label(ctx, stray.Pod, v1alpha1.LabelHandover, "gone")

		Eventually(ctx, stray.Current).Should(HaveLeft())
		Eventually(ctx, original.Current).Should(HaveField("Annotations", And(HaveKeyWithValue(corev1.PodDeletionCost, "7"), HaveKey("simulated.test/start-up"))))
	})
})
