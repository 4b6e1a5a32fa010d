package rotation

import (
	"time"

	"understudy.sh/understudy/internal/hours"
)

// Pace is how a drain that has begun stands to the hours.
type Pace struct {
	// Timeout is when its drainTimeout ends.
	Timeout time.Time
	// Resumes is when the hours begin again, if it has to wait for that.
	Resumes time.Time
}

// Paused reports whether no pod may be evicted now, nor the node removed under one.
func (p Pace) Paused() bool { return !p.Resumes.IsZero() }

// Pace keeps a drain within the hours: outside them it pauses, and so does its timeout. That is unless the node's
// lifetime would end first, since the cloud would then take its pods outside the hours too, and with no grace.
func (r Rule) Pace(created, since, now time.Time) Pace {
	calendar := r.Hours.Between(since.Unix(), now.Add(r.Lifetime+queueHorizon).Unix())
	expires := created.Add(r.Lifetime)
	livesPast := func(at int64) bool {
		return at != hours.Never && (!expires.After(since) || at+seconds(shortestDrain) <= expires.Unix()) // An overdue node has no known end.
	}
	timeout := calendar.After(since.Unix(), seconds(r.DrainTimeout))
	if !livesPast(timeout) {
		return Pace{Timeout: since.Add(r.DrainTimeout)}
	}
	pace := Pace{Timeout: time.Unix(timeout, 0)}
	if next := calendar.Next(now.Unix()); !r.Hours.Allow(now) && livesPast(next) {
		pace.Resumes = time.Unix(next, 0)
	}
	return pace
}
