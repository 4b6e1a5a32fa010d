package events

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
)

// StatusChanges is for an Understudy or ClusterUnderstudy: a warning for each new reason to be unprotected or obstructed,
// and a note when protection is back. An object that is well from the start gets none.
func StatusChanges(former, latest v1alpha1.ProtectionStatus) []Event {
	var changes []Event
	for _, watched := range []struct{ condition, lost, regained string }{
		{v1alpha1.ConditionProtected, "NotProtected", "Protected"},
		{v1alpha1.ConditionUnobstructed, "Obstructed", ""},
	} {
		before, after := meta.FindStatusCondition(former.Conditions, watched.condition), meta.FindStatusCondition(latest.Conditions, watched.condition)
		wasFalse := before != nil && before.Status == metav1.ConditionFalse
		switch {
		case after.Status == metav1.ConditionFalse && (!wasFalse || before.Reason != after.Reason):
			changes = append(changes, Event{corev1.EventTypeWarning, watched.lost, "Protect", after.Reason + ": " + after.Message})
		case after.Status == metav1.ConditionTrue && wasFalse && watched.regained != "":
			changes = append(changes, Event{corev1.EventTypeNormal, watched.regained, "Protect", after.Message})
		}
	}
	return changes
}
