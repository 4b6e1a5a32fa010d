package decide

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// pinMarks keep the autoscalers from choosing a pinned pod's node.
var pinMarks = []struct{ key, value string }{
	{kube.AnnotationSafeToEvict, "false"},
	{kube.AnnotationDoNotDisrupt, "true"},
}

// PinnedUntil returns when the pod's pin ends, and whether it is pinned now.
func (f *Facts) PinnedUntil(now time.Time) (until time.Time, pinned bool) {
	if !f.matchesPin() {
		return time.Time{}, false
	}
	until = Earliest(pinnedAt(f.Pod, now).Add(f.PinFor), f.lastMoment())
	exempt := f.Policy.Mode == v1alpha1.HostageVoluntaryOnly && f.Node.HasDeadline()
	return until, now.Before(until) && !exempt
}

func (f *Facts) pinned(now time.Time) bool {
	_, pinned := f.PinnedUntil(now)
	return pinned
}

// matchesPin leaves out a pod with no node, whose time would run out before it had started.
func (f *Facts) matchesPin() bool {
	return f.PinFor > 0 && !f.Released && kube.Active(f.Pod) && f.Pod.Spec.NodeName != "" &&
		kube.StandInFor(f.Pod) == "" && !f.Config.OwnPod(f.Pod)
}

// pinnedAt is when a pod's pin began, or now if that is not noted yet. A time well in the future counts
// as not noted, or whoever can edit the pod could outlast --max-pin.
func pinnedAt(pod *corev1.Pod, now time.Time) time.Time {
	const clockSkew = time.Minute
	noted, err := time.Parse(time.RFC3339, pod.Annotations[v1alpha1.AnnotationPinnedAt])
	if err != nil || noted.After(now.Add(clockSkew)) {
		return now
	}
	return noted
}

// PinAnnotations returns the annotations that the pod should have. A pin that has run out leaves its
// start behind while the pod still matches, or it would begin again.
func (f *Facts) PinAnnotations(now time.Time) map[string]string {
	annotations := WithoutPin(f.Pod)
	if !f.matchesPin() {
		return annotations
	}
	annotations[v1alpha1.AnnotationPinnedAt] = pinnedAt(f.Pod, now).UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
	if !f.pinned(now) {
		return annotations
	}
	var added []string
	for _, mark := range pinMarks {
		if _, usersOwn := annotations[mark.key]; !usersOwn {
			annotations[mark.key] = mark.value
			added = append(added, mark.key)
		}
	}
	if len(added) > 0 {
		annotations[v1alpha1.AnnotationPinMarks] = strings.Join(added, ",")
	}
	return annotations
}

// WithoutPin returns a pod's annotations less what a pin added. A mark that the user has since changed is the user's.
func WithoutPin(pod *corev1.Pod) map[string]string {
	annotations := kube.Annotations(pod)
	for _, mark := range pinMarks {
		if strings.Contains(annotations[v1alpha1.AnnotationPinMarks], mark.key) && annotations[mark.key] == mark.value {
			delete(annotations, mark.key)
		}
	}
	delete(annotations, v1alpha1.AnnotationPinMarks)
	delete(annotations, v1alpha1.AnnotationPinnedAt)
	return annotations
}
