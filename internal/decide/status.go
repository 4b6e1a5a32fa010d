package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// The reasons of conditions that are true.
const (
	ReasonHold      = "Hold"
	ReasonBudget    = "Budget"
	ReasonPinsOnly  = "PinsOnly"
	ReasonSupported = "Supported"
	ReasonClear     = "NothingInTheWay"
)

// Why an object protects no workload.
const (
	ReasonNothingSelected = "NothingSelected"
	ReasonTargetNotFound  = "TargetNotFound"
	ReasonNoWorkloads     = "NoWorkloads"
	ReasonOutranked       = "Outranked"
)

// ProtectionStatus works out the status of a tally's Source. If nothing has changed, it equals the former one.
func ProtectionStatus(tally *Tally, former v1alpha1.ProtectionStatus, config Config, now time.Time) v1alpha1.ProtectionStatus {
	r := report{Tally: tally, policy: PolicyOf(tally.Source, config), config: config}
	switch typed := tally.Source.(type) {
	case *v1alpha1.Understudy:
		r.spec = typed.Spec
	case *v1alpha1.ClusterUnderstudy:
		r.spec = v1alpha1.UnderstudySpec{Selector: cmp.Or(typed.Spec.Selector, &v1alpha1.LabelSelector{}), Settings: typed.Spec.Settings}
	}
	status := v1alpha1.ProtectionStatus{
		Phase:              r.phase(),
		Mode:               string(r.policy.Mode),
		Mechanism:          r.mechanism(),
		Workloads:          tally.Workloads,
		BlockedSince:       statusTime(tally.Activity.BlockedSince, nil),
		LastSurgeTime:      statusTime(tally.Activity.LastSurge, former.LastSurgeTime),
		LastReleaseTime:    statusTime(tally.Activity.LastRelease, former.LastReleaseTime),
		ObservedGeneration: tally.Source.GetGeneration(),
	}
	set := func(conditionType string, check func() (Finding, bool)) {
		finding, holds := check()
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: finding.Reason, Message: asSentence(finding.Message),
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: *statusTime(now, nil),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		if before := meta.FindStatusCondition(former.Conditions, conditionType); before != nil && before.Status == condition.Status {
			condition.LastTransitionTime = before.LastTransitionTime
		}
		status.Conditions = append(status.Conditions, condition)
	}
	// kubectl's Warning column shows the first that is false.
	set(v1alpha1.ConditionProtected, r.protected)
	set(v1alpha1.ConditionTargetSupported, r.supported)
	set(v1alpha1.ConditionUnobstructed, r.unobstructed)
	return status
}

type report struct {
	*Tally
	// spec is, for a ClusterUnderstudy, that of an Understudy like it.
	spec   v1alpha1.UnderstudySpec
	policy Policy
	config Config
}

func (r report) movable() int32 { return r.Workloads - r.Obstacles.total }

func (r report) phase() v1alpha1.Phase {
	if _, unmovable := r.unmovable(); unmovable {
		return cmp.Or(r.Activity.Phase, v1alpha1.PhaseUnsupported)
	}
	return cmp.Or(r.Activity.Phase, v1alpha1.PhaseIdle)
}

func (r report) mechanism() v1alpha1.Mechanism {
	switch {
	case r.BehindBudget > 0 && r.spec.TargetRef != nil:
		return v1alpha1.MechanismBudget
	case r.Protected > 0:
		return v1alpha1.MechanismHold
	}
	return r.policy.Mechanism
}

func (r report) protected() (Finding, bool) {
	switch {
	case r.Protected > 0:
		return r.protection(), true
	case r.policy.Mode == v1alpha1.HostageOff:
		return Finding{ReasonModeOff, fmt.Sprintf("%s. Another mode would protect %d of %s", modeOff.Message, r.movable(), countWorkloads(r.Workloads))}, false
	case r.Outage.Reason != "":
		return r.Outage, false
	case r.Gaps.total > 0:
		return r.Gaps.summary(), false
	case r.pinsOnly():
		return Finding{ReasonPinsOnly, "Evictions are held only for pods that match the pin"}, true
	case r.Workloads == 0 && r.Outranked.total > 0:
		return r.Outranked.summary(), false
	}
	why, _ := r.supported()
	return why, false
}

