package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Tally sums up the workloads of one Understudy or ClusterUnderstudy. Its size is bounded, and the order of adding does not matter.
type Tally struct {
	// Source is the object as it was when they were counted.
	Source client.Object
	// Outage is what keeps all of its evictions from being held by the webhook, or zero.
	Outage Finding

	// Workloads counts those that its settings apply to. The others count some of them.
	Workloads, Protected, BehindBudget, WithoutReplicaSet int32
	// Obstacles has the workloads that cannot move, and Gaps those that are unprotected for another reason.
	Obstacles, Gaps Listing
	// Stuck has the moves that wait for something, and Warnings what would get in the way of the next.
	Stuck, Warnings Listing
	// Outranked has the workloads that it matches, but another object covers.
	Outranked Listing

	Activity Activity
	// InFlux is true if a move of its one target is between two steps, so that a status written now would be out of date at once.
	InFlux bool
}

// InFluxUntil is when a step that usually takes milliseconds has lasted long enough to report, or zero if the Handover is in none.
func InFluxUntil(handover *v1alpha1.Handover) time.Time {
	const brief = 2 * time.Second
	switch status := &handover.Status; {
	case status.ObservedGeneration != handover.Generation:
		return RequestedAt(handover).Add(brief)
	case status.Phase == v1alpha1.HandoverFinishing && status.Since != nil:
		return status.Since.Add(brief)
	}
	return time.Time{}
}

// Add adds the tally of another namespace.
func (t *Tally) Add(other *Tally) {
	t.Outage = cmp.Or(t.Outage, other.Outage)
	t.Workloads += other.Workloads
	t.Protected += other.Protected
	t.BehindBudget += other.BehindBudget
	t.WithoutReplicaSet += other.WithoutReplicaSet
	t.Obstacles.merge(other.Obstacles)
	t.Gaps.merge(other.Gaps)
	t.Stuck.merge(other.Stuck)
	t.Warnings.merge(other.Warnings)
	t.Outranked.merge(other.Outranked)
	t.Activity.merge(other.Activity)
}

// Activity sums up Handovers.
type Activity struct {
	Phase                                v1alpha1.Phase
	BlockedSince, LastSurge, LastRelease time.Time
}

// phaseOrder has last the phase that most needs a look.
var phaseOrder = []v1alpha1.Phase{"", v1alpha1.PhaseReleasing, v1alpha1.PhaseSurging, v1alpha1.PhaseRelaxed}

// Add adds a Handover. present says whether its original is still there.
func (a *Activity) Add(handover *v1alpha1.Handover, present bool) {
	var own Activity
	status := &handover.Status
	if status.StandIn.CreatedAt != nil {
		own.LastSurge = status.StandIn.CreatedAt.Time
	}
	switch {
	case !Underway(handover):
		if status.Phase != v1alpha1.HandoverCalledOff && status.EndedAt != nil {
			own.LastRelease = status.EndedAt.Time
		}
		if present && Relaxed(handover) {
			own.Phase = v1alpha1.PhaseRelaxed
		}
	case status.Phase == v1alpha1.HandoverFinishing || (status.Phase == v1alpha1.HandoverAvailable && handover.Spec.Trigger != v1alpha1.TriggerEarlyStart):
		own.Phase = v1alpha1.PhaseReleasing
	default:
		own.Phase = v1alpha1.PhaseSurging
	}
	if Underway(handover) && Holds(handover.Spec.Trigger) {
		own.BlockedSince = RequestedAt(handover)
	}
	a.merge(own)
}

func (a *Activity) merge(other Activity) {
	if slices.Index(phaseOrder, other.Phase) > slices.Index(phaseOrder, a.Phase) {
		a.Phase = other.Phase
	}
	a.BlockedSince = Earliest(a.BlockedSince, other.BlockedSince)
	a.LastSurge, a.LastRelease = laterOf(a.LastSurge, other.LastSurge), laterOf(a.LastRelease, other.LastRelease)
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Listing keeps the first few of any number of findings about workloads, in a fixed order, and counts the rest.
type Listing struct {
	first []listed
	total int32
}

type listed struct {
	Finding
	workload string
}

// gravity has first the reasons that a full Listing should keep. Any other goes before these.
var gravity = []string{
	ReasonTwoBudgets, ReasonBudgetUnmeetable, ReasonAntiAffinity, ReasonUnwatchedSpot, ReasonBlocksAutoscalers, ReasonBudgetShared, ReasonHardSpread,
	ReasonNoReplicaSet,
}

// Add adds a finding about a workload.
func (l *Listing) Add(workload string, finding Finding) {
	const maxMessage = 1024
	finding.Message = strings.TrimRight(kube.Truncate(finding.Message, maxMessage), ".")
	l.merge(Listing{[]listed{{finding, workload}}, 1})
}

func (l *Listing) merge(other Listing) {
	if other.total == 0 {
		return
	}
	all := slices.Concat(l.first, other.first)
	slices.SortFunc(all, func(a, b listed) int {
		return cmp.Or(
			cmp.Compare(slices.Index(gravity, a.Reason), slices.Index(gravity, b.Reason)),
			cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message), cmp.Compare(a.workload, b.workload))
	})
	l.first, l.total = all[:min(len(all), mostNamed)], l.total+other.total
}

// summary has the first finding's reason, and a message that gives each text once. It is zero for an empty Listing.
func (l Listing) summary() Finding {
	if l.total == 0 {
		return Finding{}
	}
	var text strings.Builder
	for i, entry := range l.first {
		text.WriteString(entry.workload)
		if i+1 < len(l.first) && l.first[i+1].Finding == entry.Finding {
			text.WriteString(", ")
		} else {
			fmt.Fprintf(&text, ": %s. ", entry.Message)
		}
	}
	if more := int(l.total) - len(l.first); more > 0 {
		fmt.Fprintf(&text, "And %d more; see: kubectl understudy status.", more)
	}
	return Finding{l.first[0].Reason, strings.TrimSpace(text.String())}
}
