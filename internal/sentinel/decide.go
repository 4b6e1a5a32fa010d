package sentinel

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/notice"
)

// blindAfter is how long a source may fail before the node stops counting as watched.
const blindAfter = time.Minute

// reading is the last answer of a source. A failure leaves it as it is: silence cancels nothing.
type reading struct {
	notice.Notice
	// answered is when it was last given, or zero. since is when its notice was first seen.
	answered, since time.Time
	// inherited is what the node showed at start-up. It speaks for the source until that first answers.
	inherited signs
}

// deadline is zero for a notice that has none.
func (r reading) deadline() time.Time {
	if r.At.IsZero() && r.Within > 0 {
		return r.since.Add(r.Within)
	}
	return r.At
}

// signs are what the sentinel shows on its node.
type signs struct {
	// cloud is empty unless the node is being watched.
	cloud   string
	tainted bool
	// endsAt is the taint's value in Unix seconds, or 0 for none.
	endsAt int64
}

func isOurs(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintTerminating }

func signsOn(node *corev1.Node) signs {
	shown := signs{cloud: node.Annotations[v1alpha1.AnnotationSentinel]}
	if i := slices.IndexFunc(node.Spec.Taints, isOurs); i >= 0 {
		shown.tainted = true
		shown.endsAt, _ = strconv.ParseInt(node.Spec.Taints[i].Value, 10, 64)
	}
	return shown
}

// decide returns the signs that a node should show.
func decide(cloud string, readings []reading, lead time.Duration, now time.Time) signs {
	wanted := signs{cloud: cloud}
	taint := func(endsAt int64) {
		if wanted.tainted = true; wanted.endsAt == 0 || endsAt != 0 && endsAt < wanted.endsAt {
			wanted.endsAt = endsAt
		}
	}
	for _, r := range readings {
		if now.Sub(r.answered) > blindAfter {
			wanted.cloud = ""
		}
		switch {
		case r.inherited.tainted: // The taint from before a restart may be this source's.
			taint(r.inherited.endsAt)
		case r.Reason == "" || r.At.Sub(now) > lead: // A taint days ahead would keep pods off a good node for days.
		case r.deadline().IsZero():
			taint(0)
		default:
			taint(r.deadline().Unix())
		}
	}
	return wanted
}

// after returns a reading as it is after another answer. A notice with no time of its own keeps
// an inherited deadline, so that a restart does not grant its period again.
func (r reading) after(answer notice.Notice, now time.Time) reading {
	next := reading{Notice: answer, answered: now, since: r.since}
	if answer != r.Notice {
		next.since = now
	}
	if began := time.Unix(r.inherited.endsAt, 0).Add(-answer.Within); r.inherited.endsAt > 0 && began.Before(now) {
		next.since = began
	}
	return next
}
