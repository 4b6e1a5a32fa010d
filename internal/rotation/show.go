package rotation

import (
	"fmt"
	"slices"
	"time"
)

// drift is how far a time may slip, while the plan is held up, before it is worth a write.
const drift = 15 * time.Minute

// Due reports whether the next node's time has come.
func (p Plan) Due(now time.Time) bool { return len(p.Slots) > 0 && !p.Slots[0].Time.After(now) }

// Shown returns the plan as the nodes and the status are to show it. For as long as a node that is due has to wait,
// the times behind it slip with the clock, and writing each on every pass would flood the API server.
func (p Plan) Shown(nodes []Node, now time.Time) Plan {
	if !p.Due(now) {
		return p
	}
	shown := make(map[string]time.Time, len(nodes))
	for _, node := range nodes {
		shown[node.Name] = node.Planned
	}
	p.Slots = slices.Clone(p.Slots)
	for i, slot := range p.Slots {
		if at := shown[slot.Node]; at.Before(slot.Time) && slot.Time.Sub(at) < drift {
			p.Slots[i].Time = at
		}
	}
	slices.SortStableFunc(p.Slots, func(a, b Slot) int { return a.Time.Compare(b.Time) })
	return p
}

// ShortDrains words the drains that the plan has cut short, or returns "". It overlooks a tenth of the timeout,
// which a start that is a moment late would otherwise bring up.
func (p Plan) ShortDrains(rule Rule) string {
	count, shortest := 0, Slot{Drain: rule.DrainTimeout}
	for _, slot := range p.Slots {
		if slot.Drain < rule.DrainTimeout-rule.DrainTimeout/10 {
			count++
		}
		if slot.Drain < shortest.Drain {
			shortest = slot
		}
	}
	if count == 0 {
		return ""
	}
	if shortest.Drain > time.Minute {
		shortest.Drain = shortest.Drain.Truncate(time.Minute)
	}
	return fmt.Sprintf("%d of %d drains have less than drainTimeout (%s) before the hours or the node's lifetime end; the shortest is node %s's, with %s. "+
		"For more, shorten minInterval, lower minAge or widen the hours", count, len(p.Slots), rule.DrainTimeout, shortest.Node, shortest.Drain)
}
