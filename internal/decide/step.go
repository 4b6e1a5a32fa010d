package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Action is what the controller does for a Handover, before it writes the status.
type Action string

// The actions. The zero value is none.
const (
	// ActionBind ties a hand-made Handover to its pod's UID and its workload.
	ActionBind Action = "Bind"
	// ActionCreate creates the stand-in and passes it to the Handover.
	ActionCreate Action = "Create"
	// ActionOwn only passes it to the Handover.
	ActionOwn Action = "Own"
	// ActionAdoptFirst gives the original the lowest deletion cost, then has the ReplicaSet adopt the stand-in and so remove the original.
	ActionAdoptFirst Action = "AdoptFirst"
	// ActionEvictFirst evicts the original, then has the ReplicaSet adopt the stand-in.
	ActionEvictFirst Action = "EvictFirst"
	// ActionAdopt has the ReplicaSet adopt the stand-in of an original that has left.
	ActionAdopt Action = "Adopt"
	// ActionEvict evicts an original that its ReplicaSet is slow to remove.
	ActionEvict Action = "Evict"
	// ActionForget deletes the Handover.
	ActionForget Action = "Forget"
)

// Step is what to do next for a Handover.
type Step struct {
	Action Action
	// AvoidNode is the node that ActionCreate keeps the stand-in off, if any.
	AvoidNode string
	// Status is the Handover's status once the action has succeeded.
	Status v1alpha1.HandoverStatus
	// Discard are pods to delete once that status is written. In that order, an eviction
	// cannot be let through for a stand-in that is about to go.
	Discard []*corev1.Pod
	// WakeAt is when to look again if nothing changes, or zero.
	WakeAt time.Time
}

func (s Step) do(action Action) Step {
	s.Action = action
	return s
}

func (s Step) wakeAt(at time.Time) Step {
	s.WakeAt = Earliest(s.WakeAt, at)
	return s
}

// planner builds the steps of one Move at one moment.
type planner struct {
	*Move
	now time.Time
	// deadline is zero once the original is gone.
	deadline time.Time
}

func newPlanner(move *Move, now time.Time) planner {
	p := planner{Move: move, now: now}
	if kube.Active(move.Pod) {
		p.deadline = move.Deadline(move.Handover)
	}
	return p
}

func (p planner) trigger() v1alpha1.Trigger { return p.Handover.Spec.Trigger }

// wait is a step that leaves the move under way.
func (p planner) wait(reason v1alpha1.HandoverReason, format string, args ...any) Step {
	phase := v1alpha1.HandoverPending
	switch {
	case reason == v1alpha1.ReasonOriginalLeaving:
		phase = v1alpha1.HandoverFinishing
	case p.StandInAvailable(p.now):
		phase = v1alpha1.HandoverAvailable
	case p.StandIn != nil || reason == v1alpha1.ReasonStandInStarting:
		phase = v1alpha1.HandoverStarting
	}
	message := fmt.Sprintf(format, args...)
	if p.cutShortBySpot(p.Handover) {
		message += fmt.Sprintf(" The hold is at most %s less the grace period: this is a spot node with no sentinel, so the drain may be a reclaim.", SpotNotice)
	}
	return p.step(phase, reason, message).wakeAt(p.deadline)
}

// replace gives up the stand-in and leaves the move under way.
func (p planner) replace(reason v1alpha1.HandoverReason, format string, args ...any) Step {
	return p.dropStandIn(p.step(v1alpha1.HandoverPending, reason, fmt.Sprintf(format, args...))).wakeAt(p.deadline)
}

func (p planner) end(phase v1alpha1.HandoverPhase, reason v1alpha1.HandoverReason, format string, args ...any) Step {
	step := p.step(phase, reason, fmt.Sprintf(format, args...))
	step.Status.EndedAt = microTime(p.now)
	return step
}

func (p planner) handedOver() Step {
	return p.end(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, "Stand-in %s has taken the original's place.", p.StandIn.Name)
}

