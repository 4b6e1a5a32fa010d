// Package rotation decides when each short-lived node is retired.
package rotation

import (
	"cmp"
	"slices"
	"time"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/hours"
)

const (
	// shortestDrain is the least time that a plan sets aside for a drain, when drainTimeout does not fit.
	shortestDrain = time.Minute
	// slip is how much later than planned a node may go before it is given a new place instead.
	slip = time.Minute
	// queueHorizon is how far past one lifetime overdue nodes are given times.
	queueHorizon = 30 * 24 * time.Hour
)

// Rule is what a plan must obey.
type Rule struct {
	Lifetime time.Duration
	// MinAge is nil for the default.
	MinAge       *time.Duration
	Hours        hours.Hours
	MinInterval  time.Duration
	DrainTimeout time.Duration
}

// Node is a node to plan for.
type Node struct {
	Name    string
	Created time.Time
	// Planned is its time in the last plan, if any.
	Planned time.Time
	// Suggested is a time that another tool chose, if any. It is kept if it fits as it is.
	Suggested time.Time
}

// Slot is a node's place in a plan.
type Slot struct {
	Node    string
	Time    time.Time
	Expires time.Time
	// Drain is how much of the drain's timeout comes before the hours or the node's lifetime end.
	Drain time.Duration
}

// Misfit is a node with no place in a plan.
type Misfit struct {
	Node    string
	Expires time.Time
	Reason  v1alpha1.UnplannedReason
}

// Plan holds every node once: slots by time, and misfits by age.
type Plan struct {
	Slots   []Slot
	Misfits []Misfit
}

// Make plans the retirement of nodes. last is when the last retirement began, or zero.
//
// If every node that is not overdue can have a time, it gets one. Of such plans Make prefers, in this order,
// one in which each drain has its whole timeout, one in which no node's time moves, and one with late times.
// Overdue nodes then go as soon as the others leave room.
func Make(rule Rule, nodes []Node, last, now time.Time) Plan {
	p := newPlanner(rule, last, now)
	jobs := p.jobs(nodes)
	var overdue, viable []*job
	for _, j := range jobs {
		switch {
		case p.tight.hours.Next(j.earliest) <= p.tight.deadline(j), j.planned && p.canSlipTo(j, max(j.wish, j.earliest)):
			viable = append(viable, j)
		case p.now > p.tight.deadline(j):
			overdue = append(overdue, j)
		}
	}
	schedule := p.withOverdue(p.schedule(viable), overdue)

	plan := Plan{Slots: make([]Slot, len(schedule))}
	for i, s := range schedule {
		plan.Slots[i] = Slot{Node: s.name, Time: time.Unix(s.at, 0), Expires: time.Unix(s.expires, 0), Drain: p.drain(s)}
	}
	for _, j := range without(jobs, schedule) {
		reason := v1alpha1.UnplannedNoRoom
		if deadline := p.tight.deadline(j); p.now <= deadline && p.tight.hours.Next(max(j.ofAge, p.now)) > deadline {
			reason = v1alpha1.UnplannedNoAllowedHours
		}
		plan.Misfits = append(plan.Misfits, Misfit{Node: j.name, Expires: time.Unix(j.expires, 0), Reason: reason})
	}
	return plan
}

// job is a node in the planner's terms, with its times in Unix seconds.
type job struct {
	name string
	// rank is its position by age, oldest first.
	rank    int
	ofAge   int64
	expires int64
	// earliest also respects the present and the last retirement.
	earliest int64
	// wish is the time that it would like to keep, or hours.Never.
	wish int64
	// planned is whether the wish comes from the last plan.
	planned bool
}

// allowance is a length of time for each drain, with the seconds at which such a drain can begin.
type allowance struct {
	seconds int64
	hours   hours.Calendar
}

func (a allowance) deadline(j *job) int64 { return j.expires - a.seconds }

func (a allowance) admits(j *job, at int64) bool {
	return at <= a.deadline(j) && a.hours.Next(at) == at
}

type planner struct {
	rule     Rule
	now      int64
	interval int64
	// first is the first second at which any retirement may begin.
	first int64
	hours hours.Calendar
	// full gives each drain its timeout, and tight the least that is worth planning.
	full, tight allowance
}

func newPlanner(rule Rule, last, now time.Time) planner {
	p := planner{
		rule:     rule,
		now:      now.Unix(),
		interval: seconds(rule.MinInterval),
		hours:    rule.Hours.Between(now.Add(-rule.Lifetime).Unix(), now.Add(rule.Lifetime+queueHorizon).Unix()),
	}
	p.first = max(p.now, last.Unix()+p.interval)
	allow := func(d time.Duration) allowance {
		return allowance{seconds: seconds(d), hours: p.hours.Lasting(seconds(d))}
	}
	p.full, p.tight = allow(rule.DrainTimeout), allow(min(rule.DrainTimeout, shortestDrain))
	return p
}

func (p planner) drain(b booking) time.Duration {
	end := min(b.at+p.full.seconds, p.hours.End(b.at))
	if b.at < b.expires { // An overdue node has no known end.
		end = min(end, b.expires)
	}
	return time.Duration(end-b.at) * time.Second
}

// seconds rounds up, to at least one.
func seconds(d time.Duration) int64 { return max(1, int64((d+time.Second-1)/time.Second)) }

// jobs returns the nodes oldest first. Neither ofAge nor expires ever falls along that order, which pack relies on.
func (p planner) jobs(nodes []Node) []*job {
	lifetime := int64(p.rule.Lifetime / time.Second)
	all := make([]job, len(nodes))
	jobs := make([]*job, len(nodes))
	for i, node := range nodes {
		created := node.Created.Unix()
		j := job{name: node.Name, expires: created + lifetime, wish: hours.Never}
		if p.rule.MinAge != nil {
			j.ofAge = node.Created.Add(*p.rule.MinAge + time.Second - 1).Unix()
		} else {
			// Half of the lifetime alone would strand a node whose allowed hours all fall in its youth, and each of its replacements.
			j.ofAge = max(created, min(created+lifetime/2, p.hours.Midpoint(created, j.expires)))
		}
		j.earliest = max(j.ofAge, p.first)
		if !node.Planned.IsZero() {
			j.wish, j.planned = node.Planned.Unix(), true
		} else if !node.Suggested.IsZero() {
			j.wish = node.Suggested.Unix()
		}
		all[i], jobs[i] = j, &all[i]
	}
	slices.SortFunc(jobs, func(a, b *job) int {
		if a.expires != b.expires {
			return cmp.Compare(a.expires, b.expires)
		}
		return cmp.Compare(a.name, b.name)
	})
	for rank, j := range jobs {
		j.rank = rank
	}
	return jobs
}
