package decide

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
)

// maxPatience is how long a held pod waits for another's idle stand-in to be claimed, which covers the time between
// kubectl's first and last eviction on a full node. It is also how long a rollout has to use the quota that a stand-in gave up.
const maxPatience = 30 * time.Second

const (
	gaveWayToRollout = "The stand-in gave way: %s needs its quota for a pod of its own."
	gaveWayToHold    = "Waiting behind a move that holds an eviction."
)

// givesWay drops a stand-in that is in the way of something that matters more.
// A rollout that was short of quota long before the stand-in came is stuck for reasons of its own.
func (p planner) givesWay() (Step, bool) {
	available, since := p.StandInAvailable(p.now), p.quotaNeededSince()
	if !available && since.After(p.StandIn.CreationTimestamp.Add(-maxPatience/2)) {
		return p.replace(v1alpha1.ReasonGaveWay, gaveWayToRollout, p.Workload), true
	}
	aboutToFinish := available && optional(p.trigger()) && !FinishBlocked(p.Handover)
	return p.replace(v1alpha1.ReasonWaitingForTurn, gaveWayToHold), p.inTheWay() && !aboutToFinish
}

func (p planner) gaveWayUntil() time.Time {
	return p.waitingSince(v1alpha1.ReasonGaveWay).Add(maxPatience)
}

// inTheWay is true if nobody is waiting for this move, and one that holds an eviction has waited long enough for its turn or its quota.
func (p planner) inTheWay() bool {
	at := p.patienceEnds()
	return !at.IsZero() && !p.now.Before(at)
}

func (p planner) patienceEnds() (at time.Time) {
	if Holds(p.trigger()) {
		return at
	}
	queued := slices.DeleteFunc(slices.Clone(p.Siblings), func(sibling v1alpha1.Handover) bool {
		return sibling.Status.Phase != v1alpha1.HandoverPending || sibling.Status.Reason != v1alpha1.ReasonWaitingForTurn
	})
	for _, other := range slices.Concat(queued, p.Starved) {
		if Underway(&other) && Holds(other.Spec.Trigger) {
			at = Earliest(at, RequestedAt(&other).Add(min(maxPatience, p.Policy.Deadline/4)))
		}
	}
	return at
}

// quotaNeededSince is when a ReplicaSet of the workload last began to be refused pods by a quota, or zero if none is.
func (p planner) quotaNeededSince() (since time.Time) {
	for i := range p.ReplicaSets {
		for _, condition := range p.ReplicaSets[i].Status.Conditions {
			refused := condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue && namesQuota(condition.Message)
			if refused && condition.LastTransitionTime.After(since) {
				since = condition.LastTransitionTime.Time
			}
		}
	}
	return since
}
