package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/watcher"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// evictAndAwait evicts one workload's pod once, and waits until its record shows something.
func (f *fleet) evictAndAwait(ctx context.Context, i int, shows func(watcher.Record) bool) (record watcher.Record, err error) {
	if answer := f.Evict(ctx, f.original(i), cluster.Eviction{}); !answer.Held() {
		return record, fmt.Errorf("the eviction was not held: %s", answer)
	}
	return f.await(ctx, i, shows)
}

func (f *fleet) await(ctx context.Context, i int, shows func(watcher.Record) bool) (record watcher.Record, err error) {
	err = until(ctx, 20*time.Millisecond, func() (bool, error) {
		record = f.workload(i).Record()
		return shows(record), nil
	})
	return record, err
}

func hasStandIn(record watcher.Record) bool { return len(record.Created) > 0 }

func originalLeft(record watcher.Record) bool { return !record.Originals[0].Terminating.IsZero() }

// reaction times single evictions on an idle cluster, in turns with the creation of a pod by hand.
func reaction(ctx context.Context) error {
	return withOperator(ctx, fastControllers, cluster.OperatorOptions{}, func(l *lab) error {
		f := &fleet{lab: l, size: 30, nodes: 1, startUp: func(int) time.Duration { return 300 * time.Millisecond }}
		if err := f.deploy(ctx, unsettled); err != nil {
			return err
		}
		defer f.watch.Stop()
		var bare, created, leaving series
		for i := range f.size {
			pod := &corev1.Pod{Namespace: f.namespace, GenerateName: "bare-", Spec: cluster.NewDeployment("", "").Spec.Template.Spec}
			start := time.Now()
			if err := f.Client.Create(ctx, pod); err != nil {
				return err
			}
			bare = append(bare, milliseconds(time.Since(start)))
			time.Sleep(200 * time.Millisecond)

			start = time.Now()
			record, err := f.evictAndAwait(ctx, i, originalLeft)
			if err != nil {
				return err
			}
			created = append(created, milliseconds(record.Created[0].Created.Sub(start)))
			leaving = append(leaving, milliseconds(record.Originals[0].Terminating.Sub(record.Created[0].Ready)))
			time.Sleep(200 * time.Millisecond)
		}
		table("Reaction times", "", "Milliseconds", "Over one write")
		row("One bare write: creating a pod", bare.String(), "1")
		row("Eviction sent to stand-in seen", created.String(), figure(created.median()/bare.median()))
		row("Stand-in Ready to original terminating", leaving.String(), figure(leaving.median()/bare.median()))
		return nil
	})
}

// failover ends the leader just before a stand-in is Ready, and times how long the original then stays.
func failover(ctx context.Context) error {
	const runs = 3
	return withOperator(ctx, fastControllers, cluster.OperatorOptions{Replicas: 2}, func(l *lab) error {
		f := &fleet{lab: l, size: 2 * runs, nodes: 1, startUp: func(int) time.Duration { return 200 * time.Millisecond }}
		if err := f.deploy(ctx, unsettled); err != nil {
			return err
		}
		defer f.watch.Stop()
		table("Losing the leader in mid-move", "The leader is", "Seconds until the original leaves")
		for way, end := range []func(*cluster.Replica){(*cluster.Replica).Stop, (*cluster.Replica).Kill} {
			var seconds series
			for i := way * runs; i < (way+1)*runs; i++ {
				leader, err := l.operator.Leader(ctx)
				if err != nil {
					return err
				}
				if _, err := f.evictAndAwait(ctx, i, hasStandIn); err != nil {
					return err
				}
				start := time.Now()
				end(leader)
				record, err := f.await(ctx, i, originalLeft)
				if err := errors.Join(err, l.operator.Start(ctx)); err != nil {
					return err
				}
				seconds = append(seconds, record.Originals[0].Terminating.Sub(start).Seconds())
			}
			row([]string{"stopped", "killed"}[way], seconds.String())
		}
		return nil
	})
}
