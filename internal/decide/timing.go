package decide

import (
	"time"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Deadline is when a Handover's hold ends. It follows from the Handover's spec, so it needs no leader and survives restarts.
func (f *Facts) Deadline(handover *v1alpha1.Handover) time.Time {
	since := RequestedAt(handover)
	deadline := since.Add(f.Policy.Deadline)
	switch {
	case !Holds(handover.Spec.Trigger):
		return deadline
	case !f.Node.EndsAt.IsZero():
		return Earliest(deadline, f.evictBy(since))
	case f.cutShortBySpot(handover):
		return Earliest(deadline, since.Add(SpotNotice-kube.GracePeriod(f.Pod)))
	}
	return deadline
}

// reportedDeadline is the one in a Handover's status, if that is current. It serves where the original's facts are not at hand.
func reportedDeadline(handover *v1alpha1.Handover) (deadline time.Time, reported bool) {
	if status := handover.Status; status.Deadline != nil && status.ObservedGeneration == handover.Generation {
		return status.Deadline.Time, true
	}
	return time.Time{}, false
}

func (f *Facts) cutShortBySpot(handover *v1alpha1.Handover) bool {
	return f.Node.UnwatchedSpot && f.Node.EndsAt.IsZero() && handover.Spec.Trigger == v1alpha1.TriggerDrain
}

// evictBy is when a pod must leave a node with a deadline, given when its move started or would start.
func (f *Facts) evictBy(since time.Time) time.Time {
	if f.Node.EndsAt.Sub(since) < f.Policy.MinSurgeTime {
		return since
	}
	return f.lastMoment()
}

// lastMoment is the latest eviction that leaves a pod its grace period before its node ends, or zero.
func (f *Facts) lastMoment() time.Time {
	if f.Node.EndsAt.IsZero() {
		return time.Time{}
	}
	return f.Node.EndsAt.Add(-kube.GracePeriod(f.Pod))
}

// standInReadySince is when the stand-in became Ready. The pod's condition gives the second, rounded down,
// which would cut the wait short; the moment at which the controller first saw it gives the rest.
func (f *Facts) standInReadySince(now time.Time) (since time.Time, ready bool) {
	second, ready := kube.ReadySince(f.StandIn)
	if !ready {
		return time.Time{}, false
	}
	seen := now
	if noted := f.Handover.Status.StandIn.ReadySince; noted != nil && !noted.Time.Before(second) {
		seen = noted.Time
	}
	if seen.Before(second) { // The node's clock is ahead of ours.
		return second, true
	}
	return Earliest(seen, second.Add(time.Second)), true
}

// standInAvailableAt is when the stand-in will have been Ready for long enough, if it is Ready.
func (f *Facts) standInAvailableAt(now time.Time) (at time.Time, ready bool) {
	since, ready := f.standInReadySince(now)
	wait := f.Workload.minReady() + f.Policy.Settle
	if wait == 0 {
		return now, ready
	}
	return since.Add(wait), ready
}

// StandInAvailable reports whether the pod has a stand-in that can take its place now.
func (f *Facts) StandInAvailable(now time.Time) bool {
	if !Underway(f.Handover) {
		return false
	}
	at, ready := f.standInAvailableAt(now)
	return ready && !now.Before(at)
}
