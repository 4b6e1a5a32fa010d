package decide

import (
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// ownProgress is our value for the descheduler's eviction-in-progress annotation, which takes any.
const ownProgress = "understudy"

// OriginalAnnotations returns the annotations that an original should have while its Handover is in a phase.
// What undoes them is kept on the pod and written in the same patch, so it survives the Handover's deletion.
func OriginalAnnotations(pod *corev1.Pod, handover *v1alpha1.Handover, phase v1alpha1.HandoverPhase) map[string]string {
	if by := pod.Annotations[v1alpha1.AnnotationMarkedBy]; by != "" && by != handover.Name && phase.Ended() {
		return pod.Annotations
	}
	annotations := WithoutHandover(pod)
	if phase.Ended() {
		return annotations
	}
	_, background := annotations[kube.AnnotationRequestEvictOnly]
	if _, anothers := annotations[kube.AnnotationEvictionInProgress]; background && !anothers && handover.Spec.Trigger != v1alpha1.TriggerEarlyStart {
		annotations[kube.AnnotationEvictionInProgress] = ownProgress
		annotations[v1alpha1.AnnotationMarkedBy] = handover.Name
	}
	// While a finish is being retried, an adoption whose answer was lost may have landed, and the ReplicaSet has yet to choose.
	_, costed := pod.Annotations[v1alpha1.AnnotationFormerCost]
	retrying := costed && phase == v1alpha1.HandoverAvailable && handover.Status.Reason != v1alpha1.ReasonPinned
	if phase == v1alpha1.HandoverFinishing || retrying {
		annotations[v1alpha1.AnnotationFormerCost] = annotations[corev1.PodDeletionCost]
		annotations[corev1.PodDeletionCost] = lowestCost
		annotations[v1alpha1.AnnotationMarkedBy] = handover.Name
	}
	return annotations
}

// WithoutHandover returns a pod's annotations as they were before a Handover marked it. A cost that someone has since changed is theirs.
func WithoutHandover(pod *corev1.Pod) map[string]string {
	annotations := kube.Annotations(pod)
	if former, marked := annotations[v1alpha1.AnnotationFormerCost]; marked && annotations[corev1.PodDeletionCost] == lowestCost {
		annotations[corev1.PodDeletionCost] = former
		if former == "" {
			delete(annotations, corev1.PodDeletionCost)
		}
	}
	if annotations[kube.AnnotationEvictionInProgress] == ownProgress {
		delete(annotations, kube.AnnotationEvictionInProgress)
	}
	delete(annotations, v1alpha1.AnnotationFormerCost)
	delete(annotations, v1alpha1.AnnotationMarkedBy)
	return annotations
}
