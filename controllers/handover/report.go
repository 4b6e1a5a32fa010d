package handover

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/metrics"
)

// needsAttention are the reasons for waiting that get a warning event.
var needsAttention = []v1alpha1.HandoverReason{
	v1alpha1.ReasonUnschedulable, v1alpha1.ReasonCreateFailed, v1alpha1.ReasonFinishRefused, v1alpha1.ReasonStandInLost,
}

func (r *Reconciler) reportSurge(ctx context.Context, move *decide.Move, standIn *corev1.Pod) {
	class := metrics.ClassVoluntary
	if move.Node.HasDeadline() {
		class = metrics.ClassInvoluntary
	}
	metrics.Surges.WithLabelValues(class).Inc()
	r.Events.Publish(move.Pod, move.Handover, events.StandInCreated(move.Handover, standIn.Name))
	ctrl.LoggerFrom(ctx).Info("Created a stand-in", "original", move.Pod.Name, "standIn", standIn.Name, "trigger", move.Handover.Spec.Trigger)
}

// report tells of a status that has been written.
func (r *Reconciler) report(ctx context.Context, move *decide.Move, status v1alpha1.HandoverStatus) {
	handover := move.Handover
	if !decide.Underway(handover) {
		return
	}
	if !status.Phase.Ended() {
		if status.Reason != handover.Status.Reason && slices.Contains(needsAttention, status.Reason) {
			r.Events.Publish(handover, nil, events.Blocked(status))
		}
		return
	}
	ctrl.LoggerFrom(ctx).Info("Ended a move", "original", handover.Spec.PodName, "phase", status.Phase, "reason", status.Reason, "detail", status.Message)
	if status.Phase == v1alpha1.HandoverRelaxed {
		r.reportRelaxed(move, status)
		return
	}
	if status.Phase == v1alpha1.HandoverCompleted {
		metrics.HandoverDuration.Observe(r.Clock.Since(decide.RequestedAt(handover)).Seconds())
	}
	r.Events.Publish(handover, nil, events.Ended(status))
}

func (r *Reconciler) reportRelaxed(move *decide.Move, status v1alpha1.HandoverStatus) {
	metrics.HoldsRelaxed.WithLabelValues(string(status.Reason)).Inc()
	event := events.HoldRelaxed(move.Handover.Spec.PodName, status)
	r.Events.Publish(move.Handover, nil, event)
	if move.Pod != nil {
		r.Events.Publish(move.Pod, move.Handover, event)
	}
	if source := move.Policy.Source; source != nil {
		r.Events.Publish(source, move.Handover, event)
	}
}
