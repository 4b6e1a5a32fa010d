package rotation

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	firstRecheck = 5 * time.Second
	lastRecheck  = time.Minute
)

// Subject is a node under one version of a NodeRotation.
type Subject struct {
	Rotation   types.UID
	Generation int64
	Node       types.UID
}

// Check is an answer to whether a node can be removed, which costs requests to the API server and the cloud.
type Check struct {
	Err error
	// Until is when to ask again.
	Until time.Time

	subject Subject
	pause   time.Duration
}

// Renewed asks only if the check is too old or about something else. A failure is asked about sooner at first,
// so that a passing one does not cost a node its time.
func (c Check) Renewed(subject Subject, now time.Time, ask func() error) Check {
	if c.subject == subject && now.Before(c.Until) {
		return c
	}
	next := Check{Err: ask(), subject: subject, pause: lastRecheck}
	if next.Err != nil {
		next.pause = firstRecheck
		if c.Err != nil && c.subject == subject {
			next.pause = min(2*c.pause, lastRecheck)
		}
	}
	next.Until = now.Add(next.pause)
	return next
}
