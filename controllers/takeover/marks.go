package takeover

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// marks are v0.3's annotations. The first two are on a Deployment in mid-surge, whose controller
// copies them to its ReplicaSet and back at a rollback. The others are on budgets.
var marks = []string{v1alpha1.AnnotationBaseReplicas, "understudy.sh/target-revision", "understudy.sh/heartbeat", "understudy.sh/relaxed"}

// Marked reports whether a Deployment, ReplicaSet or budget has any of v0.3's annotations.
func Marked(object metav1.Object) bool {
	for _, key := range marks {
		if _, found := object.GetAnnotations()[key]; found {
			return true
		}
	}
	return false
}

// WithoutMarks returns an object's annotations less v0.3's.
func WithoutMarks(object metav1.Object) map[string]string {
	annotations := kube.Annotations(object)
	for _, key := range marks {
		delete(annotations, key)
	}
	return annotations
}

// WithoutCost returns a doomed pod's annotations less its deletion cost.
func WithoutCost(pod *corev1.Pod) map[string]string {
	annotations := kube.Annotations(pod)
	delete(annotations, corev1.PodDeletionCost)
	return annotations
}

// doomed reports whether a pod of a marked Deployment is one that v0.3 surged for.
func doomed(pod *corev1.Pod) bool {
	return kube.Active(pod) && pod.Annotations[corev1.PodDeletionCost] == v1alpha1.SurgedCost
}
