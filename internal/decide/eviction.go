package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Eviction is one request to evict a pod. The zero value is an ordinary drainer's.
type Eviction struct {
	// User is who asks, and Reason why, if they say.
	User, Reason string
	// Descheduler is true if the request is the descheduler's.
	Descheduler bool
	// Finishing is true if the operator itself asks, to finish the pod's move.
	Finishing bool
	// CappedMoves is how many moves that count against --max-optional-handovers are under way.
	CappedMoves int
	// Siblings are the other Handovers of the pod's workload.
	Siblings []v1alpha1.Handover
	// ReplicaSets are that workload's, in budget mode.
	ReplicaSets []appsv1.ReplicaSet
}

// Allowance says why an eviction is allowed.
type Allowance string

// The reasons to allow an eviction.
const (
	AllowGone             Allowance = "Gone"
	AllowOwnPod           Allowance = "OwnPod"
	AllowReleased         Allowance = "Released"
	AllowStandIn          Allowance = "StandIn"
	AllowNotProtected     Allowance = "NotProtected"
	AllowModeOff          Allowance = "ModeOff"
	AllowNotReady         Allowance = "NotReady"
	AllowFinishing        Allowance = "Finishing"
	AllowCannotMove       Allowance = "CannotMove"
	AllowStandInAvailable Allowance = "StandInAvailable"
	AllowHoldEnded        Allowance = "HoldEnded"
	AllowNodeDeadline     Allowance = "NodeDeadline"
	AllowBudgetMode       Allowance = "BudgetMode"
)

// Verdict is the answer to an eviction. Exactly one of Allowed and Cause is set.
type Verdict struct {
	Allowed Allowance
	// Cause says why the eviction is held.
	Cause metav1.CauseType
	// Message is the text of the refusal, or a warning that goes with an allowance.
	Message string
	// Record is the Handover to create or patch before answering, if any.
	Record *v1alpha1.Handover
	// Imminent is true if the controller is about to finish the pod's move, so that the answer is worth putting off.
	Imminent bool
	// WouldHold is true if mode off allowed an eviction that another mode would have held.
	WouldHold bool
}

// Held reports whether the answer is 429.
func (v Verdict) Held() bool { return v.Cause != "" }

// Answer decides one eviction. The first rule with an opinion wins.
func Answer(f *Facts, eviction Eviction, now time.Time) Verdict {
	q := question{f, eviction, now}
	for _, rule := range []func() (Verdict, bool){
		q.exempt, q.standIn, q.pinnedPod, q.unprotected, q.servesNothing, q.cannotMove, q.replaced, q.backingOff, q.holdEnded, q.tooManyMoves,
	} {
		if verdict, ok := rule(); ok {
			return verdict
		}
	}
	return q.hold()
}

type question struct {
	*Facts
	eviction Eviction
	now      time.Time
}

func allowIf(condition bool, why Allowance) (Verdict, bool) {
	return Verdict{Allowed: why}, condition
}

func (q question) exempt() (Verdict, bool) {
	switch {
	case !kube.Active(q.Pod): // Refusing would hide the 404 that tells a drainer it is done.
		return Verdict{Allowed: AllowGone}, true
	case q.Config.OwnPod(q.Pod):
		return Verdict{Allowed: AllowOwnPod}, true
	}
	return allowIf(q.Released, AllowReleased)
}

// standIn holds a Ready stand-in until the controller has finished with it or replaced it, so that it and its original never go together.
// It keeps the descheduler from one that is starting too, or each of its passes could set the move back to the beginning.
func (q question) standIn() (Verdict, bool) {
	if kube.StandInFor(q.Pod) == "" {
		return Verdict{}, false
	}
	if (!kube.Ready(q.Pod) && !q.eviction.Descheduler) || !Underway(q.Handover) {
		return Verdict{Allowed: AllowStandIn}, true
	}
	deadline, reported := reportedDeadline(q.Handover)
	if !reported {
		deadline = RequestedAt(q.Handover).Add(q.Policy.Deadline)
	}
	if !q.now.Before(deadline) {
		return Verdict{Allowed: AllowStandIn}, true
	}
	waiting := fmt.Sprintf("this pod stands in for %s until that move is finished (Handover %s)", q.Handover.Spec.PodName, q.Handover.Name)
	return q.refuse(v1alpha1.CauseStandIn, waiting, deadline), true
}

func (q question) pinnedPod() (Verdict, bool) {
	until, pinned := q.PinnedUntil(q.now)
	if !pinned {
		return Verdict{}, false
	}
	return q.refuse(v1alpha1.CausePinned, fmt.Sprintf("this pod of %s is pinned until it finishes or stops matching the pin", q.Workload), until), true
}

