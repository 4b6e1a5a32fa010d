package decide_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

// guardScene is the Understudy web in budget mode, with its closed budget over one pod for each list of edits.
func guardScene(pods ...[]edit) *decide.Guard {
	understudy := &v1alpha1.Understudy{
		Name: "web", UID: "understudy", Annotations: map[string]string{v1alpha1.AnnotationEvictionHold: "false"},
		Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: "web"}},
	}
	guard := &decide.Guard{Understudy: understudy, Selector: &metav1.LabelSelector{}, HoldProven: true, Budget: &policyv1.PodDisruptionBudget{
		Name: "understudy-web", Labels: map[string]string{v1alpha1.LabelOwned: "true"},
		Status: policyv1.PodDisruptionBudgetStatus{DesiredHealthy: int32(len(pods))},
	}}
	covered := func(m *decide.Move) {
		m.Policy, m.Budgets = decide.PolicyOf(understudy, m.Config), []*policyv1.PodDisruptionBudget{guard.Budget}
	}
	for i, edits := range pods {
		named := func(m *decide.Move) { m.Pod.UID = types.UID(strconv.Itoa(i)) }
		move := scene(append([]edit{covered, named}, edits...)...)
		if guard.Pods = append(guard.Pods, &move.Facts); move.StandIn != nil {
			guard.Pods = append(guard.Pods, &decide.Facts{Pod: move.StandIn})
		}
	}
	return guard
}

func fateOf(step decide.BudgetStep) string {
	switch {
	case step.Delete:
		return "delete"
	case !step.WakeAt.IsZero() && step.Why.Reason == "":
		return "wait"
	case !step.WakeAt.IsZero():
		return "retire"
	case step.Write != nil:
		return "keep"
	}
	return "none"
}

func TestNextForBudget(t *testing.T) {
	var (
		idle     = []edit{}
		released = func(m *decide.Move) { m.Released = true }
		unready  = func(m *decide.Move) { m.Pod.Status.Conditions = nil }
		onHold   = func(m *decide.Move) { m.Policy.Mechanism = v1alpha1.MechanismHold }
		outdone  = func(m *decide.Move) {
			m.Policy.Source = &v1alpha1.Understudy{Name: "first", UID: "first"}
		}
		spent    = []edit{cordoned, requested(v1alpha1.TriggerEarlyStart, time.Hour), inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonUnclaimed, 0)}
		replaced = []edit{drained, standInAvailable}
		twin     = func(m *decide.Move) {
			m.Budgets = append(m.Budgets, m.Budgets[0].DeepCopy())
			m.Budgets[1].Name = "understudy-first"
		}

		absent   = func(g *decide.Guard) { g.Budget = nil }
		unproven = func(g *decide.Guard) { g.HoldProven = false }
		retiring = func(since string) func(*decide.Guard) {
			return func(g *decide.Guard) { g.Budget.Annotations = map[string]string{v1alpha1.AnnotationRetiring: since} }
		}
	)
	for name, test := range map[string]struct {
		pods   [][]edit
		change func(*decide.Guard)
		want   string
	}{
		"an idle workload":             {[][]edit{idle}, nil, "keep"},
		"one with no budget yet":       {[][]edit{idle}, absent, "keep"},
		"an unready pod":               {[][]edit{{unready}}, nil, "keep"},
		"a pinned pod":                 {[][]edit{{podPinned}}, nil, "keep"},
		"no Understudy":                {[][]edit{idle}, func(g *decide.Guard) { g.Understudy = nil }, "delete"},
		"no workload":                  {nil, func(g *decide.Guard) { g.Selector = nil }, "delete"},
		"no workload for a new budget": {nil, func(g *decide.Guard) { g.Selector, g.Budget.CreationTimestamp.Time = nil, before(time.Second) }, "wait"},
		"a user's budget":              {[][]edit{idle, {underBudget(1, 0)}}, unproven, "delete"},
		"a user's budget, before ours": {[][]edit{{underBudget(1, 0)}}, absent, "none"},
		"the loser's budget":           {[][]edit{{twin}}, nil, "keep"},
		"the loser's, before ours":     {[][]edit{{twin}}, absent, "none"},
		"the winner's budget":          {[][]edit{{twin, outdone}}, nil, "delete"},
		"a winner with no budget yet":  {[][]edit{{outdone}}, nil, "retire"},
		"another workload's pod":       {[][]edit{idle, {func(m *decide.Move) { m.Workload.Ref.Name = "job" }}}, unproven, "retire"},
		"an unready pod that can't go": {[][]edit{{unready, func(m *decide.Move) { m.Workload.ReplicaSet = nil }}}, nil, "delete"},
		"every pod released":           {[][]edit{{released}, {released, unready}}, unproven, "delete"},
		"one pod released":             {[][]edit{{released}, idle}, unproven, "retire"},
		"a hold that has ended":        {[][]edit{{cordoned, requested(v1alpha1.TriggerDrain, time.Hour)}, idle}, nil, "retire"},
		"a node with no time left":     {[][]edit{{nodeEndsIn(time.Second)}, idle}, nil, "retire"},
		"a spent early start":          {[][]edit{spent}, nil, "keep"},
		"the same with no webhook":     {[][]edit{spent}, func(g *decide.Guard) { g.HoldBroken = true }, "delete"},
		"a status that only lags":      {[][]edit{replaced, idle}, nil, "keep"},
		"a list of pods that lags":     {[][]edit{replaced}, func(g *decide.Guard) { g.Pods = g.Pods[:1] }, "keep"},
		"an unready sibling":           {[][]edit{replaced, {unready}}, nil, "retire"},
		"the same, before it's needed": {[][]edit{{drained, standInStarting}, {unready}}, nil, "keep"},
		"a finish with no budget":      {[][]edit{replaced, idle}, absent, "none"},
		"a switch to the hold":         {[][]edit{{onHold}}, nil, "retire"},
		"the same, before proof":       {[][]edit{{onHold}}, unproven, "keep"},
		"the same, with no budget":     {[][]edit{{onHold}}, absent, "none"},
		"the same, announced just now": {[][]edit{{onHold}}, retiring("2030-01-01T11:59:59.5Z"), "retire"},
		"the same, announced long ago": {[][]edit{{onHold}}, retiring("2030-01-01T11:59:59Z"), "delete"},
		"the same, at a garbled time":  {[][]edit{{onHold}}, retiring("soon"), "retire"},
		"a switch that was taken back": {[][]edit{idle}, retiring("2030-01-01T11:59:59Z"), "keep"},
		"a budget that cannot be known": {[][]edit{replaced}, func(g *decide.Guard) {
			g.Budget.Status = policyv1.PodDisruptionBudgetStatus{
				Conditions: []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}},
			}
		}, "delete"},
	} {
		t.Run(name, func(t *testing.T) {
			g, guard := NewWithT(t), guardScene(test.pods...)
			if test.change != nil {
				test.change(guard)
			}
			step := decide.NextForBudget(guard, noon)

			g.Expect(fateOf(step)).To(Equal(test.want))
			if test.want == "keep" {
				g.Expect(step.Write.Annotations).To(BeEmpty())
			}
		})
	}
}

