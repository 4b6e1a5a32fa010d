package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

const (
	budgetPrefix = "understudy-"
	// retirement is how long every replica's cache gets to see that a budget is going, so that the webhook holds before the budget has gone.
	retirement = time.Second
	// arrival is how long a new budget waits for its Understudy and its workload. After a restore the cache may hear of the budget first.
	arrival = 10 * time.Second
)

// BudgetName is the name of an Understudy's budget.
func BudgetName(understudy string) string {
	return kube.FitName(budgetPrefix+understudy, validation.DNS1123SubdomainMaxLength)
}

// OwnBudget reports whether Understudy manages a budget. The label alone may be on a user's copy of one.
func OwnBudget(budget *policyv1.PodDisruptionBudget) bool {
	return budget.Labels[v1alpha1.LabelOwned] == "true" && strings.HasPrefix(budget.Name, budgetPrefix)
}

// BudgetOwner names the Understudy that one of our budgets is for, even if the reference to it has been removed.
func BudgetOwner(budget *policyv1.PodDisruptionBudget) string {
	if owner := kube.Controller(budget).Name; BudgetName(owner) == budget.Name {
		return owner
	}
	return strings.TrimPrefix(budget.Name, budgetPrefix)
}

// WorkloadSelector selects the pods of every revision of a ReplicaSet's workload.
func WorkloadSelector(replicaSet *appsv1.ReplicaSet) *metav1.LabelSelector {
	selector := replicaSet.Spec.Selector.DeepCopy()
	switch kube.Controller(replicaSet).Kind {
	case kube.KindDeployment:
		delete(selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey)
	case kube.KindRollout:
		delete(selector.MatchLabels, kube.LabelRolloutHash)
	}
	return selector
}

// Guard is what is known about one Understudy's budget.
type Guard struct {
	// Understudy is nil once it is gone.
	Understudy *v1alpha1.Understudy
	// Budget is nil while there is none.
	Budget *policyv1.PodDisruptionBudget
	// Selector is the target's, or nil if there is no target with a ReplicaSet.
	Selector *metav1.LabelSelector
	// Pods are the active pods that it selects. For a workload with none, it has the pod that the template would make.
	Pods []*Facts
	// HoldProven is true if the webhook is sure to hold evictions in the namespace, and HoldBroken if it is known not to.
	HoldProven, HoldBroken bool
}

// BudgetStep is what to do about a budget. The zero value is nothing.
type BudgetStep struct {
	// Write is the budget as it should be. It may be so already.
	Write  *policyv1.PodDisruptionBudget
	Delete bool
	// Why is the reason that the budget is going, if it is.
	Why Finding
	// WakeAt is when to look again, or zero.
	WakeAt time.Time
}

// Why a budget goes.
const (
	ReasonBudgetUnused   = "BudgetUnused"
	ReasonBudgetDoubled  = "BudgetDoubled"
	ReasonBudgetTooWide  = "BudgetTooWide"
	ReasonBudgetLifted   = "BudgetLifted"
	ReasonSwitchedToHold = "SwitchedToHold"
)

// NextForBudget decides whether an Understudy has a budget now. Wherever it has none, the webhook holds.
func NextForBudget(guard *Guard, now time.Time) BudgetStep {
	k := keeper{Guard: guard, now: now}
	for _, pod := range guard.Pods {
		if kube.StandInFor(pod.Pod) == "" {
			k.originals = append(k.originals, pod)
		}
	}
	for _, rule := range []func() (BudgetStep, bool){k.unused, k.doubled, k.shared, k.inTheWay, k.switched, k.notYet} {
		if step, ok := rule(); ok {
			return step
		}
	}
	return BudgetStep{Write: k.wanted()}
}

// keeper builds the step of one Guard at one moment.
type keeper struct {
	*Guard
	now time.Time
	// originals are the pods that are not stand-ins.
	originals []*Facts
}

func (k keeper) unused() (BudgetStep, bool) {
	if k.Understudy != nil && k.Selector != nil {
		return BudgetStep{}, false
	}
	if k.Budget != nil {
		if until := k.Budget.CreationTimestamp.Add(arrival); k.now.Before(until) {
			return BudgetStep{WakeAt: until}, true
		}
	}
	return k.remove(ReasonBudgetUnused, "there is no workload for it to protect"), true
}

// doubled cannot wait: while two budgets select a pod, every eviction of it fails with 500. Of two of ours, the one whose policy won stays.
func (k keeper) doubled() (BudgetStep, bool) {
	stays := k.Budget != nil && !slices.ContainsFunc(k.originals, k.anothers)
	for _, pod := range k.originals {
		for _, other := range pod.Budgets {
			if !OwnBudget(other) || (other.Name != BudgetName(k.Understudy.Name) && !stays) {
				return k.remove(ReasonBudgetDoubled, "PodDisruptionBudget %s also selects pod %s", other.Name, pod.Pod.Name), true
			}
		}
	}
	return BudgetStep{}, false
}

// shared keeps the budget off other workloads' pods, for which nothing would ever open it.
func (k keeper) shared() (BudgetStep, bool) {
	for _, pod := range k.originals {
		if _, targeted := matchUnderstudy(&k.Understudy.Spec, pod.Pod, pod.Workload); !targeted {
			return k.retire(ReasonBudgetTooWide, "its selector also matches pod %s of %s", pod.Pod.Name, pod.Workload), true
		}
	}
	return BudgetStep{}, false
}

