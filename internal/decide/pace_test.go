package decide_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestTurnsFollowTheOrderAndThePaceOfKubectl(t *testing.T) {
	var pods []*decide.Facts
	add := func(namespace, name, kind string) {
		facts := &scene(cordoned, requested(v1alpha1.TriggerDrain, 0)).Facts
		facts.Pod.Namespace, facts.Pod.Name, facts.Pod.UID, facts.Workload.Ref.Kind = namespace, name, types.UID(namespace+"/"+name), kind
		pods = append(pods, facts)
	}
	add("shop", "last", "Deployment")
	add("agents", "logs", "DaemonSet")
	for i := range 20 {
		add("shop-eu", fmt.Sprintf("web-%02d", i), "Deployment") // A hyphen sorts before the slash that ends a namespace in a key.
	}

	NewWithT(t).Expect(decide.Drain{}.Next(pods, noon).Turns).To(And(
		HaveLen(21),
		HaveKeyWithValue(types.UID("shop-eu/web-09"), noon),
		HaveKeyWithValue(types.UID("shop-eu/web-15"), noon.Add(time.Second)),
		HaveKeyWithValue(types.UID("shop/last"), noon.Add(2*time.Second))))
}

func TestTurnsComeSoonerAfterSeveralEarlyEvictions(t *testing.T) {
	g := NewWithT(t)
	turns := map[types.UID]time.Time{scene().Pod.UID: noon.Add(10 * time.Second)}
	drain := decide.Drain{Turns: turns}
	early := &scene(cordoned, requested(v1alpha1.TriggerDrain, 0)).Facts

	g.Expect(drain.Next(slices.Repeat([]*decide.Facts{early}, 3), noon)).To(Equal(decide.Drain{Held: true, Turns: turns}))
	g.Expect(drain.Next(slices.Repeat([]*decide.Facts{early}, 4), noon)).To(Equal(decide.Drain{Held: true, Turns: turns, Ahead: 10 * time.Second}))
}

func TestAStandInStartsInTimeForItsTurn(t *testing.T) {
	tookToStart := func(d time.Duration) edit {
		return func(m *decide.Move) { m.Pod.CreationTimestamp = metav1.NewTime(before(time.Hour + d)) }
	}
	starts := decide.Initiative{Request: v1alpha1.Request{Trigger: v1alpha1.TriggerEarlyStart}}
	for name, test := range map[string]struct {
		edits         []edit
		held          bool
		turnIn, ahead time.Duration
		want          decide.Initiative
	}{
		"a quick pod waits":                   {turnIn: 18 * time.Second, held: true, want: decide.Initiative{WakeAt: noon.Add(9 * time.Second)}},
		"until its turn is near":              {turnIn: 8 * time.Second, held: true, want: starts},
		"even if no eviction is held by then": {turnIn: 8 * time.Second, want: starts},
		"or evictions come early":             {turnIn: 18 * time.Second, ahead: 9 * time.Second, held: true, want: starts},
		"a slow one starts at once":           {turnIn: 18 * time.Second, held: true, edits: []edit{tookToStart(time.Minute)}, want: starts},
		"as does one with earlyStart":         {turnIn: 18 * time.Second, edits: []edit{func(m *decide.Move) { m.Policy.EarlyStart = true }}, want: starts},
		"a turn that has passed":              {turnIn: -time.Second},
		"unless the drain goes on":            {turnIn: -time.Second, held: true, want: starts},
	} {
		t.Run(name, func(t *testing.T) {
			move := scene(append([]edit{cordoned, tookToStart(5 * time.Second)}, test.edits...)...)
			drain := decide.Drain{Held: test.held, Ahead: test.ahead, Turns: map[types.UID]time.Time{move.Pod.UID: noon.Add(test.turnIn)}}
			NewWithT(t).Expect(decide.Anticipate(&move.Facts, drain, noon)).To(Equal(test.want))
		})
	}
}
