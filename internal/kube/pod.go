// Package kube reads the facts that Understudy needs off Kubernetes objects, and changes their metadata.
package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
)

// Kinds that own pods.
const (
	KindDeployment  = "Deployment"
	KindRollout     = "Rollout"
	KindReplicaSet  = "ReplicaSet"
	KindDaemonSet   = "DaemonSet"
	KindStatefulSet = "StatefulSet"
	KindJob         = "Job"
	KindHandover    = "Handover"
)

// Active reports whether a pod exists and is neither terminating nor finished. A ReplicaSet counts only these.
func Active(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Ready reports whether a pod is active and Ready, which includes its readiness gates.
func Ready(pod *corev1.Pod) bool {
	_, ready := ReadySince(pod)
	return ready
}

// ReadySince returns when an active pod became Ready, rounded down to a second.
func ReadySince(pod *corev1.Pod) (since time.Time, ready bool) {
	if !Active(pod) {
		return time.Time{}, false
	}
	condition := podCondition(pod, corev1.PodReady)
	return condition.LastTransitionTime.Time, condition.Status == corev1.ConditionTrue
}

// Available reports whether a pod's ReplicaSet counts it as available.
func Available(pod *corev1.Pod, minReady time.Duration, now time.Time) bool {
	since, ready := ReadySince(pod)
	return ready && (minReady == 0 || !now.Before(since.Add(minReady)))
}

// Static reports whether a pod is one that a kubelet runs from a file, which no drain evicts.
func Static(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return static
}

// Unschedulable returns the scheduler's words for why a pod has no node, if it has spoken.
func Unschedulable(pod *corev1.Pod) string {
	if condition := podCondition(pod, corev1.PodScheduled); pod.Spec.NodeName == "" && condition.Status == corev1.ConditionFalse {
		return condition.Message
	}
	return ""
}

// Trouble returns the status of a container that has crashed or cannot start, if the pod has one.
func Trouble(pod *corev1.Pod) (corev1.ContainerStatus, bool) {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		stuck := waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing"
		if stuck || (container.RestartCount > 0 && !container.Ready) {
			return container, true
		}
	}
	return corev1.ContainerStatus{}, false
}

// GracePeriod is how long a pod may take to stop.
func GracePeriod(pod *corev1.Pod) time.Duration {
	const day = 24 * 60 * 60 // Longer periods decide nothing differently, and could overflow.
	seconds := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(seconds, 365*day)) * time.Second
}

// StandInFor returns the name of the Handover that a pod is the stand-in of, or "".
// The label counts for nothing on a pod that one of Kubernetes' own controllers would replace:
// deleting it as a stray would only make the next one.
func StandInFor(pod *corev1.Pod) string {
	switch Controller(pod).Kind {
	case KindReplicaSet, KindDaemonSet, KindStatefulSet, KindJob, "ReplicationController":
		return ""
	}
	return pod.Labels[v1alpha1.LabelHandover]
}

// Controller returns an object's controller, or the zero reference.
func Controller(object metav1.Object) metav1.OwnerReference {
	return ptr.Deref(metav1.GetControllerOfNoCopy(object), metav1.OwnerReference{})
}

// WorkloadUID identifies the workload of a ReplicaSet: its controller, or else itself.
func WorkloadUID(replicaSet metav1.Object) types.UID {
	if owner := Controller(replicaSet); owner.UID != "" {
		return owner.UID
	}
	return replicaSet.GetUID()
}

// Seconds converts an API field to a duration.
func Seconds(seconds int32) time.Duration {
	return time.Duration(seconds) * time.Second
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}
