package assess

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/plugin/snapshot"
	"understudy.sh/understudy/internal/store"
)

// Status says what is protected, what is not and why, and what is being held.
type Status struct {
	Installation
	Workloads []Workload `json:"workloads"`
	// Unused lists the Understudies whose settings apply to no running pod.
	Unused []snapshot.Ref `json:"unused,omitempty"`
	Held   []Hold         `json:"held"`
	// Released lists the off switches that are on.
	Released []snapshot.Ref `json:"released,omitempty"`
}

// Workload is those of a workload's pods that are protected alike, which is usually all.
type Workload struct {
	snapshot.Ref
	Pods      int  `json:"pods"`
	Ready     int  `json:"ready"`
	Protected bool `json:"protected"`
	// CoveredBy is the Understudy or ClusterUnderstudy whose settings apply.
	CoveredBy snapshot.Ref       `json:"coveredBy,omitzero"`
	Mechanism v1alpha1.Mechanism `json:"mechanism,omitempty"`
	// Reason and Message say why it is not protected.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Warnings say what would delay or defeat a move, the gravest first.
	Warnings []string `json:"warnings,omitempty"`
}

// Hold is a pod that is moving or pinned.
type Hold struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Node      string `json:"node,omitempty"`
	// State is Pinned, or the Handover's phase.
	State    string    `json:"state"`
	Handover string    `json:"handover,omitempty"`
	Until    time.Time `json:"until,omitzero"`
	Message  string    `json:"message,omitempty"`
}

// Survey reports on every workload in the snapshot that a drain would evict.
func Survey(ctx context.Context, s *snapshot.Snapshot, now time.Time) (*Status, error) {
	all, err := situations(ctx, s, "", now)
	if err != nil {
		return nil, err
	}
	status := &Status{Installation: installation(s), Workloads: workloads(all), Held: pins(all)}
	moves, movesErr := s.Gatherer().Handovers(ctx, "", store.Underway)
	for i := range moves {
		if moves[i].Status.Reason != v1alpha1.ReasonPinned { // The pin has a line already.
			status.Held = append(status.Held, holdOf(&moves[i]))
		}
	}
	slices.SortFunc(status.Held, func(a, b Hold) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod))
	})
	var unusedErr, releasedErr error
	status.Unused, unusedErr = unused(ctx, s, status.Workloads)
	status.Released, releasedErr = released(ctx, s, anywhere)
	return status, errors.Join(movesErr, unusedErr, releasedErr)
}

func workloads(all []situation) []Workload {
	type alike struct {
		workload, coveredBy snapshot.Ref
		gap                 string
		pinned              bool
	}
	found, position := []Workload{}, map[alike]int{}
	for _, s := range all {
		if _, ignored := s.ignored(); ignored || kube.StandInFor(s.Pod) != "" {
			continue
		}
		why, unprotected := s.gap()
		_, pinned := s.pinned()
		if pinned && unprotected {
			why.Message = "pinned for now; " + why.Message
		}
		key := alike{s.WorkloadRef(), s.SourceRef(), why.Reason, pinned && unprotected}
		if _, seen := position[key]; !seen {
			position[key] = len(found)
			found = append(found, Workload{Ref: key.workload, Protected: !unprotected, CoveredBy: key.coveredBy, Reason: why.Reason, Message: why.Message})
		}
		workload := &found[position[key]]
		workload.Pods++
		if kube.Ready(s.Pod) {
			workload.Ready++
		}
		if workload.Protected {
			workload.Mechanism = s.Policy.Mechanism
		}
		if workload.Warnings == nil && (workload.Protected || why.Reason == decide.ReasonModeOff) { // A trial should warn as the real thing would.
			workload.Warnings = s.allWarnings()
		}
	}
	slices.SortFunc(found, func(a, b Workload) int {
		return cmp.Or(compareRefs(a.Ref, b.Ref), compareRefs(a.CoveredBy, b.CoveredBy), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	return found
}

// allWarnings adds to the operator's a want of room that it does not look for.
func (s situation) allWarnings() (messages []string) {
	if s.noStandIn != "" && !slices.ContainsFunc(s.warnings, func(w decide.Finding) bool { return w.Reason == decide.ReasonAntiAffinity }) {
		messages = append(messages, "no node fits a stand-in ("+s.noStandIn+")")
	}
	for _, warning := range s.warnings {
		messages = append(messages, warning.Message)
	}
	return messages
}

func pins(all []situation) []Hold {
	held := []Hold{}
	for _, s := range all {
		if fate, pinned := s.pinned(); pinned {
			held = append(held, Hold{
				Namespace: s.Pod.Namespace, Pod: s.Pod.Name, Node: s.Pod.Spec.NodeName, State: string(Pinned), Until: fate.Until,
				Message: "Waiting for the pod to finish, or to stop matching the pin.",
			})
		}
	}
	return held
}

func holdOf(handover *v1alpha1.Handover) Hold {
	status := handover.Status
	hold := Hold{
		Namespace: handover.Namespace, Pod: handover.Spec.PodName, Node: status.NodeName, Handover: handover.Name,
		State: string(status.Phase), Message: status.Message,
	}
	if status.ObservedGeneration != handover.Generation {
		hold.State, hold.Message = string(v1alpha1.HandoverPending), "The operator's leader has yet to take this up."
	} else if status.Deadline != nil {
		hold.Until = status.Deadline.Time
	}
	return hold
}

// unused leaves out an Understudy with a pin, which may well have nothing to pin just now.
func unused(ctx context.Context, s *snapshot.Snapshot, workloads []Workload) ([]snapshot.Ref, error) {
	used := map[snapshot.Ref]bool{}
	for i := range workloads {
		used[workloads[i].CoveredBy] = true
	}
	var list v1alpha1.UnderstudyList
	err := s.List(ctx, &list)
	var found []snapshot.Ref
	for i := range list.Items {
		if ref := (snapshot.Ref{Kind: "Understudy", Namespace: list.Items[i].Namespace, Name: list.Items[i].Name}); !used[ref] && list.Items[i].Spec.Pin == nil {
			found = append(found, ref)
		}
	}
	slices.SortFunc(found, compareRefs)
	return found, err
}

// released lists the off switches that are on, widest first. Of pods it lists those on a node, or all for "".
func released(ctx context.Context, s *snapshot.Snapshot, node string) ([]snapshot.Ref, error) {
	var (
		namespaces corev1.NamespaceList
		nodes      corev1.NodeList
	)
	pods, err := podsOn(ctx, s, node)
	err = errors.Join(err, s.List(ctx, &namespaces), s.List(ctx, &nodes))
	return slices.Concat(releasedAmong("Namespace", namespaces.Items), releasedAmong("Node", nodes.Items), releasedAmong("Pod", pods)), err
}

func releasedAmong[T any, P interface {
	*T
	metav1.Object
}](kind string, objects []T) (found []snapshot.Ref) {
	for i := range objects {
		if object := P(&objects[i]); decide.Released(object) {
			found = append(found, snapshot.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()})
		}
	}
	slices.SortFunc(found, compareRefs)
	return found
}

func compareRefs(a, b snapshot.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}
