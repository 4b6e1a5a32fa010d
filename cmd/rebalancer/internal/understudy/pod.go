package understudy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// IsStandIn reports whether a pod is a stand-in that its ReplicaSet has yet to adopt.
func IsStandIn(pod *corev1.Pod) bool { return pod.Labels[LabelHandover] != "" }

// MarkedToStay reports whether a pod has the mark of a pin or of a release. Only the operator knows whether that is in force.
func MarkedToStay(pod *corev1.Pod) bool {
	return pod.Annotations[AnnotationPinnedAt] != "" || pod.Annotations[AnnotationRelease] != ""
}

// WithoutBan returns a pod without the affinity that kept it off its original's node while it was a stand-in.
// That stays on the pod for life, but a successor comes from the template and is free to go there.
func WithoutBan(pod *corev1.Pod) *corev1.Pod {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil ||
		!slices.ContainsFunc(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, endsInBan) {
		return pod
	}
	free := *pod
	free.Spec.Affinity = affinity.DeepCopy()
	nodes := free.Spec.Affinity.NodeAffinity
	for i := range nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		term := &nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[i]
		if !endsInBan(*term) {
			continue
		}
		term.MatchFields = term.MatchFields[:len(term.MatchFields)-1]
		if len(term.MatchFields)+len(term.MatchExpressions) == 0 { // The template had no term, and an empty one would match no node.
			nodes.RequiredDuringSchedulingIgnoredDuringExecution = nil
			break
		}
	}
	return &free
}

func endsInBan(term corev1.NodeSelectorTerm) bool {
	if len(term.MatchFields) == 0 {
		return false
	}
	last := term.MatchFields[len(term.MatchFields)-1]
	return last.Key == metav1.ObjectNameField && last.Operator == corev1.NodeSelectorOpNotIn
}
