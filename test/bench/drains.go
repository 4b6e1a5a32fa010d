package main

import (
	"context"
	"time"

	"understudy.sh/understudy/test/cluster"
)

// fastControllers lifts the controller manager's and the scheduler's rate limits, where those are not what is measured.
var fastControllers = cluster.Options{QPS: 1000}

// startUps line up with neither kubectl's five-second retry nor its one-second poll.
var startUps = []time.Duration{3300 * time.Millisecond, 4100 * time.Millisecond, 6800 * time.Millisecond, 7450 * time.Millisecond, 9150 * time.Millisecond}

// spread gives a fleet start-up times of 4 to 6 seconds.
func spread(i int) time.Duration { return 4*time.Second + time.Duration(i*373%2000)*time.Millisecond }

func drainTable(title string, approaches []approach, outcomes [][]outcome) {
	table(title, "", "Drain, s", "Over unprotected", "Workloads down",
		"Ready to original leaving, s", "Spare pod time over the floor", "Pods per move", "Writes per move")
	for i, runs := range outcomes {
		if len(runs) == 0 {
			continue
		}
		seconds := collect(runs, outcome.drainSeconds)
		row(approaches[i].name, seconds.String(), figure(seconds.median()/collect(outcomes[0], outcome.drainSeconds).median()),
			collect(runs, outcome.outages).String(), collect(runs, outcome.readyToLeaving).String(), collect(runs, outcome.spareOverFloor).String(),
			collect(runs, outcome.podsPerMove).String(), collect(runs, outcome.writesPerMove).String())
	}
}

// one drains one pod under each approach at the same time, each on nodes of its own.
func (b *bench) one(ctx context.Context) error {
	approaches := b.approaches()
	outcomes := make([][]outcome, len(approaches))
	if err := b.sideBySide(ctx, func(ctx context.Context, l *lab) error {
		return each(len(approaches), func(a int) error {
			for _, startUp := range startUps {
				f := &fleet{lab: l, size: 1, nodes: 1, startUp: func(int) time.Duration { return startUp }}
				if err := f.deploy(ctx, approaches[a]); err != nil {
					return err
				}
				time.Sleep(time.Duration(a) * 300 * time.Millisecond) // Or their bursts of work would coincide.
				result, err := f.drain(ctx, kubectl)
				if f.watch.Stop(); err != nil {
					return err
				}
				outcomes[a] = append(outcomes[a], result)
			}
			return nil
		})
	}); err != nil {
		return err
	}
	drainTable("One pod, `kubectl drain`", approaches, outcomes)
	outcomes[2][0].writes.print(1)
	if b.Chart == "" {
		return nil
	}
	return drawChart(b.Chart, approaches, outcomes, len(startUps)/2)
}

// hundred takes the approaches in turn, since they would share the controller manager's rate limit.
func (b *bench) hundred(ctx context.Context) error {
	approaches := b.approaches()
	throttled, free := make([][]outcome, len(approaches)), make([][]outcome, len(approaches))
	if err := b.sideBySide(ctx, func(ctx context.Context, l *lab) (err error) {
		for a := 0; a < len(approaches) && err == nil; a++ {
			throttled[a], free[a], err = b.drainHundred(ctx, l, approaches[a])
		}
		return err
	}); err != nil {
		return err
	}
	drainTable("100 pods, `kubectl drain`", approaches, throttled)
	throttled[2][0].writes.print(100)
	drainTable("100 pods, a drainer with no rate limit", approaches, free)
	return nil
}

func (b *bench) drainHundred(ctx context.Context, l *lab, protection approach) (throttled, free []outcome, err error) {
	f := &fleet{lab: l, size: 100, nodes: 1, startUp: spread}
	if err := f.deploy(ctx, protection); err != nil {
		return nil, nil, err
	}
	defer f.watch.Stop()
	if protection.name == peerName { // Once only: a cool-down would make repeats take many minutes.
		result, err := f.drain(ctx, kubectl)
		return []outcome{result}, nil, err
	}
	for run := range 2 * b.Runs {
		with, into := kubectl, &throttled
		if run%2 == 1 {
			with, into = unthrottled, &free
		}
		result, err := f.drain(ctx, with)
		if err != nil {
			return nil, nil, err
		}
		*into = append(*into, result)
		if err := f.begin(ctx, protection.name != unprotected.name); err != nil {
			return nil, nil, err
		}
	}
	return throttled, free, nil
}