func (r report) protection() Finding {
	switch {
	case r.mechanism() == v1alpha1.MechanismBudget && r.policy.Mechanism == v1alpha1.MechanismHold:
		return Finding{ReasonBudget, "Understudy's PodDisruptionBudget refuses evictions until the webhook is proven to hold them"}
	case r.mechanism() == v1alpha1.MechanismBudget:
		return Finding{ReasonBudget, "Understudy's PodDisruptionBudget refuses evictions until a stand-in is Ready"}
	case r.policy.Mechanism == v1alpha1.MechanismBudget:
		return Finding{ReasonHold,
			"The webhook holds evictions in place of Understudy's budget, which is lifted, not yet made, or left out because the pods have one"}
	case r.spec.TargetRef != nil:
		return Finding{ReasonHold, "Evictions are held until a stand-in is available"}
	}
	exceptions := r.Gaps
	exceptions.merge(r.Obstacles)
	return Finding{ReasonHold, r.share("Evictions are held for", r.Protected, exceptions)}
}

// pinsOnly is true for an object that has a pin, and covers no pods of a kind that could move.
func (r report) pinsOnly() bool {
	if r.spec.Pin == nil || r.Workloads > r.WithoutReplicaSet {
		return false
	}
	return r.spec.TargetRef == nil || !MovableKind(r.spec.TargetRef.Kind)
}

// MovableKind reports whether the pods of a kind of workload can be handed over.
func MovableKind(kind string) bool {
	return slices.Contains([]string{kube.KindDeployment, kube.KindReplicaSet, kube.KindRollout}, kind)
}

func (r report) supported() (Finding, bool) {
	target := r.spec.TargetRef
	why, unmovable := r.unmovable()
	switch {
	case unmovable:
		return why, false
	case r.Workloads > 0 && target != nil:
		return Finding{ReasonSupported, fmt.Sprintf("The pods of %s %s can be handed over", target.Kind, target.Name)}, true
	case r.Workloads > 0:
		return Finding{ReasonSupported, r.share("Pods can be handed over for", r.movable(), r.Obstacles)}, true
	case r.pinsOnly():
		return Finding{ReasonPinsOnly, "Pods of any kind can be pinned"}, true
	case r.Outranked.total > 0:
		return r.Outranked.summary(), false
	case target != nil:
		return Finding{ReasonTargetNotFound, fmt.Sprintf("%s %s does not exist in this namespace, or has no ReplicaSet yet", target.Kind, target.Name)}, false
	case r.spec.Selector == nil:
		return Finding{ReasonNothingSelected, "The spec has no targetRef, selector or pin; selector: {} is the whole namespace"}, false
	}
	return Finding{ReasonNoWorkloads, "It matches no pod of a Deployment, Rollout or ReplicaSet"}, false
}

// unmovable returns why none of the object's workloads can be handed over, if it has some and none can.
func (r report) unmovable() (Finding, bool) {
	if target := r.spec.TargetRef; target != nil && !MovableKind(target.Kind) {
		return Finding{ReasonNoReplicaSet, fmt.Sprintf(
			"Only a ReplicaSet's pods can have a stand-in; those of %s %s can only be pinned", target.Kind, target.Name)}, true
	}
	return r.Obstacles.summary(), r.Workloads > 0 && r.movable() == 0
}

func (r report) unobstructed() (Finding, bool) {
	var reason string
	var messages []string
	for _, finding := range slices.Concat([]Finding{r.Stuck.summary(), r.Warnings.summary()}, r.misconfigurations()) {
		if finding.Reason != "" {
			reason, messages = cmp.Or(reason, finding.Reason), append(messages, asSentence(finding.Message))
		}
	}
	if reason == "" {
		return Finding{ReasonClear, "Nothing is known to delay a move"}, true
	}
	return Finding{reason, strings.Join(messages, " ")}, false
}

func (r report) share(what string, count int32, exceptions Listing) string {
	if count == r.Workloads {
		return what + " " + countWorkloads(count)
	}
	return fmt.Sprintf("%s %d of %s. Not for %s", what, count, countWorkloads(r.Workloads), exceptions.summary().Message)
}

func countWorkloads(count int32) string {
	if count == 1 {
		return "1 workload"
	}
	return fmt.Sprintf("%d workloads", count)
}

// asSentence leaves alone a first word that is a field's name.
func asSentence(message string) string {
	if first, _, _ := strings.Cut(message, " "); first != "" && first == strings.ToLower(first) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	return strings.TrimRight(message, ".") + "."
}

// statusTime rounds as the API does, and never goes back before former: Handovers are kept only a short while.
func statusTime(at time.Time, former *metav1.Time) *metav1.Time {
	at = at.Truncate(time.Second)
	if at.IsZero() || (former != nil && !at.After(former.Time)) {
		return former
	}
	return &metav1.Time{Time: at}
}
