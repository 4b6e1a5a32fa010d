package decide

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Move is what is known about one Handover.
type Move struct {
	// Facts are the original's, with this Handover. Pod is nil once the original is gone.
	Facts
	// Rival is the Handover that speaks for the original, if that is not this one.
	Rival *v1alpha1.Handover
	// Labelled are the pods that carry this Handover's label, terminating ones too.
	Labelled []*corev1.Pod
	// Siblings are the workload's other Handovers.
	Siblings []v1alpha1.Handover
	// CappedMoves are the cluster's other moves that count against --max-optional-handovers, if this one does.
	CappedMoves []v1alpha1.Handover
	// Starved are the namespace's moves whose stand-in could not be created, if nobody is waiting for this one.
	Starved []v1alpha1.Handover
	// ReplicaSets are the workload's.
	ReplicaSets []appsv1.ReplicaSet
	// Peers are the pods of Workload.ReplicaSet.
	Peers []corev1.Pod
	// Budgeted are the pods under the original's budget, once the stand-in is Ready.
	Budgeted []corev1.Pod
	// Karpenter is true if Karpenter manages any of the cluster's nodes.
	Karpenter bool
}

// WorkloadOf identifies a Handover's workload, which is its last owner.
func WorkloadOf(handover *v1alpha1.Handover) types.UID {
	if owners := handover.OwnerReferences; len(owners) > 0 {
		return owners[len(owners)-1].UID
	}
	return ""
}

// Next decides a Handover's next step.
func Next(move *Move, now time.Time) Step {
	p := newPlanner(move, now)
	if !Underway(move.Handover) {
		return p.tidy()
	}
	step := p.advance()
	if at := p.patienceEnds(); at.After(now) {
		return step.wakeAt(at)
	}
	return step
}

// advance takes the step of the first rule with an opinion.
func (p planner) advance() Step {
	for _, rule := range []func() (Step, bool){
		p.originalGone, p.adopted, p.duplicate, p.cannotMove, p.unbound, p.unwanted, p.drainEnded, p.overdue,
		p.standInLost, p.misplaced, p.pinnedOriginal, p.noStandIn, p.unowned, p.givesWay, p.starting, p.unclaimed,
	} {
		if step, ok := rule(); ok {
			return step
		}
	}
	return p.finish()
}

// originalGone hands the stand-in to the ReplicaSet if the original went first and the ReplicaSet is the better for it.
func (p planner) originalGone() (Step, bool) {
	switch {
	case kube.Active(p.Pod):
		return Step{}, false
	case p.Handover.Spec.PodUID == "":
		return p.callOff(v1alpha1.ReasonOriginalGone, "There is no running pod named %s.", p.Handover.Spec.PodName), true
	case p.standInAdopted():
		return p.handedOver(), true
	case p.leftWithNoStandIn(): // Whether the stand-in is adopted is then for tidy to say.
		return p.ranOut(), true
	case !p.worthAdopting():
		return p.callOff(v1alpha1.ReasonOriginalGone, "The original left first, and its ReplicaSet had no use for a stand-in."), true
	case kube.Ready(p.StandIn):
		return p.handedOver().do(ActionAdopt), true
	}
	return p.end(v1alpha1.HandoverCompleted, v1alpha1.ReasonOriginalGone,
		"The original left first; stand-in %s took its place before it was Ready.", p.StandIn.Name).do(ActionAdopt), true
}

// leftWithNoStandIn is true if a drainer took the original at the deadline, before the controller came to end the hold.
// The webhook goes by the clock, and users must hear of it all the same.
func (p planner) leftWithNoStandIn() bool {
	if !Holds(p.trigger()) || kube.Ready(p.StandIn) {
		return false
	}
	if p.Pod != nil && p.Policy.Protects() {
		return !p.now.Before(p.Deadline(p.Handover))
	}
	deadline, reported := reportedDeadline(p.Handover)
	return reported && !p.now.Before(deadline)
}

