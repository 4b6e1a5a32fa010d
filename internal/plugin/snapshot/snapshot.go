// Package snapshot reads a cluster once, into the shape of the operator's cache, so that the operator's own gatherer can work on it.
package snapshot

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
)

// Snapshot is a cluster, as far as the user may see it.
type Snapshot struct {
	Objects
	Operator Operator
	// Unseen says what the user may not read, and what follows from that.
	Unseen []string
	// SeesNodes is false if the user may not list them.
	SeesNodes bool

	// heldByFleet has the ReplicaSets that a ClusterUnderstudy protects, if the user may not read any.
	heldByFleet map[types.UID]bool
}

// Gatherer returns the operator's gatherer, with the operator's settings, over the snapshot.
func (s *Snapshot) Gatherer() gather.Gatherer {
	return gather.Gatherer{Reader: &s.Objects, Lister: &s.Objects, Config: s.Operator.Config}
}

// Facts is what is known about one pod.
type Facts struct {
	*decide.Facts
	// Operator is the operator's state.
	Operator State
	// OutOfReach is true if the webhook's namespaceSelector leaves out the pod's namespace.
	OutOfReach bool
}

// Heard reports whether the webhook would answer the pod's eviction.
func (f Facts) Heard() bool { return f.Operator.Up() && !f.OutOfReach }

// Facts returns all of a pod's facts, even if nothing covers it.
func (s *Snapshot) Facts(ctx context.Context, pod *corev1.Pod) (Facts, error) {
	facts, err := s.Gatherer().Coverage(ctx, pod)
	if err != nil {
		return Facts{}, err
	}
	if replicaSet := facts.Workload.ReplicaSet; facts.Policy.Source == nil && replicaSet != nil && s.heldByFleet[replicaSet.UID] {
		facts.Policy = decide.PolicyOf(&v1alpha1.ClusterUnderstudy{}, facts.Config)
		facts.Policy.AllowOverlap = true // The webhook has found no obstacle.
	}
	namespace, err := gather.Get[corev1.Namespace](ctx, s, "", pod.Namespace)
	if err != nil {
		return Facts{}, err
	}
	return Facts{facts, s.Operator.State, !s.Operator.Reaches(namespace)}, s.Gatherer().Complete(ctx, facts)
}

// Ref names an object in a report.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	// Name is empty for a ClusterUnderstudy that the user may not read.
	Name string `json:"name"`
}

// String is the object as kubectl's commands take it.
func (r Ref) String() string {
	return strings.TrimSuffix(strings.ToLower(r.Kind)+"/"+r.Name, "/")
}

// WorkloadRef names the pod's workload, or the pod if it has none.
func (f Facts) WorkloadRef() Ref {
	if f.Workload.Ref.Kind == "" {
		return Ref{"Pod", f.Pod.Namespace, f.Pod.Name}
	}
	return Ref{f.Workload.Ref.Kind, f.Pod.Namespace, f.Workload.Ref.Name}
}

// SourceRef names the object whose settings apply to the pod. It is zero if there is none.
func (f Facts) SourceRef() Ref {
	switch source := f.Policy.Source.(type) {
	case *v1alpha1.Understudy:
		return Ref{"Understudy", source.Namespace, source.Name}
	case *v1alpha1.ClusterUnderstudy:
		return Ref{Kind: "ClusterUnderstudy", Name: source.Name}
	}
	return Ref{}
}
