package decide

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/internal/kube"
)

// kubectl, and every drainer that has client-go's default rate limit, sends ten evictions at once and then five a second.
const (
	drainerBurst    = 10
	drainerInterval = time.Second / 5
	// startMargin allows for a stand-in that is slower than its original was, and for an eviction that comes before its turn.
	startMargin = 2 * time.Second
)

// Drain is what is known about a drainer on a node. The zero value is none.
type Drain struct {
	// Held is true if an eviction from the node is being held, which shows that the others will follow.
	Held bool
	// Turns has when each pod's eviction is expected.
	Turns map[types.UID]time.Time
	// Ahead is how much sooner than that they have been coming.
	Ahead time.Duration
}

// Next adds what the pods of the node show now. An eviction that finds no stand-in is sent again, which costs the drain more than
// an idle stand-in does. So if more than a few have come before their turn, the others are expected as much sooner.
func (d Drain) Next(pods []*Facts, now time.Time) Drain {
	const few = 3
	next := Drain{Turns: d.Turns}
	var early []time.Duration
	for _, f := range pods {
		if !f.HoldsDrain() {
			continue
		}
		if next.Turns == nil {
			next.Turns = expectTurns(pods, now)
		}
		next.Held, early = true, append(early, next.Turns[f.Pod.UID].Sub(RequestedAt(f.Handover)))
	}
	if slices.Sort(early); len(early) > few {
		next.Ahead = max(0, early[len(early)-1-few])
	}
	return next
}

// expectTurns works out when the evictions of a node's pods will come, given that the first has just come.
func expectTurns(pods []*Facts, now time.Time) map[types.UID]time.Time {
	queue := slices.DeleteFunc(slices.Clone(pods), func(f *Facts) bool { return !f.evictedByDrainers() })
	slices.SortFunc(queue, func(a, b *Facts) int { // As the API server lists them.
		return cmp.Or(cmp.Compare(a.Pod.Namespace+"/", b.Pod.Namespace+"/"), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	turns := make(map[types.UID]time.Time, len(queue))
	for i, f := range queue {
		turns[f.Pod.UID] = now.Add(time.Duration(max(0, i-drainerBurst)) * drainerInterval)
	}
	return turns
}

// startFor is when a pod's stand-in has to start to be available at the pod's turn, and whether that turn is still expected.
// The time that the pod itself took to be Ready is the best guess of the stand-in's.
func (d Drain) startFor(f *Facts, now time.Time) (at time.Time, expected bool) {
	turn := d.Turns[f.Pod.UID]
	readyAt, _ := kube.ReadySince(f.Pod)
	startUp := max(0, readyAt.Sub(f.Pod.CreationTimestamp.Time)) + f.Workload.minReady() + f.Policy.Settle
	return turn.Add(-startUp - startMargin - d.Ahead), d.Held || now.Before(turn)
}
