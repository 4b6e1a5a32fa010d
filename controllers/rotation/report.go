package rotation

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/rotation"
)

const (
	action     = "Rotate"
	maxMessage = 4096
)

// state is what a condition says.
type state struct {
	condition       string
	ok              bool
	reason, message string
}

// with adds the sentences that are not empty to the message.
func (s state) with(sentences ...string) state {
	for _, sentence := range sentences {
		if sentence != "" {
			s.message += ". " + sentence
		}
	}
	return s
}

func going(reason, format string, args ...any) state {
	return state{v1alpha1.ConditionRotating, true, reason, fmt.Sprintf(format, args...)}
}

func stopped(reason, format string, args ...any) state {
	return state{v1alpha1.ConditionRotating, false, reason, fmt.Sprintf(format, args...)}
}

func idle() state { return going("Idle", "No node has a time") }

func waiting(next rotation.Slot) state {
	return going("Waiting", "Node %s is next, at %s", next.Node, next.Time.UTC().Format(time.RFC3339))
}

func retiring(node string, left []remnant) state {
	if len(left) == 0 {
		return going("Retiring", "Node %s is being drained", node)
	}
	return going("Retiring", "Node %s is being drained: %s", node, describeRemnants(left))
}

func pause(pace rotation.Pace) string {
	if !pace.Paused() {
		return ""
	}
	return "The hours have ended, and evictions resume at " + pace.Resumes.UTC().Format(time.RFC3339)
}

func deleting(node string) state {
	return going("Retiring", "Node %s is drained, and its instance is being deleted", node)
}

func awaitingReplacement(last *v1alpha1.Retirement) state {
	return going("AwaitingReplacement", "Node %s is retired. The next waits until %d nodes are Ready and schedulable again", last.Node, last.Capacity)
}

func capacityMissing(last *v1alpha1.Retirement, capacity int32) state {
	return stopped("CapacityMissing", "Node %s was retired and its capacity has not come back: %d nodes are Ready and schedulable, and %d were. "+
		"Rotation goes on when it has. To go on with fewer nodes, set suspend to true and back to false", last.Node, capacity, last.Capacity)
}

func noOtherNode(node string) state {
	return stopped("NoOtherNode",
		"Node %s is due, but no other node could take its pods: each is not Ready, is not schedulable or has a taint that this one lacks", node)
}

func cannotRemove(node string, err error) state {
	return stopped("CannotRemove", "Node %s is next, and will not be drained while it cannot be removed: %v", node, err)
}

func removalFailed(node string, err error) state {
	return stopped("RemovalFailed", "Node %s is drained, and its removal is being retried: %v", node, err)
}

func suspended() state { return stopped("Suspended", "The rotation is suspended") }

func released(namespace string) state {
	return stopped("Released", "The off switch (%s) is on for namespace %s", v1alpha1.AnnotationRelease, namespace)
}

func invalidRule(err error) state {
	return stopped("InvalidRule", "No node is retired until this is corrected: %v", err)
}

func planned(plan rotation.Plan, unplanned []v1alpha1.UnplannedNode, invalid error) state {
	switch {
	case invalid != nil:
		return state{v1alpha1.ConditionPlanned, false, "InvalidRule", invalid.Error()}
	case len(unplanned) > 0:
		return state{v1alpha1.ConditionPlanned, false, "NodesDoNotFit", fmt.Sprintf("%d of %d nodes do not fit; status.unplanned lists them. Node %s: %s",
			len(plan.Misfits), len(plan.Misfits)+len(plan.Slots), unplanned[0].Node, unplanned[0].Message)}
	case len(plan.Slots) == 0:
		return state{v1alpha1.ConditionPlanned, true, "NoNodes", "No node that belongs to this rotation is waiting to be retired"}
	}
	return state{v1alpha1.ConditionPlanned, true, "AllNodesFit", "Every node has a time"}
}

// anyTime is said because the API server drops an allowedHours with no value, which its author may not have meant.
func anyTime(spec *v1alpha1.NodeRotationSpec) string {
	switch {
	case spec.AllowedHours != nil:
		return ""
	case len(spec.ForbiddenHours) > 0:
		return "No allowedHours are set, so nodes may be retired at any time outside forbiddenHours"
	}
	return "No allowedHours are set, so nodes may be retired at any time of day"
}

func describeRemnants(left []remnant) string {
	const shown = 3
	var lines []string
	for _, stays := range []bool{true, false} {
		for _, r := range left {
			if r.stays == stays && len(lines) < shown {
				lines = append(lines, fmt.Sprintf("pod %s/%s %s", r.pod.Namespace, r.pod.Name, strings.TrimSuffix(r.why, ".")))
			}
		}
	}
	if len(left) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(left)-shown))
	}
	return strings.Join(lines, "; ")
}

// report sets a condition, and warns of one that has newly turned false.
func (p *pass) report(s state) {
	condition := metav1.Condition{
		Type: s.condition, Status: metav1.ConditionTrue, Reason: s.reason, Message: kube.Truncate(s.message, maxMessage),
		ObservedGeneration: p.rotation.Generation, LastTransitionTime: metav1.NewTime(p.now),
	}
	if !s.ok {
		condition.Status = metav1.ConditionFalse
		if former := meta.FindStatusCondition(p.status.Conditions, s.condition); former == nil || former.Reason != s.reason {
			p.announce(news{Type: corev1.EventTypeWarning, Reason: s.reason, Action: action, Note: s.message})
		}
	}
	meta.SetStatusCondition(&p.status.Conditions, condition)
}

// news is an event for the NodeRotation, and for a node if it has one.
type news struct {
	events.Event
	node *corev1.Node
	// outcome is set at the end of a retirement.
	outcome string
}

func began(node *corev1.Node) news {
	note := fmt.Sprintf("Node %s is being retired", node.Name)
	return news{Type: corev1.EventTypeNormal, Reason: "Retiring", Action: action, Note: note, node: node}
}

func retired(record *v1alpha1.Retirement) news {
	if record.Stranded != "" {
		note := fmt.Sprintf("Node %s was retired at the end of drainTimeout with pods still on it: %s", record.Node, record.Stranded)
		return news{Type: corev1.EventTypeWarning, Reason: "DrainTimedOut", Action: action, Note: note, outcome: "timed_out"}
	}
	note := fmt.Sprintf("Node %s was retired", record.Node)
	return news{Type: corev1.EventTypeNormal, Reason: "Retired", Action: action, Note: note, outcome: "retired"}
}

func calledOff(node *corev1.Node, why string) news {
	note := fmt.Sprintf("The retirement of node %s is called off. %s", node.Name, why)
	return news{Type: corev1.EventTypeNormal, Reason: "CalledOff", Action: action, Note: note, node: node, outcome: "called_off"}
}

func (p *pass) announce(n news) { p.news = append(p.news, n) }

func (p *pass) publish() {
	for _, n := range p.news {
		p.Events.Publish(p.rotation, nil, n.Event)
		if n.node != nil {
			p.Events.Publish(n.node, p.rotation, n.Event)
		}
		if n.outcome != "" {
			metrics.Retirements.WithLabelValues(n.outcome).Inc()
		}
	}
}
