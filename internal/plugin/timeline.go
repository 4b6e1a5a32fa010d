package plugin

import (
	"bytes"
	"time"

	"understudy.sh/understudy/internal/hours"
)

// The marks of a timeline. They are ASCII, so that it survives any terminal and any chat.
const (
	inService = '='
	retired   = 'R'
	toSpare   = '.'
	expires   = 'x'
	allowed   = '#'
)

const (
	mostColumns = 64
	// tickEvery leaves room for a label between two ticks.
	tickEvery = 12
	day       = 24 * time.Hour
)

// timeline maps times to columns.
type timeline struct {
	now, start time.Time
	step       time.Duration
	columns    int
}

// newTimeline takes the finest step that fits and has its ticks at round times, on the clocks of now's zone.
func newTimeline(now, last time.Time) timeline {
	steps := []time.Duration{5 * time.Second, 25 * time.Second, 150 * time.Second, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour}
	_, offset := now.Zone()
	local := time.Duration(offset) * time.Second
	line := timeline{now: now}
	for {
		if line.step *= 2; len(steps) > 0 {
			line.step, steps = steps[0], steps[1:]
		}
		line.start = now.Add(local).Truncate(min(line.step*tickEvery, day)).Add(-local)
		if line.columns = max(line.column(last), line.column(now)) + 1; line.columns <= mostColumns {
			return line
		}
	}
}

// column puts what is past in the present's.
func (t timeline) column(at time.Time) int {
	if at.Before(t.now) {
		at = t.now
	}
	return int(at.Sub(t.start) / t.step)
}

func (t timeline) at(column int) time.Time { return t.start.Add(time.Duration(column) * t.step) }

func (t timeline) blank() []byte { return bytes.Repeat([]byte{' '}, t.columns+tickEvery) }

func drawn(cells []byte) string { return string(bytes.TrimRight(cells, " ")) }

// moment names the date only where a weekday would not do.
func (t timeline) moment(at time.Time) string {
	if t.at(t.columns).Sub(t.start) > 6*day {
		return at.In(t.now.Location()).Format("Jan _2 15:04")
	}
	return at.In(t.now.Location()).Format("Mon 15:04")
}

func (t timeline) axis() string {
	cells := t.blank()
	for column := 0; column < t.columns; column += tickEvery {
		layout := "|Mon 15:04"
		if t.step*tickEvery >= day {
			layout = "|Jan 2"
		}
		copy(cells[column:], t.at(column).Format(layout))
	}
	return drawn(cells)
}

// life draws a node from now until it is retired, which is never for zero, and on to the end of its lifetime.
func (t timeline) life(retiredAt, expiresAt time.Time) string {
	cells, end, retirement := t.blank(), t.column(expiresAt), t.column(expiresAt)
	if !retiredAt.IsZero() {
		retirement = t.column(retiredAt)
	}
	for column := t.column(t.now); column < max(end, retirement); column++ {
		if cells[column] = inService; column > retirement {
			cells[column] = toSpare
		}
	}
	if cells[end] = expires; !retiredAt.IsZero() {
		cells[retirement] = retired
	}
	return drawn(cells)
}

// allowed marks the columns that have any allowed time in them.
func (t timeline) allowed(in hours.Hours) string {
	cells, calendar := t.blank(), in.Between(t.start.Unix(), t.at(t.columns).Unix())
	for column := range t.columns {
		if calendar.Next(t.at(column).Unix()) < t.at(column+1).Unix() {
			cells[column] = allowed
		}
	}
	return drawn(cells)
}
