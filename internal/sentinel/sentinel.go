// Package sentinel shows a cloud's notices on the node that they are about.
package sentinel

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"understudy.sh/understudy/internal/notice"
)

const (
	// askEvery is how often each source is asked. The metadata services of AWS and Azure cannot be watched.
	askEvery = time.Second
	// Someone may remove the signs. Looking often only while it matters keeps 5,000 sentinels to 9 requests a second.
	recheckTainted = 10 * time.Second
	recheckIdle    = 10 * time.Minute
)

// Sentinel watches one node's cloud.
type Sentinel struct {
	Node    *Node
	Cloud   string
	Sources []notice.Source
	// Lead is how long before a scheduled event the node is tainted.
	Lead  time.Duration
	Clock clock.WithTicker
	Log   *slog.Logger
}

type answer struct {
	source int
	notice notice.Notice
}

// Run keeps the node's signs until the context ends. It then removes the annotation, and leaves any taint: the node may be shutting down.
func (s *Sentinel) Run(ctx context.Context) error {
	node, err := s.Node.Get(ctx)
	if err != nil {
		return err
	}
	shown, checked := signsOn(node), s.Clock.Now()
	answers, readings := make(chan answer), slices.Repeat([]reading{{inherited: shown}}, len(s.Sources))
	var asking sync.WaitGroup
	defer asking.Wait()
	for i := range s.Sources {
		asking.Go(func() { s.keepAsking(ctx, i, answers) })
	}
	tick := s.Clock.NewTicker(askEvery)
	defer tick.Stop()
	var retryAt time.Time
	wanted := shown
	for {
		select {
		case <-ctx.Done(): // The last write may have landed with no answer, so shown cannot be trusted.
			return s.Node.show(context.WithoutCancel(ctx), signs{tainted: wanted.tainted, endsAt: wanted.endsAt})
		case a := <-answers:
			readings[a.source] = readings[a.source].after(a.notice, s.Clock.Now())
		case <-tick.C():
		}
		now := s.Clock.Now()
		wanted = decide(s.Cloud, readings, s.Lead, now)
		if now.Before(retryAt) || wanted == shown && now.Sub(checked) < recheckEvery(shown) {
			continue
		}
		if err := s.Node.show(ctx, wanted); err != nil {
			s.Log.Error("Could not update the node", "error", err)
			retryAt = now.Add(askEvery)
			continue
		}
		if wanted != shown {
			s.Log.Info("Updated the node", "watched", wanted.cloud != "", "tainted", wanted.tainted, "endsAt", wanted.endsAt)
		}
		shown, checked = wanted, now
	}
}

func recheckEvery(shown signs) time.Duration {
	if shown.tainted {
		return recheckTainted
	}
	return recheckIdle
}

// keepAsking has one source to itself, so that a slow or failing one hides no other's notice. It logs changes only.
func (s *Sentinel) keepAsking(ctx context.Context, index int, answers chan<- answer) {
	source, tick := s.Sources[index], s.Clock.NewTicker(askEvery)
	defer tick.Stop()
	var last notice.Notice
	failing := false
	for {
		asking, cancel := context.WithTimeout(ctx, source.Timeout)
		found, err := source.Ask(asking, s.Clock.Now())
		cancel()
		switch {
		case errors.Is(err, context.Canceled):
			return
		case err != nil && !failing:
			s.Log.Warn("The metadata service does not answer; asking on", "source", source.Name, "error", err)
		case err == nil && (failing || found != last):
			s.Log.Info("The metadata service answers", "source", source.Name, "notice", found.Reason)
		}
		if failing = err != nil; !failing {
			last = found
			select {
			case answers <- answer{index, found}:
			case <-ctx.Done():
			}
		}
		select {
		case <-tick.C():
		case <-ctx.Done():
			return
		}
	}
}
