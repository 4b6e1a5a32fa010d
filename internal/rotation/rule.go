package rotation

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/hours"
)

// annotationEstafette is the time that estafette-gke-preemptible-killer chose for a node.
const annotationEstafette = "estafette.io/gke-preemptible-killer-state"

// RuleOf reads a NodeRotation's rule, or says what is wrong with it.
func RuleOf(spec *v1alpha1.NodeRotationSpec) (Rule, error) {
	allowed, err := hours.Parse(spec.AllowedHours, spec.ForbiddenHours, spec.TimeZone)
	rule := Rule{Lifetime: spec.Lifetime.Duration, Hours: allowed, MinInterval: spec.MinInterval.Duration, DrainTimeout: spec.DrainTimeout.Duration}
	if spec.MinAge != nil {
		rule.MinAge = &spec.MinAge.Duration
	}
	return rule, err
}

// Hash identifies the settings that bear on the nodes' times.
func Hash(spec *v1alpha1.NodeRotationSpec) string {
	settings := fmt.Appendf(nil, "%v %v %q %q %q %v %v",
		spec.Lifetime, spec.MinAge, spec.AllowedHours, spec.ForbiddenHours, spec.TimeZone, spec.MinInterval, spec.DrainTimeout)
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(settings))
}

// NodeOf reads a node for a rotation's plan. Its planned time counts only if it was chosen under the present rule.
func NodeOf(node *corev1.Node, rotation *v1alpha1.NodeRotation, hash string) Node {
	read := Node{Name: node.Name, Created: node.CreationTimestamp.Time}
	read.Suggested, _ = time.Parse(time.RFC3339, strings.TrimSpace(node.Annotations[annotationEstafette]))
	if marks := MarksOf(node); marks.Rotation == rotation.Name && rotation.Status.RuleHash == hash {
		read.Planned = marks.At
	}
	return read
}

// Status words a plan for a NodeRotation's status.
func (p Plan) Status(rule Rule) (planned []v1alpha1.PlannedRetirement, unplanned []v1alpha1.UnplannedNode) {
	for _, slot := range p.Slots[:min(len(p.Slots), v1alpha1.MaxListedNodes)] {
		planned = append(planned, v1alpha1.PlannedRetirement{Node: slot.Node, Time: metav1.NewTime(slot.Time), Expires: metav1.NewTime(slot.Expires)})
	}
	for _, misfit := range p.Misfits[:min(len(p.Misfits), v1alpha1.MaxListedNodes)] {
		message := fmt.Sprintf("every time that it could go is within minInterval (%s) of another retirement; "+
			"shorten minInterval, lower minAge or widen the hours", rule.MinInterval)
		if misfit.Reason == v1alpha1.UnplannedNoAllowedHours {
			message = "no allowed hour is left between its minimum age and the end of its lifetime; lower minAge or widen the hours"
		}
		unplanned = append(unplanned, v1alpha1.UnplannedNode{Node: misfit.Node, Expires: metav1.NewTime(misfit.Expires), Reason: misfit.Reason, Message: message})
	}
	return planned, unplanned
}
