package rotation

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestShortDrainsAreNamed(t *testing.T) {
	g := NewWithT(t)
	short := func(rule Rule, nodes []Node, now time.Time) string {
		plan := Make(rule, nodes, time.Time{}, now)
		g.Expect(plan.Misfits).To(BeEmpty())
		return plan.ShortDrains(rule)
	}
	always, briefly := preemptible(time.Hour, nil, nil), preemptible(time.Hour, []string{"12:00 - 13:04"}, nil)
	g.Expect(short(always, createdAt(on(0, 9, 0), 3), on(0, 9, 0))).To(BeEmpty())
	g.Expect(short(always, createdAt(on(-5, 9, 0), 3), on(0, 9, 0))).To(BeEmpty(), "overdue")
	g.Expect(short(always, createdAt(on(0, 9, 0), 1), on(1, 8, 50).Add(5*time.Second))).To(BeEmpty(), "a moment late")
	g.Expect(short(always, createdAt(on(0, 9, 0), 1), on(1, 8, 57))).To(And(HavePrefix("1 of 1 drains"), ContainSubstring("n0's, with 3m0s")))
	g.Expect(short(briefly, createdAt(on(0, 18, 0), 2), on(0, 18, 0))).To(And(HavePrefix("1 of 2 drains"), ContainSubstring("n1's, with 1m0s")))
}

func TestAPlanThatIsHeldUpIsRarelyWritten(t *testing.T) {
	const count, wait, pass = 500, 30 * time.Minute, 5 * time.Second
	rule := preemptible(time.Minute, nil, nil)
	staggered := createdAt(monday, count)
	for i := range staggered {
		staggered[i].Created = monday.Add(time.Duration(i) * time.Minute)
	}
	for name, nodes := range map[string][]Node{"born together": createdAt(monday, count), "staggered": staggered, "overdue": createdAt(on(-5, 0, 0), count)} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			first := Make(rule, nodes, time.Time{}, on(0, 9, 0))
			nodes, start, writes := remember(nodes, first), first.Slots[0].Time, 0
			for now := start; now.Before(start.Add(wait)); now = now.Add(pass) {
				plan := Make(rule, nodes, time.Time{}, now)
				next, actual := remember(nodes, plan.Shown(nodes, now)), times(plan)
				for i, node := range next {
					if !node.Planned.Equal(nodes[i].Planned) {
						writes++
					}
					if actual[node.Name].Sub(node.Planned).Abs() >= drift {
						t.Fatalf("%s shows %s and goes at %s", node.Name, node.Planned, actual[node.Name])
					}
				}
				nodes = next
			}
			t.Log(writes, "writes")
			g.Expect(writes).To(BeNumerically("<=", 3*count))
		})
	}
}
