package main

import (
	"math"
	"slices"
	"time"

	"understudy.sh/understudy/test/watcher"
)

// outcome is what one drain did.
type outcome struct {
	started, drained time.Time
	records          []watcher.Record
	// floor is the least possible spare pod time for no outage: one start-up for each pod.
	floor time.Duration
	// writes is nil if they could not be counted.
	writes tally
}

func (o outcome) drainSeconds() float64 { return o.drained.Sub(o.started).Seconds() }

func (o outcome) perWorkload(value func(watcher.Record) float64) (mean float64) {
	for _, record := range o.records {
		mean += value(record) / float64(len(o.records))
	}
	return mean
}

func (o outcome) outages() (count float64) {
	for _, record := range o.records {
		if record.FewestReadyEndpoints == 0 {
			count++
		}
	}
	return count
}

func (o outcome) podsPerMove() float64 {
	return o.perWorkload(func(record watcher.Record) float64 { return float64(len(record.Created)) })
}

func (o outcome) writesPerMove() float64 {
	if o.writes == nil {
		return math.NaN()
	}
	return o.writes.total() / float64(len(o.records))
}

// readyToLeaving is the mean time from the first new pod being Ready to the original starting to terminate.
func (o outcome) readyToLeaving() float64 {
	if o.outages() > 0 {
		return math.NaN()
	}
	return o.perWorkload(func(record watcher.Record) float64 {
		return record.Originals[0].Terminating.Sub(record.Created[0].Ready).Seconds()
	})
}

// spareOverFloor is the time for which workloads had pods beyond their one, terminating ones aside, over the floor.
func (o outcome) spareOverFloor() float64 {
	return o.perWorkload(spareSeconds) * float64(len(o.records)) / o.floor.Seconds()
}

func spareSeconds(record watcher.Record) (seconds float64) {
	type change struct {
		at time.Time
		by int
	}
	var changes []change
	for _, pod := range slices.Concat(record.Originals, record.Created) {
		changes = append(changes, change{pod.Created, 1})
		if !pod.Terminating.IsZero() {
			changes = append(changes, change{pod.Terminating, -1})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	pods := 0
	for i, c := range changes[:len(changes)-1] {
		pods += c.by
		seconds += float64(max(0, pods-1)) * changes[i+1].at.Sub(c.at).Seconds()
	}
	return seconds
}
