package decide

import (
	"fmt"

	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Where an object does not get what it asks for.
const (
	ReasonSelectorIgnored     = "SelectorIgnored"
	ReasonMechanismUnreadable = "MechanismUnreadable"
	ReasonBudgetNeedsTarget   = "BudgetNeedsTargetRef"
	ReasonBelowMinimum        = "BelowMinimum"
	ReasonHoldCapped          = "HoldCapped"
	ReasonPinCapped           = "PinCapped"
)

func (r report) misconfigurations() (found []Finding) {
	add := func(reason, message string) { found = append(found, Finding{reason, message}) }
	if r.spec.TargetRef != nil && r.spec.Selector != nil { // An installation whose schema lacks the rule admits this.
		add(ReasonSelectorIgnored, "The spec has both targetRef and selector, and the selector is ignored; remove one")
	}
	value, annotated := r.Source.GetAnnotations()[v1alpha1.AnnotationEvictionHold]
	switch hold, readable := kube.Flag(r.Source, v1alpha1.AnnotationEvictionHold); {
	case annotated && !readable:
		const shown = 40
		add(ReasonMechanismUnreadable, fmt.Sprintf(`The annotation %s is %q, not "true" or "false", so the default (%s) applies`,
			v1alpha1.AnnotationEvictionHold, kube.Truncate(value, shown), r.policy.Mechanism))
	case annotated && !hold && r.spec.TargetRef == nil:
		add(ReasonBudgetNeedsTarget, fmt.Sprintf("The annotation %s asks for a budget, which needs a targetRef, so the webhook holds instead",
			v1alpha1.AnnotationEvictionHold))
	}
	for _, n := range []number{surgeReplicas(&r.spec.Settings), readinessDeadline(&r.spec.Settings), minSurgeTime(&r.spec.Settings)} {
		if n.tooLow() {
			add(ReasonBelowMinimum, fmt.Sprintf("%s is %d but must be at least %d, so the default (%d) applies", n.name, *n.given, n.minimum, n.standard))
		}
	}
	if asked := kube.Seconds(ptr.Deref(r.spec.ReadinessDeadlineSeconds, v1alpha1.DefaultReadinessDeadlineSeconds)); asked > r.config.MaxHold {
		add(ReasonHoldCapped, fmt.Sprintf("readinessDeadlineSeconds is %.0f, but the operator's --max-hold ends a hold after %s", asked.Seconds(), r.config.MaxHold))
	}
	if pin := r.spec.Pin; pin != nil && kube.Seconds(pin.MaxSeconds) > r.config.MaxPin {
		add(ReasonPinCapped, fmt.Sprintf("pin.maxSeconds is %d, but the operator's --max-pin ends a pin after %s", pin.MaxSeconds, r.config.MaxPin))
	}
	return found
}