// worthAdopting is false for a stand-in with no node, which would keep its ban on the old one and displace a pod that could run;
// for one that is backing off, which would recover later than a new pod; and for a ReplicaSet with no room, where it would displace a sibling.
func (p planner) worthAdopting() bool {
	replicaSet := p.Workload.ReplicaSet
	if !kube.Active(p.StandIn) || p.StandIn.Spec.NodeName == "" || replicaSet == nil || replicaSet.DeletionTimestamp != nil {
		return false
	}
	if _, troubled := kube.Trouble(p.StandIn); troubled && !kube.Ready(p.StandIn) {
		return false
	}
	_, available := p.countPeers()
	return available < p.wanted()
}

// WorthAdopting is that rule for a stand-in whose Handover may be gone. replicaSet may be nil, and peers are its pods.
func WorthAdopting(standIn *corev1.Pod, replicaSet *appsv1.ReplicaSet, peers []corev1.Pod, now time.Time) bool {
	return planner{Move: &Move{StandIn: standIn, Workload: Workload{ReplicaSet: replicaSet}, Peers: peers}, now: now}.worthAdopting()
}

func (p planner) duplicate() (Step, bool) {
	if p.Rival == nil {
		return Step{}, false
	}
	return p.callOff(v1alpha1.ReasonDuplicate, "The pod already has Handover %s.", p.Rival.Name), true
}

func (p planner) cannotMove() (Step, bool) {
	obstacle, obstructed := p.Obstacle()
	if !obstructed {
		return Step{}, false
	}
	return p.callOff(v1alpha1.ReasonCannotMove, "The pod cannot be handed over: %s.", obstacle.Message), true
}

// unbound ties a hand-made Handover to its pod and its workload before anything else is done for it.
func (p planner) unbound() (Step, bool) {
	return Step{Action: ActionBind, Status: p.Handover.Status}, p.Handover.Spec.PodUID == "" || WorkloadOf(p.Handover) != p.Workload.Ref.UID
}

func (p planner) unwanted() (Step, bool) {
	switch {
	case p.Released:
		return p.fail(v1alpha1.ReasonReleased, "Released by the annotation %s.", v1alpha1.AnnotationRelease), true
	case !p.Policy.Protects() && p.trigger() != v1alpha1.TriggerManual:
		return p.callOff(v1alpha1.ReasonNotProtected, "The pod is no longer protected."), true
	}
	return Step{}, false
}

// drainEnded leaves alone a move that an autoscaler's eviction asked for: they untaint, and come back.
func (p planner) drainEnded() (Step, bool) {
	var ended bool
	switch {
	case p.trigger() == v1alpha1.TriggerEarlyStart:
		ended = !p.Node.Draining
	case p.trigger() == v1alpha1.TriggerNodeDeadline || p.Handover.Spec.ManualCordon:
		ended = !p.Node.Draining && (!p.StandInAvailable(p.now) || FinishBlocked(p.Handover))
	}
	if !ended {
		return Step{}, false
	}
	return p.callOff(v1alpha1.ReasonDrainEnded, "Node %s is no longer being drained.", p.Pod.Spec.NodeName), true
}

func (p planner) overdue() (Step, bool) {
	switch {
	case p.now.Before(p.deadline):
		return Step{}, false
	case p.pinned(p.now): // The pod gets a full hold once its pin ends.
		return p.callOff(v1alpha1.ReasonPinned, "The pod was still pinned at the deadline."), true
	case p.trigger() == v1alpha1.TriggerEarlyStart:
		return p.callOff(v1alpha1.ReasonUnclaimed, "No eviction came by the deadline. A later one gets a full hold."), true
	}
	return p.ranOut(), true
}

func (p planner) ranOut() Step {
	var waitedFor string
	if !p.Handover.Status.Phase.Ended() { // Otherwise it tells of an earlier request.
		waitedFor = p.Handover.Status.Message
	}
	if p.Pod != nil && p.Node.HasDeadline() && p.Deadline(p.Handover).Before(RequestedAt(p.Handover).Add(p.Policy.Deadline)) {
		return p.fail(v1alpha1.ReasonNodeDeadline, "Node %s ends at %s. %s", p.Node.Name, timestamp(p.Node.EndsAt), waitedFor)
	}
	return p.fail(v1alpha1.ReasonDeadlineExceeded, "The deadline passed. %s", waitedFor)
}

