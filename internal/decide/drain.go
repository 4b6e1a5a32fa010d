package decide

import (
	"slices"
	"time"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Initiative is what Understudy does unasked for a pod on a draining node.
type Initiative struct {
	// Request starts the pod's move, if its Trigger is set.
	Request v1alpha1.Request
	// Evict is true if the node's deadline leaves no more time to wait.
	Evict bool
	// WakeAt is when to look again, or zero.
	WakeAt time.Time
}

// HoldsDrain reports whether a pod's Handover is holding a drainer's eviction.
func (f *Facts) HoldsDrain() bool {
	return Underway(f.Handover) && f.Handover.Spec.Trigger == v1alpha1.TriggerDrain && kube.StandInFor(f.Pod) == ""
}

// Anticipate decides what to do for a pod before its eviction comes.
func Anticipate(f *Facts, drain Drain, now time.Time) Initiative {
	if !f.Node.Draining || !f.drainable() {
		return Initiative{}
	}
	if until, pinned := f.PinnedUntil(now); pinned {
		return Initiative{WakeAt: until}
	}
	_, obstructed := f.Obstacle()
	movable := kube.Ready(f.Pod) && !obstructed
	if !f.Node.EndsAt.IsZero() {
		return f.beforeNodeEnds(movable, now)
	}
	if !movable || SpentEarlyStart(f.Handover) {
		return Initiative{}
	}
	// A budget that waits for the hold to be proven is opened only by a stand-in, and the webhook may be unable to start one.
	atOnce := f.Policy.EarlyStart || slices.ContainsFunc(f.Budgets, OwnBudget)
	switch at, expected := drain.startFor(f, now); {
	case atOnce || (expected && !now.Before(at)):
		return Initiative{Request: v1alpha1.Request{Trigger: v1alpha1.TriggerEarlyStart}}
	case expected:
		return Initiative{WakeAt: at}
	}
	return Initiative{}
}

// drainable is true for a protected pod that a drainer would evict.
func (f *Facts) drainable() bool {
	return f.evictedByDrainers() && f.Policy.Protects() && !f.Released && kube.StandInFor(f.Pod) == "" && !f.Config.OwnPod(f.Pod)
}

func (f *Facts) evictedByDrainers() bool {
	return kube.Active(f.Pod) && !kube.Static(f.Pod) && f.Workload.Ref.Kind != kube.KindDaemonSet
}

func (f *Facts) beforeNodeEnds(movable bool, now time.Time) Initiative {
	since := now
	started := (Underway(f.Handover) || Relaxed(f.Handover)) && Holds(f.Handover.Spec.Trigger)
	if started {
		since = RequestedAt(f.Handover)
	}
	initiative := Initiative{WakeAt: f.evictBy(since)}
	switch {
	case !now.Before(initiative.WakeAt) && !f.Node.repels(f.Pod.Spec.Tolerations):
		return Initiative{} // Its replacement could land here again, and be evicted again, for as long as the node lasts.
	case !now.Before(initiative.WakeAt):
		return Initiative{Evict: true, WakeAt: now.Add(time.Second)} // Again, should a budget refuse.
	case movable:
		initiative.Request = v1alpha1.Request{Trigger: v1alpha1.TriggerNodeDeadline, Reason: "the node ends at " + timestamp(f.Node.EndsAt)}
	case !started:
		initiative.WakeAt = Earliest(initiative.WakeAt, f.Node.EndsAt.Add(-f.Policy.MinSurgeTime+time.Millisecond))
	}
	return initiative
}
