package rotation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/internal/hours"
)

// pool is a simulated pool of nodes that follows its plan.
type pool struct {
	rule  Rule
	nodes []Node
	// replaceAfter is the time from a retirement's beginning to its replacement's creation.
	replaceAfter time.Duration
	// stride is how many retirements it takes from a plan before it makes the next, and upcoming those that are left.
	stride    int
	upcoming  []Slot
	now, last time.Time
	born      int
}

// retireNext moves time on to the next retirement, and returns the node that went.
func (p *pool) retireNext(t *testing.T) Node {
	t.Helper()
	if len(p.upcoming) == 0 {
		plan := Make(p.rule, p.nodes, p.last, p.now)
		if len(plan.Misfits) > 0 {
			t.Fatalf("at %v these do not fit: %v", p.now, plan.Misfits)
		}
		p.nodes, p.upcoming = remember(p.nodes, plan), plan.Slots[:p.stride]
	}
	next := p.upcoming[0]
	p.upcoming = p.upcoming[1:]
	i := slices.IndexFunc(p.nodes, func(n Node) bool { return n.Name == next.Node })
	node := p.nodes[i]
	if next.Time.Before(p.now) || next.Time.Sub(p.last) < p.rule.MinInterval || next.Time.Sub(node.Created) >= p.rule.Lifetime {
		t.Fatalf("at %v, after a retirement at %v, %v breaks the rule", p.now, p.last, node)
	}
	p.now, p.last = next.Time, next.Time
	p.replace(i)
	return node
}

func (p *pool) replace(i int) {
	p.born++
	p.nodes = append(slices.Delete(p.nodes, i, i+1), Node{Name: fmt.Sprint("r", p.born), Created: p.now.Add(p.replaceAfter)})
}

// A replacement expires a little after the time of day at which its predecessor went. Were a whole drainTimeout
// always set aside, the times would creep earlier each day and fall out of the window.
func TestThreeNodesFitInFiveHoursEveryDay(t *testing.T) {
	for _, replaceAfter := range []time.Duration{time.Minute, 3 * time.Minute, 10 * time.Minute, 25 * time.Minute} {
		t.Run(fmt.Sprint("replaced after ", replaceAfter), func(t *testing.T) {
			g := NewWithT(t)
			rule := preemptible(2*time.Hour, []string{"12:00 - 17:00"}, nil)
			p := pool{rule: rule, nodes: createdAt(on(0, 18, 0), 3), replaceAfter: replaceAfter, stride: 1, now: on(0, 18, 0)}
			for today := 1; today <= 30; today++ {
				for range 3 {
					p.retireNext(t)
					g.Expect(p.now).To(And(BeTemporally(">=", on(today, 12, 0)), BeTemporally("<", on(today, 17, 0))))
				}
			}
		})
	}
}

func TestNinetyDaysOf500NodesWithPreemptions(t *testing.T) {
	g := NewWithT(t)
	berlin, err := time.LoadLocation("Europe/Berlin")
	g.Expect(err).NotTo(HaveOccurred())
	h, err := hours.Parse([]string{"5:00 - 2:30"}, []string{"12:00 - 13:00"}, berlin.String())
	g.Expect(err).NotTo(HaveOccurred())
	rule := Rule{Lifetime: day, MinAge: new(8 * time.Hour), Hours: h, MinInterval: 80 * time.Second, DrainTimeout: 5 * time.Minute}
	p := pool{rule: rule, nodes: createdAt(monday, 500), replaceAfter: time.Minute, stride: 20, now: monday}

	random := rand.New(rand.NewPCG(90, 500))
	for p.now.Before(monday.Add(90 * day)) {
		node := p.retireNext(t)
		hour, minute, _ := p.now.In(berlin).Clock()
		if m := hour*60 + minute; m >= 150 && m < 300 || hour == 12 || p.now.Sub(node.Created) < *rule.MinAge {
			t.Fatalf("%v went at %v", node, p.now.In(berlin))
		}
		// Preemptions come in bursts: about one node in seven ends that way.
		if random.IntN(60) == 0 {
			for range 1 + random.IntN(20) {
				p.replace(random.IntN(len(p.nodes)))
			}
			p.upcoming = nil
		}
	}
	g.Expect(p.born).To(BeNumerically(">", 90*500))
}
