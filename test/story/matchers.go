package story

import (
	"fmt"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
)

// BeServing matches a Pod that is Ready and not terminating.
func BeServing() OmegaMatcher {
	return gcustom.MakeMatcher(func(p *Pod) (bool, error) { return !p.Gone && cluster.Serving(p.Pod), nil }, "be serving")
}

// HaveLeft matches a Pod that is terminating or gone.
func HaveLeft() OmegaMatcher {
	return gcustom.MakeMatcher(func(p *Pod) (bool, error) { return p.Gone || p.DeletionTimestamp != nil, nil }, "be terminating or gone")
}

// BeAdopted matches a Pod that belongs to a ReplicaSet, and is no longer marked as a stand-in.
func BeAdopted() OmegaMatcher {
	return gcustom.MakeMatcher(func(p *Pod) (bool, error) {
		return !p.Gone && p.ControllerKind() == "ReplicaSet" && !p.IsStandIn(), nil
	}, "belong to a ReplicaSet")
}

// BeOn matches a Pod on one of these nodes.
func BeOn(nodes ...string) OmegaMatcher { return HaveField("Node()", BeElementOf(nodes)) }

// HaveFinished matches a drain that has succeeded. One that has failed fails the spec, negated or not.
func HaveFinished() OmegaMatcher {
	return gcustom.MakeMatcher(func(d *drainer.Drain) (bool, error) {
		if !d.Ended() {
			return false, nil
		}
		if err := d.Wait(); err != nil {
			return false, StopTrying("the drain failed:\n" + d.Output()).Wrap(err)
		}
		return true, nil
	}).WithTemplate("Expected the drain of {{.Actual.Node}} {{.To}} have finished:\n{{.Actual.Output}}")
}

// BeHeld matches an Answer of 429 from Understudy's webhook.
func BeHeld() OmegaMatcher { return answer("be held", Answer.Held) }

// BeHeldFor matches an Answer of 429 from Understudy's webhook, with this cause.
func BeHeldFor(cause metav1.CauseType) OmegaMatcher {
	return answer(fmt.Sprint("be held for ", cause), func(a Answer) bool { return a.Held() && a.Cause() == cause })
}

// BeAllowed matches an Answer that lets the pod go.
func BeAllowed() OmegaMatcher {
	return answer("be allowed", func(a Answer) bool { return a.Err == nil })
}

func answer(expectation string, matches func(Answer) bool) OmegaMatcher {
	return gcustom.MakeMatcher(func(a Answer) (bool, error) { return matches(a), nil }).
		WithTemplate("Expected the eviction {{.To}} {{.Data}}. The answer: {{.Actual}}", expectation)
}

// HavePhase matches a Handover in this phase, and with this reason if one is given.
func HavePhase(phase v1alpha1.HandoverPhase, reason ...v1alpha1.HandoverReason) OmegaMatcher {
	return gcustom.MakeMatcher(func(h v1alpha1.Handover) (bool, error) {
		return h.Status.Phase == phase && (len(reason) == 0 || h.Status.Reason == reason[0]), nil
	}).WithTemplate(`Expected Handover "{{.Actual.Name}}" {{.To}} be {{.Data}}. `+
		`It is {{.Actual.Status.Phase}} [{{.Actual.Status.Reason}}]: {{.Actual.Status.Message}}`, fmt.Sprint(phase, " ", reason))
}

// HaveCondition matches any of Understudy's objects that has this condition, which must also satisfy any further matchers.
func HaveCondition(conditionType string, status metav1.ConditionStatus, more ...OmegaMatcher) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", conditionType), HaveField("Status", status), And(more...))))
}

// HaveEvent matches events that include one with this reason, which must also satisfy any further matchers.
func HaveEvent(reason string, more ...OmegaMatcher) OmegaMatcher {
	return gcustom.MakeMatcher(func(events []corev1.Event) (bool, error) {
		return ContainElement(And(HaveField("Reason", reason), And(more...))).Match(events)
	}).WithTemplate("Expected the events {{.To}} include a matching {{.Data}}:"+
		"{{range .Actual}}\n  {{.Type}} {{.Reason}} {{.InvolvedObject.Kind}}/{{.InvolvedObject.Name}}: {{.Message}}{{end}}", reason)
}

// Saying matches a condition, an event or a status whose message contains this text.
func Saying(text string) OmegaMatcher { return HaveField("Message", ContainSubstring(text)) }
