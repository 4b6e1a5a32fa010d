package handover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// starved are the reasons of a move that a quota may be holding up.
var starved = []v1alpha1.HandoverReason{v1alpha1.ReasonWaitingForQuota, v1alpha1.ReasonCreateFailed}

// consistent waits for the cache to have this process's writes. For a list that means every write to the kind, so lists use it sparingly.
func (r *Reconciler) consistent() gather.Gatherer {
	return gather.Gatherer{Reader: r.Client, Config: r.Cache.Config}
}

func (r *Reconciler) live() gather.Gatherer {
	return gather.Gatherer{Reader: r.API, Config: r.Cache.Config}
}

func (r *Reconciler) gather(ctx context.Context, handover *v1alpha1.Handover) (*decide.Move, error) {
	move := &decide.Move{Config: r.Cache.Config, Handover: handover}
	for _, part := range []func(context.Context, *decide.Move) error{
		r.gatherOriginal, r.gatherStandIns, r.gatherOtherMoves, r.gatherWorkload, r.gatherBudgeted,
	} {
		if err := part(ctx, move); err != nil {
			return nil, err
		}
	}
	return move, nil
}

func (r *Reconciler) gatherOriginal(ctx context.Context, move *decide.Move) error {
	handover := move.Handover
	// Whoever has written the request may have seen more than this cache has: a new pod, its node, or a cordon.
	pod, err := gather.Get[corev1.Pod](ctx, r.Client, handover.Namespace, handover.Spec.PodName)
	if (pod == nil || pod.Spec.NodeName == "") && err == nil && decide.Underway(handover) {
		pod, err = gather.Get[corev1.Pod](ctx, r.API, handover.Namespace, handover.Spec.PodName)
	}
	if pod == nil || (handover.Spec.PodUID != "" && handover.Spec.PodUID != pod.UID) {
		return err
	}
	facts, err := r.Cache.Coverage(ctx, pod)
	if err != nil {
		return err
	}
	if err := r.Cache.Constraints(ctx, facts); err != nil {
		return err
	}
	if facts.Handover != nil && facts.Handover.UID != handover.UID && kube.StandInFor(pod) == "" {
		move.Rival = facts.Handover
	}
	move.Facts, move.Handover = *facts, handover
	if decide.Underway(handover) && !move.Node.Draining && !decide.Capped(handover.Spec.Trigger) {
		move.Node, err = r.live().Node(ctx, pod.Spec.NodeName)
	}
	return err
}

func (r *Reconciler) gatherStandIns(ctx context.Context, move *decide.Move) error {
	if err := r.consistent().StandIn(ctx, &move.Facts); err != nil {
		return err
	}
	pods, err := r.Cache.Pods(ctx, move.Handover.Namespace, store.OfHandover(move.Handover.Name))
	for i := range pods {
		if kube.StandInFor(&pods[i]) == move.Handover.Name {
			move.Labelled = append(move.Labelled, &pods[i])
		}
	}
	return err
}

func (r *Reconciler) gatherOtherMoves(ctx context.Context, move *decide.Move) (err error) {
	handover := move.Handover
	siblings := store.OwnedBy(decide.WorkloadOf(handover))
	if move.Siblings, err = r.Cache.OtherHandovers(ctx, handover, handover.Namespace, siblings); len(move.Siblings) > 0 {
		move.Siblings, err = r.consistent().OtherHandovers(ctx, handover, handover.Namespace, siblings)
	}
	if err == nil && waitsForCap(handover) {
		move.CappedMoves, err = r.consistent().OtherHandovers(ctx, handover, "", store.Capped)
	}
	if err != nil || decide.Holds(handover.Spec.Trigger) {
		return err
	}
	for _, reason := range starved {
		waiting, err := r.Cache.OtherHandovers(ctx, handover, handover.Namespace, store.WaitingFor(reason))
		if err != nil {
			return err
		}
		move.Starved = append(move.Starved, waiting...)
	}
	return nil
}

