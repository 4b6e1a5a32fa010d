package decide

import (
	"time"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

const (
	// standInGrace is how long a scheduled stand-in outlives its hold, for the drainer to take the original and the ReplicaSet the stand-in.
	standInGrace = time.Minute
	// retention is how long a finished Handover is kept as a record.
	retention = 5 * time.Minute
	// rest is how long the record of a descheduler's completed move is kept. The rebalancer does not balance its pod again meanwhile.
	rest = time.Hour
)

// tidy looks after a Handover that has ended: first its stand-in, then the record itself.
func (p planner) tidy() Step {
	step := Step{Status: *p.Handover.Status.DeepCopy(), Discard: p.labelledExcept(nil)}
	endedAt := RequestedAt(p.Handover)
	if step.Status.EndedAt != nil {
		endedAt = step.Status.EndedAt.Time
	}
	if step.Status.Phase == v1alpha1.HandoverRelaxed && step.Status.StandIn.Name != "" {
		return p.linger(step, endedAt.Add(standInGrace))
	}
	if SpentEarlyStart(p.Handover) && kube.Active(p.Pod) && !p.Node.Draining {
		step.Status.Reason = v1alpha1.ReasonDrainEnded // The next cordon gets an early start of its own.
		return step
	}
	switch forgetAt := p.forgetAt(endedAt); {
	case forgetAt.IsZero():
		return step
	case p.now.Before(forgetAt):
		return step.wakeAt(forgetAt)
	case len(p.Labelled) > 0: // A budget over a pod whose owner is missing allows no disruption at all.
		return step
	}
	return step.do(ActionForget)
}

// linger keeps the stand-in of a hold that has ended, in case the drainer takes the original now.
func (p planner) linger(step Step, until time.Time) Step {
	if !kube.Active(p.Pod) && !p.standInAdopted() && p.worthAdopting() {
		step = p.dropStandIn(step).do(ActionAdopt)
		step.Discard = p.labelledExcept(p.StandIn)
		return step
	}
	if kube.Active(p.Pod) && kube.Active(p.StandIn) && p.StandIn.Spec.NodeName != "" && p.now.Before(until) {
		step.Discard = p.labelledExcept(p.StandIn)
		return step.wakeAt(until)
	}
	return p.dropStandIn(step)
}

// forgetAt is when the record may go, or zero while it still decides something: that this drain's
// hold has ended, or that this cordon has had its early start.
func (p planner) forgetAt(endedAt time.Time) time.Time {
	switch {
	case p.trigger() == v1alpha1.TriggerDescheduler && p.Handover.Status.Phase == v1alpha1.HandoverCompleted:
		return endedAt.Add(rest)
	case !kube.Active(p.Pod):
		return endedAt.Add(retention)
	case p.Node.Draining && (Relaxed(p.Handover) || SpentEarlyStart(p.Handover)):
		return time.Time{}
	case Relaxed(p.Handover): // With no leader, the hold ended before the Handover said so.
		return Earliest(endedAt, p.deadline).Add(p.Policy.Deadline)
	case p.backOffUntil(p.Handover).After(endedAt.Add(retention)):
		return p.backOffUntil(p.Handover)
	}
	return endedAt.Add(retention)
}

// SpentEarlyStart reports whether a Handover is an early start that has run its course. There is one for each cordon.
func SpentEarlyStart(handover *v1alpha1.Handover) bool {
	return handover != nil && !Underway(handover) && handover.Spec.Trigger == v1alpha1.TriggerEarlyStart &&
		(handover.Status.Reason == v1alpha1.ReasonUnclaimed || handover.Status.Reason == v1alpha1.ReasonStandInRefused)
}