func (q question) unprotected() (Verdict, bool) {
	if q.Policy.Source == nil || q.Policy.Protects() {
		return Verdict{Allowed: AllowNotProtected, WouldHold: q.WouldPin}, q.Policy.Source == nil
	}
	_, obstructed := q.Obstacle()
	return Verdict{Allowed: AllowModeOff, WouldHold: q.WouldPin || (kube.Ready(q.Pod) && !obstructed)}, true
}

func (q question) servesNothing() (Verdict, bool) {
	if q.eviction.Finishing {
		return Verdict{Allowed: AllowFinishing}, true
	}
	return allowIf(!kube.Ready(q.Pod), AllowNotReady)
}

func (q question) cannotMove() (Verdict, bool) {
	obstacle, obstructed := q.Obstacle()
	if !obstructed {
		return Verdict{}, false
	}
	// kubectl prints a warning with no word of the request that caused it.
	return Verdict{Allowed: AllowCannotMove, Message: fmt.Sprintf("Understudy cannot protect pod %s/%s: %s", q.Pod.Namespace, q.Pod.Name, obstacle.Message)}, true
}

func (q question) replaced() (Verdict, bool) {
	if !q.StandInAvailable(q.now) || !q.standInIsItsOwn() {
		return Verdict{}, false
	}
	return Verdict{Allowed: AllowStandInAvailable, Record: q.record(), Imminent: q.imminent()}, true
}

// standInIsItsOwn is true if the pod's stand-in is sure to make up for this pod, whenever the eviction lands.
// One on a draining node may be being replaced. And a ReplicaSet counts only heads: once it has adopted a stand-in, this pod's
// or a sibling's, it may keep that for whichever pod left first. The controller then finishes by itself, one move at a time.
func (q question) standInIsItsOwn() bool {
	return !q.StandInNode.Draining && !q.standInAdopted() &&
		!slices.ContainsFunc(q.eviction.Siblings, func(move v1alpha1.Handover) bool { return Underway(&move) && move.Status.StandIn.Name != "" })
}

func (q question) imminent() bool {
	return q.StandInAvailable(q.now) && !FinishBlocked(q.Handover)
}

// backingOff keeps the descheduler from a pod whose last move failed, since an optional move never costs an outage.
func (q question) backingOff() (Verdict, bool) {
	if !q.eviction.Descheduler || q.Handover == nil || Underway(q.Handover) {
		return Verdict{}, false
	}
	if !Relaxed(q.Handover) && !q.now.Before(q.backOffUntil(q.Handover)) {
		return Verdict{}, false
	}
	return Verdict{Cause: v1alpha1.CauseBackingOff, Message: fmt.Sprintf(
		"the last move of this pod of %s failed (Handover %s: %s), so it stays for now. %s",
		q.Workload, q.Handover.Name, q.Handover.Status.Reason, q.howToRelease())}, true
}

func (q question) holdEnded() (Verdict, bool) {
	if q.eviction.Descheduler {
		return Verdict{}, false
	}
	if q.Policy.Mode == v1alpha1.HostageVoluntaryOnly && q.Node.HasDeadline() {
		return Verdict{Allowed: AllowNodeDeadline}, true
	}
	if !Relaxed(q.Handover) && q.now.Before(q.Deadline(cmp.Or(q.record(), q.Handover))) {
		return Verdict{}, false
	}
	return Verdict{Allowed: AllowHoldEnded, Message: fmt.Sprintf(
		"Understudy's hold of pod %s/%s has ended with no stand-in available", q.Pod.Namespace, q.Pod.Name)}, true
}

func (q question) tooManyMoves() (Verdict, bool) {
	if Underway(q.Handover) || !Capped(q.trigger()) || q.eviction.CappedMoves < q.Config.MaxOptional {
		return Verdict{}, false
	}
	return Verdict{Cause: v1alpha1.CauseTooManyMoves, Message: fmt.Sprintf(
		"this pod of %s waits for its turn: at most %d pods move at a time with no drain behind them. %s",
		q.Workload, q.Config.MaxOptional, q.howToRelease())}, true
}

