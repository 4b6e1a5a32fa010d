package rebalance

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

// outlook is what the Handovers say about the pods.
type outlook struct {
	// leaving are the originals that are moving or terminating. Counted beside their stand-ins, they would make a strategy move more.
	leaving sets.Set[types.UID]
	// inFlux are the ReplicaSets with a pod on the move. Where their pods will end up is not yet known.
	inFlux sets.Set[types.UID]
	// arrived are the pods that a rebalancing put where they are, for as long as the operator keeps the record.
	arrived sets.Set[types.NamespacedName]
	// failed are the pods whose last move failed, and which may be backing off.
	failed sets.Set[types.UID]
	// underway are the originals of the unfinished moves that a descheduler asked for.
	underway []*corev1.Pod
}

func foresee(handovers []understudy.Handover, pods []*corev1.Pod) outlook {
	byUID := make(map[types.UID]*corev1.Pod, len(pods))
	for _, pod := range pods {
		byUID[pod.UID] = pod
	}
	o := outlook{leaving: sets.New[types.UID](), inFlux: sets.New[types.UID](), failed: sets.New[types.UID](), arrived: sets.New[types.NamespacedName]()}
	for i := range handovers {
		handover := &handovers[i]
		if handover.Completed() {
			o.leaving.Insert(handover.Spec.PodUID)
		}
		if handover.Rebalances() && !handover.Failed() { // A stand-in is adopted a moment before its Handover says so.
			o.arrived.Insert(types.NamespacedName{Namespace: handover.Metadata.Namespace, Name: handover.Status.StandIn.Name})
		}
		if handover.Failed() {
			o.failed.Insert(handover.Spec.PodUID)
		}
		if original := byUID[handover.Spec.PodUID]; original != nil && handover.Moving() {
			o.leaving.Insert(original.UID)
			o.inFlux.Insert(controllerOf(original))
			if handover.Rebalances() {
				o.underway = append(o.underway, original)
			}
		}
	}
	return o
}

func (o *outlook) hasLeft(pod *corev1.Pod) bool { return o.leaving.Has(pod.UID) }

func (o *outlook) settled(pod *corev1.Pod) bool {
	return !understudy.IsStandIn(pod) && !o.inFlux.Has(controllerOf(pod))
}

func (o *outlook) justArrived(pod *corev1.Pod) bool {
	return o.arrived.Has(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
}

// stayersFirst puts the pods that are unlikely to move ahead of the others, since RemoveDuplicates keeps a node's first pods and evicts the rest.
// Filtering them out would not do: a pod whose sibling is hidden is no duplicate.
func (o *outlook) stayersFirst(pods []*corev1.Pod) {
	rank := func(pod *corev1.Pod) int {
		if understudy.MarkedToStay(pod) || o.failed.Has(pod.UID) || o.justArrived(pod) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return rank(a) - rank(b) })
}

// controllerOf takes a pod with no controller for its own.
func controllerOf(pod *corev1.Pod) types.UID {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return controller.UID
	}
	return pod.UID
}