// catchUp waits until the cache has what the workload's other moves did to their pods. This move's own are there by now.
func (r *Reconciler) catchUp(ctx context.Context, siblings []v1alpha1.Handover) error {
	for i := range siblings {
		for _, name := range []string{siblings[i].Spec.PodName, siblings[i].Status.StandIn.Name} {
			if _, err := gather.Get[corev1.Pod](ctx, r.Client, siblings[i].Namespace, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reconciler) gatherWorkload(ctx context.Context, move *decide.Move) (err error) {
	if move.ReplicaSets, err = r.Cache.ReplicaSets(ctx, move.Handover.Namespace, store.OwnedBy(decide.WorkloadOf(move.Handover))); err != nil {
		return err
	}
	if move.StandIn == nil {
		var karpenters corev1.NodeList
		err = r.Cache.Reader.List(ctx, &karpenters, store.Karpenter, client.Limit(1), client.UnsafeDisableDeepCopy)
		move.Karpenter = len(karpenters.Items) > 0
		return err
	}
	if move.Workload.ReplicaSet == nil {
		move.Workload.ReplicaSet = replicaSetFor(move.StandIn, move.ReplicaSets)
	}
	if move.Workload.ReplicaSet == nil {
		return nil
	}
	return r.gatherPeers(ctx, move)
}

func (r *Reconciler) gatherPeers(ctx context.Context, move *decide.Move) (err error) {
	if err := r.catchUp(ctx, move.Siblings); err != nil {
		return err
	}
	if move.Peers, err = r.Cache.Pods(ctx, move.Handover.Namespace, store.OwnedBy(move.Workload.ReplicaSet.UID)); err != nil {
		return err
	}
	// Since they were read, the original may have left and the stand-in been adopted. They have to agree with
	// their peers, or the ReplicaSet would seem to have kept the one, or to have no use for the other.
	move.Pod = among(move.Peers, move.Pod)
	if adopted := among(move.Peers, move.StandIn); adopted != nil {
		move.StandIn = adopted
		move.Labelled = slices.DeleteFunc(move.Labelled, func(pod *corev1.Pod) bool { return pod.UID == adopted.UID })
	}
	return nil
}

// among returns a list's version of a pod, or nil.
func among(pods []corev1.Pod, pod *corev1.Pod) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(other corev1.Pod) bool { return pod != nil && other.UID == pod.UID }); i >= 0 {
		return &pods[i]
	}
	return nil
}

// replicaSetFor finds a stand-in's ReplicaSet when there is no original left to point to it.
func replicaSetFor(standIn *corev1.Pod, replicaSets []appsv1.ReplicaSet) *appsv1.ReplicaSet {
	for i := range replicaSets {
		if selector, err := metav1.LabelSelectorAsSelector(replicaSets[i].Spec.Selector); err == nil && selector.Matches(labels.Set(standIn.Labels)) {
			return &replicaSets[i]
		}
	}
	return nil
}

func (r *Reconciler) gatherBudgeted(ctx context.Context, move *decide.Move) error {
	if len(move.Budgets) != 1 || !kube.Ready(move.StandIn) {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(move.Budgets[0].Spec.Selector)
	if err != nil {
		return err
	}
	move.Budgeted, err = r.Cache.Pods(ctx, move.Handover.Namespace, client.MatchingLabelsSelector{Selector: selector})
	return err
}

// neighbours is read only once a stand-in has been refused.
func (r *Reconciler) neighbours(ctx context.Context, handover *v1alpha1.Handover) (neighbours decide.Neighbours, err error) {
	handovers, err := r.consistent().Handovers(ctx, handover.Namespace)
	if err != nil {
		return neighbours, err
	}
	for i := range handovers {
		other := &handovers[i]
		if other.Status.StandIn.CreatedAt == nil { // Its stand-in takes the quota before its status says so.
			neighbours.Surged = neighbours.Surged || (other.UID != handover.UID && decide.Underway(other))
			continue
		}
		neighbours.Surged = true
		standIns, err := r.Cache.Pods(ctx, other.Namespace, store.OwnedBy(other.UID))
		if err != nil {
			return neighbours, err
		}
		original, err := gather.Get[corev1.Pod](ctx, r.Cache.Reader, other.Namespace, other.Spec.PodName)
		if err != nil {
			return neighbours, err
		}
		leaving := original != nil && (original.DeletionTimestamp != nil || other.Status.Phase == v1alpha1.HandoverFinishing)
		neighbours.Surging = neighbours.Surging || len(standIns) > 0 || leaving
	}
	return neighbours, nil
}
