package assess

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// Outcome is what a drain would do to a pod.
type Outcome string

// The outcomes.
const (
	// Outage is the eviction of a workload's last Ready pods.
	Outage Outcome = "Outage"
	// Blocked is an eviction that a disruption budget refuses.
	Blocked Outcome = "Blocked"
	// NoRoom is a drain that waits for a pod that no node can take.
	NoRoom Outcome = "NoRoom"
	// Pinned is an eviction that is held until the pod is done.
	Pinned Outcome = "Pinned"
	// Unmanaged is a pod with no controller, over which kubectl refuses to drain.
	Unmanaged Outcome = "Unmanaged"
	// Interrupted is a Job's pod, which loses its work.
	Interrupted Outcome = "Interrupted"
	// Moved is an eviction that is held until a stand-in is available.
	Moved Outcome = "Moved"
	// Evicted is an eviction that leaves the workload serving, or no worse off.
	Evicted Outcome = "Evicted"
	// Ignored is a pod that a drain leaves alone, or that has finished.
	Ignored Outcome = "Ignored"
)

// Outcomes lists them, worst first.
var Outcomes = []Outcome{Outage, Blocked, NoRoom, Pinned, Unmanaged, Interrupted, Moved, Evicted, Ignored}

// Stalls reports whether the drain would stop at such a pod, for good or for long.
func (o Outcome) Stalls() bool { return o == Blocked || o == NoRoom || o == Pinned || o == Unmanaged }

// Bad reports whether the drain would stall or cause an outage.
func (o Outcome) Bad() bool { return o == Outage || o.Stalls() }

// Fate is an outcome, with its cause.
type Fate struct {
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message"`
	// Until is when a pin or a hold ends.
	Until time.Time `json:"until,omitzero"`
	// Unprotected says why no stand-in would be started, where one would help.
	Unprotected string `json:"unprotected,omitempty"`
	// Budget is the disruption budget that is in the way.
	Budget string `json:"budget,omitempty"`
}

// fate takes the opinion of the first rule that has one, in the order in which a drain meets them.
func (s situation) fate() Fate {
	for _, rule := range []func() (Fate, bool){s.ignored, s.pinned, s.standIn, s.unmanaged, s.twoBudgets, s.held, s.budgetClosed, s.budgetStarved} {
		if fate, ok := rule(); ok {
			return fate
		}
	}
	return s.evicted()
}

func fated(outcome Outcome, format string, args ...any) Fate {
	return Fate{Outcome: outcome, Message: fmt.Sprintf(format, args...)}
}

func (s situation) ignored() (Fate, bool) {
	switch {
	case kube.Static(s.Pod):
		return fated(Ignored, "static pod"), true
	case s.Workload.Ref.Kind == kube.KindDaemonSet:
		return fated(Ignored, "DaemonSet pod"), true
	case s.Pod.DeletionTimestamp != nil:
		return fated(Ignored, "terminating already"), true
	}
	return fated(Ignored, "finished"), !kube.Active(s.Pod)
}

func (s situation) pinned() (Fate, bool) {
	until, pinned := s.PinnedUntil(s.now)
	fate := fated(Pinned, "held until it is done, for %s at most", duration.HumanDuration(until.Sub(s.now)))
	fate.Until = until
	return fate, pinned && s.Heard()
}

func (s situation) standIn() (Fate, bool) {
	return fated(Evicted, "a stand-in: its move finishes first, or starts another"), kube.StandInFor(s.Pod) != ""
}

func (s situation) unmanaged() (Fate, bool) {
	return fated(Unmanaged, "no controller: kubectl drain refuses, and with --force it is gone for good"), s.Workload.Ref.Kind == ""
}

// budgets leaves out Understudy's own while the operator is there to lift it. No budget is asked about a Pending pod.
func (s situation) budgets() []*policyv1.PodDisruptionBudget {
	if s.Pod.Status.Phase == corev1.PodPending {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Budgets), func(budget *policyv1.PodDisruptionBudget) bool { return decide.OwnBudget(budget) && s.Operator.Up() })
}

func (s situation) twoBudgets() (Fate, bool) {
	budgets := s.budgets()
	if len(budgets) < 2 {
		return Fate{}, false
	}
	names := make([]string, len(budgets))
	for i, budget := range budgets {
		names[i] = budget.Name
	}
	slices.Sort(names)
	fate := fated(Blocked, "budgets %s and %s both select it, so every eviction fails", names[0], names[1])
	fate.Budget = names[0]
	return fate, true
}

// verdict is the webhook's answer, once the drainer has cordoned the node.
func (s situation) verdict() decide.Verdict {
	cordoned := *s.Facts.Facts
	if !cordoned.Node.Draining {
		cordoned.Node.Draining, cordoned.Node.ManualCordon = true, true
	}
	return decide.Answer(&cordoned, decide.Eviction{}, s.now)
}