func TestRetirementIsTimedFromWhenItsAnnouncementIsSeen(t *testing.T) {
	g, guard := NewWithT(t), guardScene([]edit{func(m *decide.Move) { m.Policy.Mechanism = v1alpha1.MechanismHold }})
	landed := noon.Add(time.Minute)

	for _, now := range []time.Time{noon, landed} {
		step := decide.NextForBudget(guard, now)
		g.Expect(step.Delete).To(BeFalse())
		g.Expect(step.Write.Annotations).To(HaveKey(v1alpha1.AnnotationRetiring))
		guard.Budget = step.Write
	}

	g.Expect(decide.NextForBudget(guard, landed.Add(time.Second)).Delete).To(BeTrue())
}

func TestWorkloadSelectorSpansRevisions(t *testing.T) {
	for kind, dropped := range map[string]string{"Deployment": "pod-template-hash", "Rollout": "rollouts-pod-template-hash", "": ""} {
		g, all := NewWithT(t), map[string]string{"app": "web", "pod-template-hash": "1", "rollouts-pod-template-hash": "2"}
		replicaSet := &appsv1.ReplicaSet{
			OwnerReferences: []metav1.OwnerReference{{Kind: kind, Controller: new(true)}},
			Spec:            appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: all}},
		}
		got := decide.WorkloadSelector(replicaSet).MatchLabels

		g.Expect(all).To(HaveLen(3), "the cached object is left alone")
		delete(all, dropped)
		g.Expect(got).To(Equal(all))
	}
}

func TestBudgetNamesAreValidAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stem := strings.Repeat("a", rapid.IntRange(215, 230).Draw(t, "length")) + rapid.StringMatching(`([-.]?a){11}`).Draw(t, "tail")
		one, other := decide.BudgetName(stem+"x"), decide.BudgetName(stem+"y")
		if problems := validation.IsDNS1123Subdomain(one); len(problems) > 0 || one == other {
			t.Fatalf("%s and %s: %v", one, other, problems)
		}
	})
}
