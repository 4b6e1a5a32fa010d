// Package decide holds Understudy's decisions, as pure functions of facts and a time.
// The webhook, the controllers and the kubectl plugin call the same ones, so they cannot disagree.
//
// Facts point into the cache. Nothing here, and no caller, may change them.
package decide

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Config is the operator's settings, as far as they bear on decisions.
type Config struct {
	// Namespace is the operator's own.
	Namespace string
	// Mechanism applies to an Understudy that does not choose one.
	Mechanism v1alpha1.Mechanism
	// MaxHold and MaxPin cap what an Understudy may ask for.
	MaxHold, MaxPin time.Duration
	// MaxOptional is how many moves with no drain behind them may run at a time.
	MaxOptional int
	// DrainTaints are the keys of the taints that mean a node is being drained.
	DrainTaints []string
}

// DefaultConfig returns the settings of an operator that was given none.
func DefaultConfig() Config {
	return Config{
		Namespace:   "understudy-system",
		Mechanism:   v1alpha1.MechanismHold,
		MaxHold:     time.Hour,
		MaxPin:      24 * time.Hour,
		MaxOptional: 10,
		DrainTaints: defaultDrainTaints(),
	}
}

// OwnPod reports whether a pod is one of the operator's replicas.
func (c Config) OwnPod(pod *corev1.Pod) bool {
	return pod.Namespace == c.Namespace &&
		pod.Labels["app.kubernetes.io/name"] == "understudy" && pod.Labels["app.kubernetes.io/component"] == "manager"
}

// Facts is what is known about one pod.
type Facts struct {
	Config Config
	// Pod is nil if it is gone.
	Pod      *corev1.Pod
	Node     Node
	Workload Workload
	// Released is true if the off switch is on for the pod, its node, its namespace or the operator.
	Released bool
	Coverage

	// Claims are the volume claims that the pod's template names.
	Claims []*corev1.PersistentVolumeClaim
	// Budgets are the disruption budgets that select the pod.
	Budgets []*policyv1.PodDisruptionBudget

	// Handover is the pod's own, or for a stand-in the one that it serves.
	Handover *v1alpha1.Handover
	// StandIn is the pod that has the name of that Handover's present stand-in, in whatever state.
	StandIn     *corev1.Pod
	StandInNode Node
}

// Workload is what a pod belongs to: its ReplicaSet's controller if there is one, or else its own.
type Workload struct {
	// Ref is zero for a pod with no controller.
	Ref metav1.OwnerReference
	// ReplicaSet is nil unless one controls the pod.
	ReplicaSet *appsv1.ReplicaSet
	// Deployment is nil unless the workload is one.
	Deployment *appsv1.Deployment
	// Replicas is how many pods the workload wants, or 0 if it has no ReplicaSet.
	Replicas int32
}

// String names the workload for people.
func (w Workload) String() string {
	if w.Ref.Kind == "" {
		return "no workload"
	}
	return w.Ref.Kind + " " + w.Ref.Name
}

// Owner is the reference by which the workload owns a Handover.
func (w Workload) Owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: w.Ref.APIVersion, Kind: w.Ref.Kind, Name: w.Ref.Name, UID: w.Ref.UID}
}

func (w Workload) minReady() time.Duration {
	if w.ReplicaSet == nil {
		return 0
	}
	return kube.Seconds(w.ReplicaSet.Spec.MinReadySeconds)
}

// Released reports whether the off switch is on for an object.
func Released(object metav1.Object) bool {
	released, _ := kube.Flag(object, v1alpha1.AnnotationRelease)
	return released
}

// Earliest returns the earlier of two times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func timestamp(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}
