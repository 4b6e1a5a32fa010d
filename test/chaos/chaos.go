// Package chaos shakes a cluster in seeded, random ways, while the scene's watcher checks that Understudy loses nothing.
//
// The seed fixes what each actor does and in which order. How their actions interleave is up to the machine.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/story"
)

const (
	nodes    = 9
	drainers = 3
)

// Tally is what a run did.
type Tally struct {
	Moves, Drains, DrainsGivenUp, HeldEvictions, HoldsRunOut, Scalings, Rollouts, Flaps, APIErrors, Kills, Stops atomic.Int64
}

func (t *Tally) String() string {
	return fmt.Sprintf("%d moves; %d drains (%d given up); %d evictions held; %d holds that ran to their deadline; "+
		"%d scalings; %d rollouts; %d flaps; %d API errors; %d leaders killed and %d stopped",
		t.Moves.Load(), t.Drains.Load(), t.DrainsGivenUp.Load(), t.HeldEvictions.Load(), t.HoldsRunOut.Load(),
		t.Scalings.Load(), t.Rollouts.Load(), t.Flaps.Load(), t.APIErrors.Load(), t.Kills.Load(), t.Stops.Load())
}

type run struct {
	*story.Scene
	Tally
	// evicting is locked while a replica is ended. An eviction in flight to it would pass, by design and not by its decision.
	evicting sync.RWMutex
	// over stops each actor once it has undone what it is doing.
	over atomic.Bool
}

// Run goes on until this many stand-ins have been adopted and a leader has been killed, and returns once all is calm again.
// The scene must be Isolated, Proxied, and have two replicas of the operator.
func Run(ctx context.Context, scene *story.Scene, seed uint64, moves int) *Tally {
	r := &run{Scene: scene}
	for i := range nodes {
		r.AddNode(ctx, nodeName(i))
	}
	r.Cordon(ctx, "a", "b", "c")
	tenants := r.deploy(ctx)

	var actors sync.WaitGroup
	var streams uint64
	start := func(act func(context.Context, dice)) {
		streams++
		own := dice{rand.New(rand.NewPCG(seed, streams))}
		actors.Go(func() {
			defer GinkgoRecover()
			defer r.over.Store(true) // One that fails stops the rest.
			for !r.over.Load() && ctx.Err() == nil {
				act(ctx, own)
			}
		})
	}
	r.failWrites(dice{rand.New(rand.NewPCG(seed, 0))})
	start(r.endLeader)
	for i := range drainers {
		start(func(ctx context.Context, d dice) { r.drain(ctx, d, nodeName(i+drainers*d.IntN(nodes/drainers))) })
	}
	for _, tenant := range tenants {
		start(tenant.act)
	}
	start(func(context.Context, dice) {
		time.Sleep(time.Second)
		if r.Moves.Store(adopted(tenants)); r.Moves.Load() >= int64(moves) && r.Kills.Load() > 0 {
			r.over.Store(true)
		}
	})
	actors.Wait()

	r.Operator().Intercept(nil)
	r.awaitCalm(ctx, tenants)
	return &r.Tally
}

func (r *run) awaitCalm(ctx context.Context, tenants []*tenant) {
	Eventually(ctx, r.Handovers, 3*time.Minute).Should(HaveEach(HaveField("Status.Phase", Satisfy(v1alpha1.HandoverPhase.Ended))), "every Handover ends")
	for _, tenant := range tenants {
		tenant.awaitSteady(ctx)
	}
	r.Moves.Store(adopted(tenants))
}

func nodeName(i int) string { return fmt.Sprint("n", i) }

// dice is one actor's randomness.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }
