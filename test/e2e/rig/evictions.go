package rig

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// Evictions is the outcome of a stream of dry-run evictions.
type Evictions struct {
	Sent int
	// NotHeld has the time and the answer of each that the webhook did not refuse.
	NotHeld []string
	// NotRefused has those among them that got no 429 from anything else either, such as a budget.
	NotRefused []string
}

func (e Evictions) String() string {
	return fmt.Sprintf("%d of %d evictions were not held", len(e.NotHeld), e.Sent)
}

// KeepEvicting sends a dry-run eviction of a pod every 100 ms, until the function that it returns is called.
func KeepEvicting(ctx context.Context, connection *cluster.Connection, pod client.ObjectKey) (stop func() Evictions) {
	var (
		mu        sync.Mutex
		evictions Evictions
		pending   sync.WaitGroup
	)
	ctx = context.WithoutCancel(ctx)
	sending, cancel := context.WithCancel(ctx)
	evict := func() {
		sentAt := time.Now()
		answer := connection.Evict(ctx, pod, cluster.Eviction{DryRunInQuery: true})
		mu.Lock()
		defer mu.Unlock()
		evictions.Sent++
		line := sentAt.Format("15:04:05.000 ") + answer.String()
		if !answer.Held() {
			evictions.NotHeld = append(evictions.NotHeld, line)
		}
		if !apierrors.IsTooManyRequests(answer.Err) {
			evictions.NotRefused = append(evictions.NotRefused, line)
		}
	}
	pending.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); sending.Err() == nil; <-ticks {
			pending.Go(evict)
		}
	})
	stop = func() Evictions {
		cancel()
		pending.Wait()
		return evictions
	}
	DeferCleanup(func() { stop() })
	return stop
}
