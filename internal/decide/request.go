package decide

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/standin"
)

// urgency orders triggers. A request replaces one that is less urgent.
func urgency(trigger v1alpha1.Trigger) int {
	switch trigger {
	case v1alpha1.TriggerEarlyStart:
		return 0
	case v1alpha1.TriggerEviction:
		return 2
	case v1alpha1.TriggerDrain, v1alpha1.TriggerNodeDeadline:
		return 3
	default:
		return 1
	}
}

// Holds reports whether someone is waiting for the pod, so that a move that fails must let the pod go.
// Any other move that fails is called off.
func Holds(trigger v1alpha1.Trigger) bool {
	return urgency(trigger) >= urgency(v1alpha1.TriggerEviction)
}

// Capped reports whether a move counts against --max-optional-handovers: it does if no drain is behind it.
func Capped(trigger v1alpha1.Trigger) bool {
	return optional(trigger) || trigger == v1alpha1.TriggerEviction
}

func optional(trigger v1alpha1.Trigger) bool {
	return trigger == v1alpha1.TriggerManual || trigger == v1alpha1.TriggerDescheduler
}

// Underway reports whether a Handover exists and has not ended. A new request in its spec reopens one that had.
func Underway(handover *v1alpha1.Handover) bool {
	return handover != nil && (!handover.Status.Phase.Ended() || handover.Status.ObservedGeneration != handover.Generation)
}

// Relaxed reports whether a Handover has ended its pod's hold. The off switch does so only for as long as it is on.
func Relaxed(handover *v1alpha1.Handover) bool {
	return handover != nil && !Underway(handover) &&
		handover.Status.Phase == v1alpha1.HandoverRelaxed && handover.Status.Reason != v1alpha1.ReasonReleased
}

// RequestedAt is when a Handover's clock started.
func RequestedAt(handover *v1alpha1.Handover) time.Time {
	if handover.Spec.RequestedAt != nil {
		return handover.Spec.RequestedAt.Time
	}
	return handover.CreationTimestamp.Time
}

// Current picks, among the Handovers that name a pod, the one that speaks for it. There are several only when users make
// their own. A hold that has ended stays ended; next comes the most urgent move under way, and then the latest record.
func Current(handovers []v1alpha1.Handover, pod *corev1.Pod) *v1alpha1.Handover {
	var own []*v1alpha1.Handover
	for i := range handovers {
		if uid := handovers[i].Spec.PodUID; uid == pod.UID || (uid == "" && Underway(&handovers[i])) {
			own = append(own, &handovers[i])
		}
	}
	if len(own) == 0 {
		return nil
	}
	return slices.MinFunc(own, func(a, b *v1alpha1.Handover) int {
		if order := cmp.Or(trueFirst(Relaxed(a), Relaxed(b)), trueFirst(Underway(a), Underway(b))); order != 0 {
			return order
		}
		if Underway(a) {
			return byUrgency(a, b)
		}
		return cmp.Or(RequestedAt(b).Compare(RequestedAt(a)), cmp.Compare(a.Name, b.Name))
	})
}

// byUrgency is the order in which Handovers take turns.
func byUrgency(a, b *v1alpha1.Handover) int {
	return cmp.Or(
		cmp.Compare(urgency(b.Spec.Trigger), urgency(a.Spec.Trigger)),
		RequestedAt(a).Compare(RequestedAt(b)),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Record returns the pod's Handover with a request in it, to be created or patched.
// It returns nil if the Handover already answers to a request as urgent, which is why a repeat costs no write.
func (f *Facts) Record(request v1alpha1.Request, now time.Time) *v1alpha1.Handover {
	request.RequestedAt = new(metav1.NewMicroTime(now))
	request.ManualCordon = f.Node.ManualCordon && request.Trigger == v1alpha1.TriggerDrain
	if f.Handover == nil {
		return &v1alpha1.Handover{
			Namespace:       f.Pod.Namespace,
			Name:            standin.HandoverName(f.Pod),
			OwnerReferences: []metav1.OwnerReference{f.Workload.Owner()},
			Spec:            v1alpha1.HandoverSpec{PodName: f.Pod.Name, PodUID: f.Pod.UID, Request: request},
		}
	}
	earlier := f.Handover.Spec.Trigger
	if Relaxed(f.Handover) || (Underway(f.Handover) && urgency(request.Trigger) <= urgency(earlier)) {
		return nil
	}
	if Underway(f.Handover) && Holds(earlier) {
		request.RequestedAt.Time = RequestedAt(f.Handover) // The clock runs from the first held eviction.
	}
	claimed := f.Handover.DeepCopy()
	claimed.Spec.Request = request
	return claimed
}
