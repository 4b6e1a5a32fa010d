package rotation

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"understudy.sh/understudy/internal/hours"
)

// puzzle is a small planning problem in whole minutes since monday, solved here with none of the planner's code.
type puzzle struct {
	open                      [24]bool
	lifetime, interval, drain int
	// minAge is negative for the default.
	minAge    int
	now, last int
	created   []int
}

func minute(m int) time.Time { return monday.Add(time.Duration(m) * time.Minute) }

func minutes(t time.Time) int { return int(t.Sub(monday) / time.Minute) }

func drawPuzzle(t *rapid.T) puzzle {
	z := puzzle{
		lifetime: 60 * rapid.IntRange(2, 30).Draw(t, "lifetime"),
		interval: rapid.SampledFrom([]int{7, 30, 45, 60, 120, 200}).Draw(t, "interval"),
		drain:    rapid.SampledFrom([]int{1, 10, 45, 90}).Draw(t, "drain"),
		now:      3*1440 + 2*rapid.IntRange(0, 719).Draw(t, "now"), // Even, so that midpoints are whole minutes.
	}
	z.minAge = max(-1, rapid.IntRange(-z.lifetime, z.lifetime-1).Draw(t, "minAge"))
	z.last = z.now - rapid.IntRange(0, 400).Draw(t, "sinceLast")
	for _, hour := range rapid.SliceOfN(rapid.IntRange(0, 23), 1, 30).Draw(t, "open") {
		z.open[hour] = true
	}
	for _, age := range rapid.SliceOfN(rapid.IntRange(0, z.lifetime/10-1), 1, 6).Draw(t, "ages") {
		z.created = append(z.created, z.now-10*age)
	}
	return z
}

func (z puzzle) plan(nodes []Node) Plan {
	allowed := []string{}
	for hour, open := range z.open {
		if open {
			allowed = append(allowed, fmt.Sprintf("%d:00-%d:00", hour, hour+1))
		}
	}
	h, err := hours.Parse(allowed, nil, "UTC")
	if err != nil {
		panic(err)
	}
	rule := Rule{
		Hours:        h,
		Lifetime:     time.Duration(z.lifetime) * time.Minute,
		MinInterval:  time.Duration(z.interval) * time.Minute,
		DrainTimeout: time.Duration(z.drain) * time.Minute,
	}
	if z.minAge >= 0 {
		rule.MinAge = new(time.Duration(z.minAge) * time.Minute)
	}
	return Make(rule, nodes, minute(z.last), minute(z.now))
}

func (z puzzle) nodes() []Node {
	nodes := make([]Node, len(z.created))
	for i, created := range z.created {
		nodes[i] = Node{Name: fmt.Sprint(i), Created: minute(created)}
	}
	return nodes
}

// options lists every minute at which a node could begin a drain of some length, were it alone.
func (z puzzle) options(node, drain int) []int {
	created := z.created[node]
	ofAge := created + z.minAge
	if z.minAge < 0 {
		var open []int
		for m := created; m < created+z.lifetime; m++ {
			if z.open[m/60%24] {
				open = append(open, m)
			}
		}
		if ofAge = created + z.lifetime/2; len(open) > 0 {
			ofAge = min(ofAge, open[len(open)/2])
		}
	}
	var options []int
	for m := max(ofAge, z.now, z.last+z.interval); m+drain <= created+z.lifetime; m++ {
		if z.open[m/60%24] && z.open[(m+drain/2)/60%24] && z.open[(m+drain-1)/60%24] {
			options = append(options, m)
		}
	}
	return options
}

// most tries every subset of the nodes in every order, and returns how many fit at best.
func (z puzzle) most(drain int) int {
	options := make([][]int, len(z.created))
	for node := range options {
		options[node] = z.options(node, drain)
	}
	var search func(used, free int) int
	search = func(used, free int) (best int) {
		for node, times := range options {
			if i, _ := slices.BinarySearch(times, free); used&(1<<node) == 0 && i < len(times) {
				best = max(best, 1+search(used|1<<node, times[i]+z.interval))
			}
		}
		return best
	}
	return search(0, 0)
}

// fits reports whether a node could go at a minute, beside the other nodes' times.
func (z puzzle) fits(node, at int, others map[string]time.Time) bool {
	for name, other := range others {
		if apart := minutes(other) - at; name != fmt.Sprint(node) && max(apart, -apart) < z.interval {
			return false
		}
	}
	return true
}

// check fails unless the plan obeys the rule and holds as many nodes as brute force says that it should.
func (z puzzle) check(t *rapid.T, plan Plan) {
	byNode, possible := times(plan), 0
	if len(byNode)+len(plan.Misfits) != len(z.created) {
		t.Fatalf("the plan does not hold every node once: %v", plan)
	}
	for node := range z.created {
		options := z.options(node, 1)
		possible += min(1, len(options))
		if at, ok := byNode[fmt.Sprint(node)]; ok && (!slices.Contains(options, minutes(at)) || !z.fits(node, minutes(at), byNode)) {
			t.Fatalf("node %d breaks the rule: %v", node, byNode)
		}
	}
	want := z.most(z.drain)
	if z.most(1) == possible {
		want = possible
	}
	if len(byNode) < want {
		t.Fatalf("%d nodes fit, but the plan is %v", want, byNode)
	}
}

// TestMain asks for more inputs than rapid's default, since few of them are crowded. -rapid.seed=0 tries new ones.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000")); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAPlanIsFoundWheneverBruteForceFindsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		z := drawPuzzle(t)
		nodes := z.nodes()
		for i := range nodes {
			nodes[i].Suggested = minute(z.now + rapid.IntRange(-z.lifetime, z.lifetime).Draw(t, "suggested"))
		}
		plan := z.plan(nodes)
		z.check(t, plan)
		if again := z.plan(remember(nodes, plan)); !maps.Equal(times(again), times(plan)) {
			t.Fatalf("planning again turns %v into %v", times(plan), times(again))
		}
	})
}

func TestWithRoomForAllEachDrainIsWholeAndLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		z := drawPuzzle(t)
		plan := z.plan(z.nodes())
		z.check(t, plan)
		if z.most(z.drain) < len(z.created) {
			return
		}
		byNode := times(plan)
		for node := range z.created {
			at, options := minutes(byNode[fmt.Sprint(node)]), z.options(node, z.drain)
			if !slices.Contains(options, at) {
				t.Fatalf("node %d has a short drain: %v", node, byNode)
			}
			for _, later := range options {
				if later > at && z.fits(node, later, byNode) {
					t.Fatalf("node %d could go at %v: %v", node, minute(later), byNode)
				}
			}
		}
	})
}

func TestTimesMoveOnlyWhenTheyMust(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		z := drawPuzzle(t)
		nodes, newcomer := z.nodes(), len(z.created)-1
		before := z.plan(nodes[:newcomer])
		joined := z.plan(remember(nodes, before))
		z.check(t, joined)

		unmoved := func(from, to Plan) {
			for name, at := range times(from) {
				if now := times(to)[name]; name != fmt.Sprint(newcomer) && !now.Equal(at) {
					t.Fatalf("node %s moved: %v became %v", name, times(from), times(to))
				}
			}
		}
		hasGap := slices.ContainsFunc(z.options(newcomer, z.drain), func(at int) bool { return z.fits(newcomer, at, times(before)) })
		if len(before.Misfits) == 0 && hasGap {
			unmoved(before, joined)
		}
		if len(joined.Misfits) == 0 {
			unmoved(joined, z.plan(remember(nodes[:newcomer], joined)))
		}
	})
}
