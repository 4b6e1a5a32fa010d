package decide_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

func TestMarksLeaveNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, move := NewGomega(func(message string, _ ...int) { t.Fatal(message) }), scene(drained, podPinned)
		own := rapid.MapOf(
			rapid.SampledFrom([]string{
				corev1.PodDeletionCost, kube.AnnotationSafeToEvict, kube.AnnotationDoNotDisrupt, kube.AnnotationRequestEvictOnly, kube.AnnotationEvictionInProgress,
			}),
			rapid.SampledFrom([]string{"true", "false", "7", "-2147483648"}),
		).Draw(t, "the user's own")
		pod := move.Pod
		pod.Annotations = own

		for range 2 { // Marking twice is marking once.
			pod.Annotations = move.PinAnnotations(noon)
			pod.Annotations = decide.OriginalAnnotations(pod, move.Handover, v1alpha1.HandoverFinishing)
		}
		g.Expect(pod.Annotations).To(And(HaveKey(kube.AnnotationSafeToEvict), HaveKeyWithValue(corev1.PodDeletionCost, "-2147483648")))
		for key, value := range own {
			if key != corev1.PodDeletionCost {
				g.Expect(pod.Annotations).To(HaveKeyWithValue(key, value))
			}
		}

		pod.Annotations = decide.WithoutPin(pod)
		g.Expect(decide.WithoutHandover(pod)).To(Equal(own))
	})
}

func TestCostStaysWhileAFinishIsRetried(t *testing.T) {
	g, move := NewWithT(t), scene(drained)
	in := func(phase v1alpha1.HandoverPhase) map[string]string {
		return decide.OriginalAnnotations(move.Pod, move.Handover, phase)
	}
	g.Expect(in(v1alpha1.HandoverAvailable)).To(BeEmpty())

	move.Pod.Annotations = in(v1alpha1.HandoverFinishing)
	g.Expect(in(v1alpha1.HandoverAvailable)).To(Equal(move.Pod.Annotations))
	g.Expect(in(v1alpha1.HandoverStarting)).To(BeEmpty())

	move.Handover.Status.Reason = v1alpha1.ReasonPinned
	g.Expect(in(v1alpha1.HandoverAvailable)).To(BeEmpty(), "a pinned pod must not be the first to go")
}
