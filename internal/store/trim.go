package store

import (
	"crypto/rand"
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/standin"
)

// annotationTrimmed is on the cached copy of every object whose annotations were filtered, and never on the real one.
// Without it, removing the last kept annotation would make a merge patch of "annotations": null and wipe the rest.
const annotationTrimmed = "understudy.sh/trimmed"

// trimmedHere is its value. It is random, so that nobody can keep an object whole by giving it that annotation.
var trimmedHere = rand.Text()

// onlyTrimmed is shared by most cached objects, which saves a map for each.
var onlyTrimmed = map[string]string{annotationTrimmed: trimmedHere}

// Trim reduces an object, in place, to the fields that Understudy reads. Trimmed objects are patched, never updated.
// It is the cache's transform, which dictates the signature.
func Trim(object any) (any, error) {
	accessor, ok := object.(metav1.Object)
	if !ok {
		return object, nil
	}
	if accessor.GetAnnotations()[annotationTrimmed] == trimmedHere {
		return object, nil
	}
	if accessor.GetManagedFields() != nil {
		accessor.SetManagedFields(nil)
	}
	switch typed := object.(type) {
	case *corev1.Pod:
		trimPod(typed)
	case *appsv1.ReplicaSet:
		trimReplicaSet(typed)
	case *appsv1.Deployment:
		trimAnnotations(typed)
		typed.Labels, typed.Spec.Template = nil, corev1.PodTemplateSpec{}
		typed.Status.Conditions = nil
	case *corev1.Node:
		typed.Status = corev1.NodeStatus{Conditions: readyCondition(typed)}
	case *corev1.Namespace:
		trimAnnotations(typed)
	case *corev1.PersistentVolumeClaim:
		trimAnnotations(typed)
		typed.Labels = nil
		typed.Spec = corev1.PersistentVolumeClaimSpec{AccessModes: typed.Spec.AccessModes}
		typed.Status = corev1.PersistentVolumeClaimStatus{}
	}
	return object, nil
}

func trimPod(pod *corev1.Pod) {
	trimAnnotations(pod)
	share(pod)
	pod.GenerateName = ""
	var tolerations []corev1.Toleration
	for _, toleration := range pod.Spec.Tolerations {
		if toleration.Key != corev1.TaintNodeNotReady && toleration.Key != corev1.TaintNodeUnreachable { // Every pod has these.
			tolerations = append(tolerations, toleration)
		}
	}
	pod.Spec = corev1.PodSpec{
		Tolerations:                   tolerations,
		NodeName:                      pod.Spec.NodeName,
		TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
	}
	status := corev1.PodStatus{Phase: pod.Status.Phase}
	standIn := kube.StandInFor(pod) != ""
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady || (standIn && condition.Type == corev1.PodScheduled) {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	if standIn {
		status.InitContainerStatuses, status.ContainerStatuses = pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses
	}
	pod.Status = status
}

// common is what the pods of one controller usually have alike.
type common struct {
	namespace string
	labels    map[string]string
	owners    []metav1.OwnerReference
}

// recent has that of the latest pod of each of the last few thousand controllers.
var recent = lru.New(4096)

// share gives the pods of one controller a single copy of it between them.
func share(pod *corev1.Pod) {
	controller := kube.Controller(pod).UID
	entry, _ := recent.Get(controller)
	last, _ := entry.(common)
	if last.namespace == pod.Namespace && maps.Equal(last.labels, pod.Labels) && reflect.DeepEqual(last.owners, pod.OwnerReferences) {
		pod.Namespace, pod.Labels, pod.OwnerReferences = last.namespace, last.labels, last.owners
		return
	}
	recent.Add(controller, common{pod.Namespace, pod.Labels, pod.OwnerReferences})
}

// trimReplicaSet keeps of the template what decides whether a pod can move, and a hash of the whole.
// A stand-in is built from a fresh read.
func trimReplicaSet(replicaSet *appsv1.ReplicaSet) {
	template := &replicaSet.Spec.Template
	hash := standin.TemplateHash(template)
	trimAnnotations(replicaSet)
	replicaSet.Labels, replicaSet.Annotations = nil, kube.Annotations(replicaSet)
	replicaSet.Annotations[v1alpha1.AnnotationTemplateHash] = hash

	trimAnnotations(template)
	spec := corev1.PodSpec{
		NodeName:                      template.Spec.NodeName,
		NodeSelector:                  template.Spec.NodeSelector,
		Affinity:                      template.Spec.Affinity,
		Tolerations:                   template.Spec.Tolerations,
		TopologySpreadConstraints:     template.Spec.TopologySpreadConstraints,
		TerminationGracePeriodSeconds: template.Spec.TerminationGracePeriodSeconds,
	}
	for _, volume := range template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
	template.Spec = spec
}

func readyCondition(node *corev1.Node) []corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return []corev1.NodeCondition{condition}
		}
	}
	return nil
}

func trimAnnotations(object metav1.Object) {
	var kept map[string]string
	for key, value := range object.GetAnnotations() {
		if !keepAnnotation(key) {
			continue
		}
		if kept == nil {
			kept = map[string]string{annotationTrimmed: trimmedHere}
		}
		kept[key] = value
	}
	if kept == nil {
		kept = onlyTrimmed
	}
	object.SetAnnotations(kept)
}

func keepAnnotation(key string) bool {
	switch key {
	case corev1.PodDeletionCost, corev1.MirrorPodAnnotationKey,
		kube.AnnotationSafeToEvict, kube.AnnotationDoNotDisrupt,
		kube.AnnotationRequestEvictOnly, kube.AnnotationEvictionInProgress:
		return true
	}
	return strings.HasPrefix(key, "understudy.sh/") && key != annotationTrimmed
}