func (q question) hold() Verdict {
	record := q.record()
	handover := cmp.Or(record, q.Handover)
	if q.guardedByBudget() && !q.eviction.Descheduler { // A budget's refusal would not tell the descheduler that a move has started.
		return Verdict{Allowed: AllowBudgetMode, Record: record}
	}
	cause := v1alpha1.CauseHandoverInProgress
	if record != nil {
		cause = v1alpha1.CauseHandoverStarted
	}
	waiting := fmt.Sprintf("this pod of %s stays until its stand-in is available (Handover %s)", q.Workload, handover.Name)
	deadline := q.Deadline(handover)
	// These are the words that the descheduler looks for. Past the deadline the pod may have lost its mark already,
	// and the descheduler would wait for an end that it has missed.
	if _, background := q.Pod.Annotations[kube.AnnotationRequestEvictOnly]; background && q.eviction.Descheduler && q.now.Before(deadline) {
		waiting = "Eviction triggered evacuation: " + waiting
	}
	verdict := q.refuse(cause, waiting, deadline)
	verdict.Record, verdict.Imminent = record, q.imminent()
	return verdict
}

// guardedByBudget is true only while our budget really stands. Before it exists, while it is lifted for a sibling, or where
// the user has a budget of their own, the webhook holds instead, so that budget mode has no unprotected moment.
// So it does while the budget is open for another pod, or may be by the time that the API server consults it.
func (q question) guardedByBudget() bool {
	if q.Policy.Mechanism != v1alpha1.MechanismBudget || len(q.Budgets) != 1 {
		return false
	}
	budget := q.Budgets[0]
	_, retiring := budget.Annotations[v1alpha1.AnnotationRetiring]
	stands := OwnBudget(budget) && BudgetOwner(budget) == q.Policy.Source.GetName() && !retiring && budget.DeletionTimestamp == nil
	current := budget.Status.ObservedGeneration >= budget.Generation // Or the API server would tell the drainer to stay away for 10 s.
	earned := Underway(q.Handover) && kube.Ready(q.StandIn) && q.standInIsItsOwn()
	shut := budget.Status.DisruptionsAllowed == 0 && !slices.ContainsFunc(q.eviction.Siblings, q.mayOpenBudget) && !q.surplus()
	return stands && current && (shut || earned)
}

// mayOpenBudget is true from a move's start until the budget is sure to have noticed its end.
func (q question) mayOpenBudget(move v1alpha1.Handover) bool {
	const budgetLag = 10 * time.Second
	return Underway(&move) || (move.Status.EndedAt != nil && q.now.Before(move.Status.EndedAt.Add(budgetLag)))
}

// surplus is true if the workload has pods beyond its replicas, or is about to, as in a rollout. Those open the budget too.
func (q question) surplus() bool {
	var pods int32
	for i := range q.eviction.ReplicaSets {
		replicaSet := &q.eviction.ReplicaSets[i]
		pods += max(ptr.Deref(replicaSet.Spec.Replicas, 1), replicaSet.Status.Replicas)
	}
	return pods > q.Workload.Replicas
}

func (q question) trigger() v1alpha1.Trigger {
	switch {
	case q.eviction.Descheduler:
		return v1alpha1.TriggerDescheduler
	case q.Node.Draining:
		return v1alpha1.TriggerDrain
	}
	return v1alpha1.TriggerEviction
}

// record is the pod's Handover with this eviction in it, or nil if that would change nothing.
func (q question) record() *v1alpha1.Handover {
	const maxLength = 1024
	return q.Record(v1alpha1.Request{
		Trigger:     q.trigger(),
		RequestedBy: kube.Truncate(q.eviction.User, maxLength),
		Reason:      kube.Truncate(q.eviction.Reason, maxLength),
	}, q.now)
}

// refuse words a hold. The text stays the same from one try to the next, since some drainers copy it into a status.
func (q question) refuse(cause metav1.CauseType, waiting string, until time.Time) Verdict {
	return Verdict{Cause: cause, Message: fmt.Sprintf("%s. The hold ends by %s. %s", waiting, timestamp(until), q.howToRelease())}
}

func (q question) howToRelease() string {
	return fmt.Sprintf("To release it now: kubectl annotate pod -n %s %s %s=true", q.Pod.Namespace, q.Pod.Name, v1alpha1.AnnotationRelease)
}

// backOffUntil is how long a pod is left alone after an optional move of it has failed, or zero if none has.
func (f *Facts) backOffUntil(handover *v1alpha1.Handover) time.Time {
	status := handover.Status
	failed := status.Reason == v1alpha1.ReasonDeadlineExceeded || status.Reason == v1alpha1.ReasonStandInRefused
	if !failed || !optional(handover.Spec.Trigger) || status.EndedAt == nil {
		return time.Time{}
	}
	return status.EndedAt.Add(f.Policy.Deadline)
}