func (s situation) held() (Fate, bool) {
	verdict := s.verdict()
	waits := verdict.Held() && s.Heard()
	if !waits && (!s.Operator.Up() || (verdict.Allowed != decide.AllowBudgetMode && verdict.Allowed != decide.AllowStandInAvailable)) {
		return Fate{}, false
	}
	until := s.Deadline(cmp.Or(verdict.Record, s.Handover))
	if budgets := s.budgets(); len(budgets) == 1 && short(budgets[0]) {
		fate := blockedBy(budgets[0], ", even with a stand-in")
		if i := slices.IndexFunc(s.warnings, func(w decide.Finding) bool { return w.Reason == decide.ReasonBudgetUnmeetable }); i >= 0 {
			fate.Message = s.warnings[i].Message
		}
		return fate, true
	}
	fate := fated(Moved, "held until its stand-in is available")
	if s.noStandIn != "" && (!kube.Active(s.StandIn) || s.StandIn.Spec.NodeName == "") {
		fate = fated(NoRoom, "held for %s, then evicted: no node fits a stand-in (%s)", duration.HumanDuration(until.Sub(s.now)), s.noStandIn)
	}
	fate.Until = until
	return fate, true
}

// short is true if one more healthy pod would not open a budget: for good, or only while some of its pods are unready.
func short(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Status.CurrentHealthy < budget.Status.DesiredHealthy
}

func blockedBy(budget *policyv1.PodDisruptionBudget, more string) Fate {
	fate := fated(Blocked, "budget %s allows no disruption%s (%d healthy, %d wanted)",
		budget.Name, more, budget.Status.CurrentHealthy, budget.Status.DesiredHealthy)
	fate.Budget = budget.Name
	return fate
}

func (s situation) budgetClosed() (Fate, bool) {
	budgets := s.budgets()
	if len(budgets) == 0 || budgets[0].Status.DisruptionsAllowed > 0 {
		return Fate{}, false
	}
	budget := budgets[0]
	if !kube.Ready(s.Pod) {
		healthy := budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
		return blockedBy(budget, ""), !healthy && ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") != policyv1.AlwaysAllow
	}
	if decide.OwnBudget(budget) {
		return fated(Blocked, "Understudy's budget %s stays closed until the operator is back, or its failsafe runs", budget.Name), true
	}
	fate := blockedBy(budget, "")
	if why, unprotected := s.gap(); unprotected && !short(budget) {
		fate.Unprotected = why.Reason
	}
	return fate, true
}

// budgetStarved is a budget that lets some of the node's pods go, and then waits for replacements that cannot start.
func (s situation) budgetStarved() (Fate, bool) {
	budgets := s.budgets()
	if len(budgets) == 0 || !kube.Ready(s.Pod) || s.budgetedHere <= int(budgets[0].Status.DisruptionsAllowed) {
		return Fate{}, false
	}
	fate := fated(NoRoom, "budget %s waits for a replacement, and no node fits one (%s)", budgets[0].Name, s.noReplacement)
	fate.Budget = budgets[0].Name
	return fate, s.noReplacement != ""
}

func (s situation) evicted() Fate {
	budgets := s.budgets()
	var fate Fate
	switch {
	case s.Workload.Ref.Kind == kube.KindJob:
		return fated(Interrupted, "its Job starts another pod, from the beginning")
	case !kube.Ready(s.Pod):
		return fated(Evicted, "not Ready, so it serves nothing")
	case s.readyElsewhere > 0:
		fate = fated(Evicted, "leaves %d of %d Ready pods", s.readyElsewhere, s.readyElsewhere+s.readyHere)
	case len(budgets) == 1 && int(budgets[0].Status.DisruptionsAllowed) < s.readyHere:
		fate = fated(Evicted, "budget %s lets %d go at a time", budgets[0].Name, budgets[0].Status.DisruptionsAllowed)
	default:
		fate = s.outage()
	}
	if s.noReplacement != "" {
		fate.Message += "; no node fits a replacement (" + s.noReplacement + ")"
	}
	return fate
}

func (s situation) outage() Fate {
	why, unprotected := s.gap()
	if !unprotected {
		why = decide.Finding{Reason: decide.ReasonHoldEnded, Message: "no time is left to hold it"}
	}
	fate := fated(Outage, "the only Ready pod; %s", why.Message)
	if s.readyHere > 1 {
		fate = fated(Outage, "all %d Ready pods are on this node; %s", s.readyHere, why.Message)
	}
	fate.Unprotected = why.Reason
	return fate
}