func (p planner) callOff(reason v1alpha1.HandoverReason, format string, args ...any) Step {
	return p.dropStandIn(p.end(v1alpha1.HandoverCalledOff, reason, format, args...))
}

// fail ends a move that has not worked. If someone is waiting for the pod, that ends its hold.
func (p planner) fail(reason v1alpha1.HandoverReason, format string, args ...any) Step {
	if Holds(p.trigger()) {
		return p.end(v1alpha1.HandoverRelaxed, reason, format, args...)
	}
	return p.callOff(reason, format, args...)
}

// dropStandIn discards the stand-in, and moves on to the next attempt's name.
func (p planner) dropStandIn(step Step) Step {
	if p.StandIn != nil || step.Status.StandIn.Name != "" {
		step.Status.StandIn = v1alpha1.StandInStatus{Attempt: step.Status.StandIn.Attempt + 1, CreatedAt: step.Status.StandIn.CreatedAt}
	}
	step.Discard = p.labelledExcept(nil)
	return step
}

func (p planner) labelledExcept(kept *corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(p.Labelled), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || (kept != nil && pod.UID == kept.UID)
	})
}

// step is the one place where a Handover's status is worked out.
func (p planner) step(phase v1alpha1.HandoverPhase, reason v1alpha1.HandoverReason, message string) Step {
	const maxMessage = 2048
	status := *p.Handover.Status.DeepCopy()
	if status.Phase != phase || status.Reason != reason {
		status.Since = microTime(p.now)
	}
	status.Phase, status.Reason, status.Message = phase, reason, kube.Truncate(strings.TrimSpace(message), maxMessage)
	status.ObservedGeneration, status.EndedAt = p.Handover.Generation, nil
	if p.Pod != nil {
		status.NodeName = p.Pod.Spec.NodeName
	}
	if !p.deadline.IsZero() {
		status.Deadline = new(metav1.NewTime(p.deadline.Truncate(time.Second)))
	}
	if p.StandIn != nil {
		status.StandIn.Name, status.StandIn.CreatedAt, status.StandIn.ReadySince = p.StandIn.Name, new(p.StandIn.CreationTimestamp), nil
		if since, ready := p.standInReadySince(p.now); ready {
			status.StandIn.ReadySince = microTime(since)
		}
	}
	p.setCondition(&status, v1alpha1.ConditionCompleted, phase == v1alpha1.HandoverCompleted)
	p.setCondition(&status, v1alpha1.ConditionProgressing, !phase.Ended())
	return Step{Status: status, Discard: p.labelledExcept(p.StandIn)}
}

func (p planner) setCondition(status *v1alpha1.HandoverStatus, conditionType string, value bool) {
	condition := metav1.Condition{
		Type: conditionType, Status: metav1.ConditionFalse, Reason: string(status.Reason),
		ObservedGeneration: p.Handover.Generation, LastTransitionTime: metav1.NewTime(p.now.Truncate(time.Second)),
	}
	if value {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, condition)
}

// waitingSince is how long the Handover has had a reason, counting from now if it has another.
func (p planner) waitingSince(reason v1alpha1.HandoverReason) time.Time {
	if status := p.Handover.Status; status.Reason == reason && status.Since != nil {
		return status.Since.Time
	}
	return p.now
}

func (p planner) wanted() int {
	if p.Workload.ReplicaSet == nil {
		return 0
	}
	return int(ptr.Deref(p.Workload.ReplicaSet.Spec.Replicas, 1))
}

func (p planner) countPeers() (active, available int) {
	for i := range p.Peers {
		if kube.Active(&p.Peers[i]) {
			active++
		}
		if kube.Available(&p.Peers[i], p.Workload.minReady(), p.now) {
			available++
		}
	}
	return active, available
}

// microTime keeps what the API does, so that a status compares equal to its stored form.
func microTime(t time.Time) *metav1.MicroTime {
	return new(metav1.NewMicroTime(t.Truncate(time.Microsecond)))
}
