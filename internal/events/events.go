// Package events publishes events, and has a constructor for each that a move or a drain causes.
package events

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Event is one thing that happened.
type Event struct {
	Type, Reason, Action, Note string
}

// Recorder publishes events in the background.
type Recorder struct {
	recorder events.EventRecorder
}

// NewRecorder returns the manager's Recorder.
func NewRecorder(mgr ctrl.Manager) Recorder {
	return Recorder{mgr.GetEventRecorder("understudy")}
}

// Publish attaches an event to an object. related may be nil.
func (r Recorder) Publish(regarding, related runtime.Object, event Event) {
	const maxNote = 1024 // The API server refuses a longer one.
	r.recorder.Eventf(regarding, related, event.Type, event.Reason, event.Action, "%s", kube.Truncate(event.Note, maxNote))
}

// StandInCreated is for the original.
func StandInCreated(handover *v1alpha1.Handover, standIn string) Event {
	note := fmt.Sprintf("Stand-in %s is starting (Handover %s, trigger %s)", standIn, handover.Name, handover.Spec.Trigger)
	if handover.Spec.Reason != "" {
		note += ": " + handover.Spec.Reason
	}
	return Event{corev1.EventTypeNormal, "StandInCreated", "Move", note}
}

// Blocked is for a Handover that waits for something that may need a person.
func Blocked(status v1alpha1.HandoverStatus) Event {
	return Event{corev1.EventTypeWarning, string(status.Reason), "Move", status.Message}
}

// Ended is for a Handover that was completed or called off.
func Ended(status v1alpha1.HandoverStatus) Event {
	return Event{corev1.EventTypeNormal, string(status.Phase), "Move", status.Message}
}

// HoldRelaxed is for a Handover whose hold has ended, its original, and what protected it.
func HoldRelaxed(podName string, status v1alpha1.HandoverStatus) Event {
	return Event{corev1.EventTypeWarning, "HoldRelaxed", "Release", fmt.Sprintf("The hold of pod %s has ended (%s). %s", podName, status.Reason, status.Message)}
}

// DrainHeld is for a node, since managed drainers show nobody a terminal.
func DrainHeld(node string, pods []string) Event {
	const shown = 5
	list := strings.Join(pods[:min(len(pods), shown)], ", ")
	if len(pods) > shown {
		list += fmt.Sprintf(" and %d more", len(pods)-shown)
	}
	return Event{corev1.EventTypeNormal, "DrainHeld", "Hold", fmt.Sprintf(
		"Understudy holds the eviction of %s. See: kubectl get handovers -A. To release the node: kubectl annotate node %s %s=true",
		list, node, v1alpha1.AnnotationRelease)}
}

// EvictedInTime is for a pod that Understudy itself evicted from a node with a deadline.
func EvictedInTime(node string, endsAt time.Time) Event {
	return Event{corev1.EventTypeWarning, "NodeDeadline", "Evict", fmt.Sprintf("Evicted because node %s ends at %s", node, endsAt.UTC().Format(time.RFC3339))}
}

// BudgetRemoved is for the Understudy whose budget it was.
func BudgetRemoved(budget, reason, why string) Event {
	return Event{corev1.EventTypeNormal, reason, "RemoveBudget", fmt.Sprintf("Removed PodDisruptionBudget %s: %s", budget, why)}
}
