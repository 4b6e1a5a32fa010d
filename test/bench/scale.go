package main

import (
	"context"
	"errors"
	"fmt"

	"understudy.sh/understudy/test/cluster"
)

// costedDrain is a drain, and what it took of the operator.
type costedDrain struct {
	outcome
	before, after effort
}

// thousand drains many nodes at once, and a few for comparison.
func (b *bench) thousand(ctx context.Context) error {
	return withOperator(ctx, fastControllers, cluster.OperatorOptions{Flags: []string{"--pprof-address=" + b.PprofAddress}}, func(l *lab) error {
		table("Many nodes drained at once", "Pods", "Nodes", "Drain, s", "Workloads down", "Calls timed out", "Pods per move",
			"Writes per move", "Evictions answered per move", "Operator's allocations per move, MiB", "Its CPU per move, ms")
		for _, size := range []int{100, 1000} {
			f := &fleet{lab: l, size: size, nodes: size / 50, startUp: spread}
			runs, err := f.drainAtCost(ctx, b.Runs)
			if err != nil {
				return err
			}
			spent := func(part func(effort) float64, scale float64) string {
				return collect(runs, func(d costedDrain) float64 { return (part(d.after) - part(d.before)) * scale }).String()
			}
			perMove := 1 / float64(size)
			row(fmt.Sprint(size), fmt.Sprint(f.nodes), collect(runs, costedDrain.drainSeconds).String(), collect(runs, costedDrain.outages).String(),
				spent(func(e effort) float64 { return e.unanswered }, 1),
				collect(runs, costedDrain.podsPerMove).String(), collect(runs, costedDrain.writesPerMove).String(),
				spent(func(e effort) float64 { return e.evictions }, perMove),
				spent(func(e effort) float64 { return e.allocated }, perMove/(1<<20)),
				spent(func(e effort) float64 { return e.cpuSeconds }, perMove*1000))
		}
		return nil
	})
}

func (f *fleet) drainAtCost(ctx context.Context, runs int) ([]costedDrain, error) {
	if err := f.deploy(ctx, unsettled); err != nil {
		return nil, err
	}
	defer f.watch.Stop()
	if err := f.awaitQuiet(ctx, &outcome{}); err != nil {
		return nil, err
	}
	drains := make([]costedDrain, runs)
	for i := range drains {
		before, beforeErr := f.effort(ctx)
		result, err := f.drain(ctx, unthrottled)
		after, afterErr := f.effort(ctx)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return nil, err
		}
		drains[i] = costedDrain{result, before, after}
		if err := f.begin(ctx, true); err != nil {
			return nil, err
		}
	}
	return drains, nil
}
