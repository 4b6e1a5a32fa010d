package rotation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/hours"
)

const day = 24 * time.Hour

var monday = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

// on is a time of day, some days after monday.
func on(days, hour, minute int) time.Time {
	return monday.AddDate(0, 0, days).Add(time.Duration(hour*60+minute) * time.Minute)
}

func preemptible(interval time.Duration, allowed, forbidden []string) Rule {
	h, err := hours.Parse(allowed, forbidden, "UTC")
	if err != nil {
		panic(err)
	}
	return Rule{Lifetime: day, Hours: h, MinInterval: interval, DrainTimeout: 10 * time.Minute}
}

func createdAt(created time.Time, count int) []Node {
	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprintf("n%d", i), Created: created}
	}
	return nodes
}

func times(plan Plan) map[string]time.Time {
	byNode := make(map[string]time.Time, len(plan.Slots))
	for _, slot := range plan.Slots {
		byNode[slot.Node] = slot.Time.UTC()
	}
	return byNode
}

// remember returns the nodes as the next plan will see them.
func remember(nodes []Node, plan Plan) []Node {
	nodes, byNode := slices.Clone(nodes), times(plan)
	for i := range nodes {
		nodes[i].Planned = byNode[nodes[i].Name]
	}
	return nodes
}

func TestNodesBornTogetherGoApartAndAsLateAsIsSafe(t *testing.T) {
	plan := Make(preemptible(2*time.Hour, nil, nil), createdAt(on(0, 9, 0), 3), time.Time{}, on(0, 9, 0))
	NewWithT(t).Expect(times(plan)).To(Equal(map[string]time.Time{"n0": on(1, 4, 50), "n1": on(1, 6, 50), "n2": on(1, 8, 50)}))
}

func TestOverdueNodesGoAnIntervalApart(t *testing.T) {
	plan := Make(preemptible(30*time.Minute, nil, nil), createdAt(on(-5, 0, 0), 3), on(0, 8, 50), on(0, 9, 0))
	NewWithT(t).Expect(times(plan)).To(Equal(map[string]time.Time{"n0": on(0, 9, 20), "n1": on(0, 9, 50), "n2": on(0, 10, 20)}))
}

func TestAnOverdueNodeIsNotStarvedByAPlanWithNoGap(t *testing.T) {
	nodes := []Node{{Name: "overdue", Created: on(-3, 0, 0)}}
	for i := range 96 {
		nodes = append(nodes, Node{Name: fmt.Sprint(i), Created: on(-1, 0, 15+15*i)})
	}
	plan := Make(preemptible(10*time.Minute, nil, nil), nodes, time.Time{}, on(0, 0, 0))
	g := NewWithT(t)
	g.Expect(plan.Misfits).To(BeEmpty())
	g.Expect(times(plan)).To(HaveKeyWithValue("overdue", on(0, 0, 10)))
}

func TestAFourthNodeDoesNotFitInFiveHours(t *testing.T) {
	plan := Make(preemptible(2*time.Hour, []string{"12:00 - 17:00"}, nil), createdAt(on(0, 18, 0), 4), time.Time{}, on(0, 18, 0))
	g := NewWithT(t)
	g.Expect(plan.Slots).To(HaveLen(3))
	g.Expect(plan.Misfits).To(ConsistOf(HaveField("Reason", v1alpha1.UnplannedNoRoom)))
}

func TestANodeThatWouldExpireByDayGoesTheNightBefore(t *testing.T) {
	g := NewWithT(t)
	rule := preemptible(2*time.Hour, []string{"22:00 - 04:00"}, []string{"01:00 - 02:00"})
	for hour := 5; hour < 22; hour++ {
		plan := Make(rule, createdAt(on(0, hour, 0), 1), time.Time{}, on(0, hour, 0))
		g.Expect(times(plan)).To(HaveKeyWithValue("n0", on(1, 3, 50)), "created at %d:00", hour)
	}
	plan := Make(rule, createdAt(on(0, 9, 0), 2), time.Time{}, on(0, 9, 0))
	g.Expect(times(plan)).To(HaveKeyWithValue("n0", on(1, 0, 50)), "1:50 is forbidden")

	rule.MinAge = new(12 * time.Hour)
	plan = Make(rule, createdAt(on(0, 17, 0), 1), time.Time{}, on(0, 17, 0))
	g.Expect(plan.Misfits).To(ConsistOf(HaveField("Reason", v1alpha1.UnplannedNoAllowedHours)), "a minAge that is set always holds")
}

