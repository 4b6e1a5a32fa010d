package hours

import (
	"math"
	"sort"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Next and Previous answer these when the calendar has no such second. They leave room for arithmetic.
const (
	Never   int64 = math.MaxInt64 / 2
	LongAgo int64 = -Never
)

// span includes its start and not its end.
type span struct{ start, end int64 }

// extend appends a span, and joins it to the last one if they touch.
func extend(spans []span, next span) []span {
	if next.start >= next.end {
		return spans
	}
	if last := len(spans) - 1; last >= 0 && spans[last].end == next.start {
		spans[last].end = next.end
		return spans
	}
	return append(spans, next)
}

// Calendar is the allowed seconds of a stretch of time. All its times are Unix seconds.
type Calendar struct {
	spans []span
	// elapsed is how many allowed seconds come before each span, and lastly how many there are in all.
	elapsed []int64
}

func newCalendar(spans []span) Calendar {
	elapsed := make([]int64, len(spans)+1)
	for i, s := range spans {
		elapsed[i+1] = elapsed[i] + s.end - s.start
	}
	return Calendar{spans: spans, elapsed: elapsed}
}

// Between lays the hours out from one second to another. A second is allowed if the zone's clocks show an allowed
// time at it: an hour that daylight saving skips does not occur, and one that it repeats occurs twice.
func (h Hours) Between(from, to int64) Calendar {
	var spans []span
	for from < to && len(h.daily) > 0 {
		offset := h.offset(from)
		midnight := from - ((from+offset)%secondsPerDay+secondsPerDay)%secondsPerDay
		end := min(midnight+secondsPerDay, to)
		if h.offset(end-1) != offset {
			end = from + int64(sort.Search(int(end-from), func(i int) bool { return h.offset(from+int64(i)) != offset }))
		}
		for _, s := range h.daily {
			spans = extend(spans, span{max(midnight+s.start, from), min(midnight+s.end, end)})
		}
		from = end
	}
	return newCalendar(spans)
}

func (h Hours) offset(at int64) int64 {
	_, offset := time.Unix(at, 0).In(h.zone).Zone()
	return int64(offset)
}

// Lasting returns the seconds at which something of the given length can begin, and end within the hours.
func (c Calendar) Lasting(seconds int64) Calendar {
	spans := make([]span, 0, len(c.spans))
	for _, s := range c.spans {
		spans = extend(spans, span{s.start, s.end - seconds + 1})
	}
	return newCalendar(spans)
}

// Next returns the first allowed second at or after a time, or Never.
func (c Calendar) Next(at int64) int64 {
	i := c.firstEndingAfter(at)
	if i == len(c.spans) {
		return Never
	}
	return max(at, c.spans[i].start)
}

// Previous returns the last allowed second at or before a time, or LongAgo.
func (c Calendar) Previous(at int64) int64 {
	switch i := c.firstEndingAfter(at); {
	case i < len(c.spans) && c.spans[i].start <= at:
		return at
	case i > 0:
		return c.spans[i-1].end - 1
	}
	return LongAgo
}

// End returns the first second after an allowed one that is not allowed.
func (c Calendar) End(at int64) int64 { return c.spans[c.firstEndingAfter(at)].end }

// Midpoint returns the second by which half of the allowed time between two others has passed.
func (c Calendar) Midpoint(from, to int64) int64 {
	return c.After(from, (c.elapsedAt(to)-c.elapsedAt(from))/2)
}

// After returns the allowed second by which so many others have passed since a time, or Never.
func (c Calendar) After(from, seconds int64) int64 {
	elapsed := c.elapsedAt(from) + seconds
	i := sort.Search(len(c.spans), func(i int) bool { return c.elapsed[i+1] > elapsed })
	if i == len(c.spans) {
		return Never
	}
	return c.spans[i].start + elapsed - c.elapsed[i]
}

func (c Calendar) elapsedAt(at int64) int64 {
	i := c.firstEndingAfter(at)
	if i == len(c.spans) {
		return c.elapsed[i]
	}
	return c.elapsed[i] + max(0, at-c.spans[i].start)
}

func (c Calendar) firstEndingAfter(at int64) int {
	return sort.Search(len(c.spans), func(i int) bool { return c.spans[i].end > at })
}

// Allow reports whether a moment is within the hours.
func (h Hours) Allow(at time.Time) bool {
	return h.Between(at.Unix(), at.Unix()+1).Next(at.Unix()) != Never
}