// inTheWay lifts the budget while it alone would refuse a pod. If it guards no other, there is no gap to avoid.
func (k keeper) inTheWay() (BudgetStep, bool) {
	var refused []string
	for _, pod := range k.originals {
		if why := k.mayGo(pod); why != "" {
			refused = append(refused, fmt.Sprintf("pod %s may be evicted (%s)", pod.Pod.Name, why))
		}
	}
	switch len(refused) {
	case 0:
		return BudgetStep{}, false
	case len(k.originals):
		return k.remove(ReasonBudgetLifted, "%s", slices.Min(refused)), true
	}
	return k.retire(ReasonBudgetLifted, "%s", slices.Min(refused)), true
}

// mayGo returns why a pod may be evicted although the budget would refuse, or "".
func (k keeper) mayGo(pod *Facts) Allowance {
	if _, obstructed := pod.Obstacle(); obstructed {
		return AllowCannotMove
	}
	// With no webhook, no eviction is recorded and no hold ever ends. The early start's deadline has to serve.
	if k.HoldBroken && pod.Node.Draining && SpentEarlyStart(pod.Handover) {
		return AllowHoldEnded
	}
	allowed := Answer(pod, Eviction{}, k.now).Allowed
	if allowed == AllowBudgetMode || allowed == AllowNotReady || (allowed == AllowStandInAvailable && !k.staysShut()) {
		return ""
	}
	return allowed
}

// staysShut counts the pods itself, so that a status that has only yet to notice a Ready stand-in lifts nothing.
// With no budget it is true: putting one back in the middle of a finish would only delay that.
func (k keeper) staysShut() bool {
	if k.Budget == nil {
		return true
	}
	ready := map[types.UID]bool{}
	for _, facts := range k.Pods {
		for _, pod := range []*corev1.Pod{facts.Pod, facts.StandIn} { // A stand-in is read after the list, and may have turned Ready since.
			if kube.Ready(pod) {
				ready[pod.UID] = true
			}
		}
	}
	condition := meta.FindStatusCondition(k.Budget.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return len(ready) <= int(k.Budget.Status.DesiredHealthy) || (condition != nil && condition.Reason == policyv1.SyncFailedReason)
}

func (k keeper) switched() (BudgetStep, bool) {
	switch {
	case !slices.ContainsFunc(k.originals, k.leftToHold):
		return BudgetStep{}, false
	case k.Budget != nil && !k.HoldProven:
		return BudgetStep{Write: k.wanted()}, true
	}
	return k.retire(ReasonSwitchedToHold, "the webhook is proven to hold evictions in its place"), true
}

// notYet is for the moment when stand-ins are all that a workload has.
func (k keeper) notYet() (BudgetStep, bool) {
	return BudgetStep{}, len(k.originals) == 0
}

func (k keeper) anothers(pod *Facts) bool {
	return pod.Policy.Source == nil || pod.Policy.Source.GetUID() != k.Understudy.UID
}

func (k keeper) leftToHold(pod *Facts) bool {
	return k.anothers(pod) || pod.Policy.Mechanism != v1alpha1.MechanismBudget
}

func (k keeper) remove(reason, format string, args ...any) BudgetStep {
	if k.Budget == nil {
		return BudgetStep{}
	}
	return BudgetStep{Delete: true, Why: Finding{reason, fmt.Sprintf(format, args...)}}
}

// retire announces the budget's removal, and removes it once every replica has had time to see that.
func (k keeper) retire(reason, format string, args ...any) BudgetStep {
	step := k.remove(reason, format, args...)
	if k.Budget == nil {
		return step
	}
	value, announced := k.Budget.Annotations[v1alpha1.AnnotationRetiring]
	since, err := time.Parse(time.RFC3339, value)
	if err != nil || since.After(k.now) {
		since, step.Write = k.now, k.Budget.DeepCopy()
		if announced { // The clock starts only now, since the announcement may have been slow to land.
			value = since.UTC().Format(time.RFC3339Nano)
		}
		metav1.SetMetaDataAnnotation(&step.Write.ObjectMeta, v1alpha1.AnnotationRetiring, value)
	}
	if at := since.Add(retirement); k.now.Before(at) {
		step.Delete, step.WakeAt = false, at
	}
	return step
}

// wanted changes a budget in place, so that putting one right opens no gap. maxUnavailable: 0 is right at any scale.
func (k keeper) wanted() *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{Namespace: k.Understudy.Namespace, Name: BudgetName(k.Understudy.Name)}
	if k.Budget != nil {
		budget = k.Budget.DeepCopy()
	}
	metav1.SetMetaDataLabel(&budget.ObjectMeta, v1alpha1.LabelOwned, "true")
	delete(budget.Annotations, v1alpha1.AnnotationRetiring)
	budget.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "Understudy", Name: k.Understudy.Name, UID: k.Understudy.UID, Controller: new(true),
	}}
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		Selector:                   k.Selector.DeepCopy(),
		MaxUnavailable:             new(intstr.FromInt32(0)),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}
	return budget
}