func TestASuggestedTimeIsKeptWhereItFits(t *testing.T) {
	nodes := createdAt(on(0, 18, 0), 5)
	for i, suggested := range []time.Time{on(1, 12, 7), on(1, 12, 30), on(1, 17, 30), on(1, 19, 0), on(0, 20, 0)} {
		nodes[i].Suggested = suggested
	}
	plan := Make(preemptible(time.Hour, []string{"12:00 - 17:00"}, nil), nodes, time.Time{}, on(0, 18, 0))
	NewWithT(t).Expect(times(plan)).To(Equal(map[string]time.Time{
		"n0": on(1, 12, 7), "n1": on(1, 13, 50), "n2": on(1, 14, 50), "n3": on(1, 15, 50), "n4": on(1, 16, 50),
	}))
}

func TestANewcomerMovesOnlyThoseInItsWay(t *testing.T) {
	rule := preemptible(2*time.Hour, []string{"12:00 - 17:00"}, nil)
	nodes := append(createdAt(on(0, 18, 0), 3), Node{Name: "far", Created: on(-1, 18, 0), Planned: on(0, 13, 13)})
	nodes[0].Planned, nodes[1].Planned = on(1, 15, 50), on(1, 12, 30)
	NewWithT(t).Expect(times(Make(rule, nodes, time.Time{}, on(0, 12, 0)))).To(Equal(map[string]time.Time{
		"far": on(0, 13, 13), "n1": on(1, 12, 30), "n0": on(1, 14, 50), "n2": on(1, 16, 50),
	}))
}

func TestALateStartDelaysATightRunAndDropsNobody(t *testing.T) {
	rule, nodes := preemptible(time.Hour, nil, nil), createdAt(on(0, 9, 0), 3)
	nodes = remember(nodes, Make(rule, nodes, time.Time{}, on(0, 9, 0)))
	late := 5 * time.Second
	NewWithT(t).Expect(times(Make(rule, nodes, time.Time{}, on(1, 6, 50).Add(late)))).To(Equal(map[string]time.Time{
		"n0": on(1, 6, 50).Add(late), "n1": on(1, 7, 50).Add(late), "n2": on(1, 8, 50).Add(late),
	}))
}

func TestAMissedTimeIsNotMadeUpOutsideTheHours(t *testing.T) {
	rule := preemptible(time.Hour, []string{"12:00 - 17:00"}, nil)
	nodes := []Node{{Name: "n", Created: on(-1, 20, 0), Planned: on(0, 16, 50)}}
	plan := Make(rule, nodes, time.Time{}, on(0, 17, 0))
	NewWithT(t).Expect(plan.Misfits).To(ConsistOf(HaveField("Reason", v1alpha1.UnplannedNoAllowedHours)))
}

func BenchmarkMake(b *testing.B) {
	for _, size := range []int{50, 5000} {
		b.Run(fmt.Sprint(size, " nodes"), func(b *testing.B) { benchmarkMake(b, size) })
	}
}

func benchmarkMake(b *testing.B, size int) {
	b.Helper()
	h, err := hours.Parse([]string{"6:00 - 23:00"}, []string{"12:00 - 13:00"}, "Europe/Berlin")
	if err != nil {
		b.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	spread := func(over time.Duration) []Node {
		nodes := createdAt(monday, size)
		for i := range nodes {
			nodes[i].Created = monday.Add(-time.Duration(random.Int64N(int64(over))))
		}
		return nodes
	}
	for _, load := range []struct {
		name     string
		nodes    []Node
		interval time.Duration
	}{
		{"spread", spread(12 * time.Hour), 5 * time.Second},
		{"together", spread(time.Second), 5 * time.Second},
		{"crowded", spread(day), time.Minute},
		{"half overdue", spread(2 * day), 10 * time.Second},
	} {
		b.Run(load.name, func(b *testing.B) {
			rule := Rule{Lifetime: day, Hours: h, MinInterval: load.interval, DrainTimeout: 10 * time.Minute}
			for b.Loop() {
				Make(rule, load.nodes, time.Time{}, monday)
			}
		})
	}
}