func (p planner) standInLost() (Step, bool) {
	switch name := p.Handover.Status.StandIn.Name; {
	case p.StandIn == nil && name == "":
		return Step{}, false
	case p.StandIn == nil:
		return p.replace(v1alpha1.ReasonStandInLost, "Stand-in %s is gone; starting another.", name), true
	case !kube.Active(p.StandIn):
		return p.replace(v1alpha1.ReasonStandInLost, "Stand-in %s was deleted or has failed; starting another.", p.StandIn.Name), true
	case p.StandIn.Annotations[v1alpha1.AnnotationTemplateHash] != p.Workload.ReplicaSet.Annotations[v1alpha1.AnnotationTemplateHash]:
		return p.replace(v1alpha1.ReasonStandInLost, "The pod template has changed; replacing stand-in %s.", p.StandIn.Name), true
	}
	return Step{}, false
}

// misplaced replaces a stand-in that shares a node which its original must leave, whose node
// ends before its original's, or that holds up another drain and is not about to finish.
func (p planner) misplaced() (Step, bool) {
	if p.StandIn == nil || p.StandIn.Spec.NodeName == "" {
		return Step{}, false
	}
	sameNode := p.StandIn.Spec.NodeName == p.Pod.Spec.NodeName && p.mustLeaveNode()
	stuck := p.trigger() == v1alpha1.TriggerEarlyStart || FinishBlocked(p.Handover) || p.pinned(p.now)
	doomed := p.StandInNode.HasDeadline() && (!p.Node.HasDeadline() || p.StandInNode.EndsAt.Before(p.Node.EndsAt))
	if sameNode || doomed || (p.StandInNode.Draining && kube.Ready(p.StandIn) && stuck) {
		return p.replace(v1alpha1.ReasonStandInLost, "Stand-in %s cannot stay on node %s; starting another.", p.StandIn.Name, p.StandIn.Spec.NodeName), true
	}
	return Step{}, false
}

func (p planner) pinnedOriginal() (Step, bool) {
	until, pinned := p.PinnedUntil(p.now)
	if !pinned {
		return Step{}, false
	}
	return p.wait(v1alpha1.ReasonPinned, "The pod is pinned, until %s at the latest.", timestamp(until)).wakeAt(until), true
}

// unowned completes a creation that was cut short.
func (p planner) unowned() (Step, bool) {
	if kube.Controller(p.StandIn).UID == p.Handover.UID {
		return Step{}, false
	}
	return p.waitForReady(p.StandIn.Name).do(ActionOwn), true
}

func (p planner) starting() (Step, bool) {
	if at, ready := p.standInAvailableAt(p.now); ready {
		return p.wait(v1alpha1.ReasonSettling, "Stand-in %s is Ready, and will be available at %s.", p.StandIn.Name, timestamp(at)).wakeAt(at), p.now.Before(at)
	}
	if why := kube.Unschedulable(p.StandIn); why != "" {
		return p.wait(v1alpha1.ReasonUnschedulable, "Stand-in %s has no node: %s", p.StandIn.Name, why), true
	}
	if container, troubled := kube.Trouble(p.StandIn); troubled {
		trouble := "has restarted"
		if waiting := container.State.Waiting; waiting != nil {
			trouble = fmt.Sprintf("is in %s: %s", waiting.Reason, waiting.Message)
		}
		return p.wait(v1alpha1.ReasonStandInStarting, "Stand-in %s is not Ready: container %s %s", p.StandIn.Name, container.Name, trouble), true
	}
	return p.waitForReady(p.StandIn.Name), true
}

func (p planner) waitForReady(standIn string) Step {
	return p.wait(v1alpha1.ReasonStandInStarting, "Waiting for stand-in %s to be Ready.", standIn)
}

func (p planner) unclaimed() (Step, bool) {
	return p.wait(v1alpha1.ReasonWaitingForEviction, "Stand-in %s is available. The original stays until it is evicted.", p.StandIn.Name),
		p.trigger() == v1alpha1.TriggerEarlyStart
}

// FinishBlocked reports whether a Handover has an available stand-in that something keeps it from using.
func FinishBlocked(handover *v1alpha1.Handover) bool {
	return slices.Contains([]v1alpha1.HandoverReason{v1alpha1.ReasonWaitingForBudget, v1alpha1.ReasonFinishRefused}, handover.Status.Reason)
}
