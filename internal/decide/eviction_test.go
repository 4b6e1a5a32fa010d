package decide_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

func TestAnswer(t *testing.T) {
	const drain, early = v1alpha1.TriggerDrain, v1alpha1.TriggerEarlyStart
	descheduler := decide.Eviction{Descheduler: true}
	isStandIn := func(m *decide.Move) { m.Pod, m.StandIn = m.StandIn, nil }
	mode := func(mode v1alpha1.HostageMode) edit { return func(m *decide.Move) { m.Policy.Mode = mode } }
	budgetMode := func(m *decide.Move) { m.Policy.Mechanism = v1alpha1.MechanismBudget }
	ownBudget := func(annotations map[string]string) edit {
		return func(m *decide.Move) {
			underBudget(0, 1)(m)
			m.Budgets[0].Name = decide.BudgetName(m.Policy.Source.GetName())
			m.Budgets[0].Labels, m.Budgets[0].Annotations = map[string]string{v1alpha1.LabelOwned: "true"}, annotations
		}
	}
	open := func(m *decide.Move) { m.Budgets[0].Status.DisruptionsAllowed = 1 }
	siblingMoving := withSibling(drain, time.Minute, v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverStarting, StandIn: v1alpha1.StandInStatus{Name: "other"}})
	siblingMoved := func(ago time.Duration) edit {
		return withSibling(drain, time.Hour, v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverCompleted, EndedAt: new(metav1.NewMicroTime(before(ago)))})
	}
	relaxed := inPhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded, time.Second)

	for _, test := range []struct {
		name     string
		edits    []edit
		eviction decide.Eviction
		allowed  decide.Allowance
		cause    metav1.CauseType
		records  v1alpha1.Trigger
	}{
		{name: "a drain", edits: []edit{cordoned}, cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "an eviction with no drain", cause: v1alpha1.CauseHandoverStarted, records: v1alpha1.TriggerEviction},
		{name: "a repeat", edits: []edit{drained}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "a pod that is gone", edits: []edit{func(m *decide.Move) { m.Pod = nil }}, allowed: decide.AllowGone},
		{name: "a terminating pod", edits: []edit{originalTerminating}, allowed: decide.AllowGone},
		{name: "a finished pod", edits: []edit{podPinned, func(m *decide.Move) { m.Pod.Status.Phase = corev1.PodSucceeded }}, allowed: decide.AllowGone},
		{name: "the operator's own pod", allowed: decide.AllowOwnPod, edits: []edit{func(m *decide.Move) {
			m.Pod.Namespace = m.Config.Namespace
			m.Pod.Labels = map[string]string{"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager"}
		}}},
		{name: "a released pod, though pinned", edits: []edit{podPinned, func(m *decide.Move) { m.Released = true }}, allowed: decide.AllowReleased},
		{name: "a Ready stand-in", edits: []edit{drained, standInAvailable, isStandIn}, cause: v1alpha1.CauseStandIn},
		{name: "an unready stand-in", edits: []edit{drained, standInStarting, isStandIn}, allowed: decide.AllowStandIn},
		{name: "the descheduler, of an unready stand-in", edits: []edit{drained, standInStarting, isStandIn}, eviction: descheduler, cause: v1alpha1.CauseStandIn},
		{name: "a stand-in past the deadline", edits: []edit{requested(drain, time.Hour), standInAvailable, isStandIn}, allowed: decide.AllowStandIn},
		{name: "an unprotected pod", edits: []edit{func(m *decide.Move) { m.Policy.Source = nil }}, allowed: decide.AllowNotProtected},
		{name: "mode off", edits: []edit{mode(v1alpha1.HostageOff)}, allowed: decide.AllowModeOff},
		{name: "a pinned pod, though unready", edits: []edit{podPinned, func(m *decide.Move) { m.Pod.Status.Conditions = nil }}, cause: v1alpha1.CausePinned},
		{name: "an unready pod", edits: []edit{func(m *decide.Move) { m.Pod.Status.Conditions = nil }}, allowed: decide.AllowNotReady},
		{name: "the operator finishing", edits: []edit{drained}, eviction: decide.Eviction{Finishing: true}, allowed: decide.AllowFinishing},
		{name: "a pod with no ReplicaSet", edits: []edit{func(m *decide.Move) { m.Workload.ReplicaSet = nil }}, allowed: decide.AllowCannotMove},
		{name: "an available stand-in", edits: []edit{drained, standInAvailable}, allowed: decide.AllowStandInAvailable},
		{name: "a stand-in that is still settling", edits: []edit{drained, standInOn("b", time.Second)}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "a stand-in whose node is draining too", cause: v1alpha1.CauseHandoverInProgress,
			edits: []edit{drained, standInAvailable, func(m *decide.Move) { m.StandInNode.Draining = true }}},
		{name: "the stand-in of a move that was called off", cause: v1alpha1.CauseHandoverStarted, records: drain,
			edits: []edit{drained, standInAvailable, inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDrainEnded, 0)}},
		{name: "an early start's available stand-in", edits: []edit{cordoned, requested(early, time.Minute), standInAvailable},
			allowed: decide.AllowStandInAvailable, records: drain},
		{name: "an early start past its deadline", edits: []edit{cordoned, requested(early, time.Hour)}, cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "the deadline, with no leader to note it", edits: []edit{cordoned, requested(drain, 10*time.Minute)}, allowed: decide.AllowHoldEnded},
		{name: "a drain after an eviction whose deadline has passed", allowed: decide.AllowHoldEnded,
			edits: []edit{cordoned, requested(v1alpha1.TriggerEviction, 10*time.Minute)}},
		{name: "a relaxed hold", edits: []edit{drained, relaxed}, allowed: decide.AllowHoldEnded},
		{name: "a release that was undone", edits: []edit{drained, inPhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonReleased, 0)},
			cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "the descheduler", eviction: descheduler, cause: v1alpha1.CauseHandoverStarted, records: v1alpha1.TriggerDescheduler},
		{name: "the descheduler, past its deadline", edits: []edit{requested(v1alpha1.TriggerDescheduler, time.Hour)}, eviction: descheduler,
			cause: v1alpha1.CauseHandoverInProgress},
		{name: "the descheduler, after another's hold relaxed", edits: []edit{drained, relaxed}, eviction: descheduler, cause: v1alpha1.CauseBackingOff},
		{name: "the descheduler, after its move failed", eviction: descheduler, cause: v1alpha1.CauseBackingOff, edits: []edit{
			requested(v1alpha1.TriggerDescheduler, time.Hour), inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDeadlineExceeded, time.Minute)}},
		{name: "a drain, after the descheduler's move failed", cause: v1alpha1.CauseHandoverStarted, records: drain, edits: []edit{
			cordoned, requested(v1alpha1.TriggerDescheduler, time.Hour), inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDeadlineExceeded, time.Minute)}},
		{name: "an eviction past the cap", eviction: decide.Eviction{CappedMoves: 10}, cause: v1alpha1.CauseTooManyMoves},
		{name: "a drain past the cap", edits: []edit{cordoned}, eviction: decide.Eviction{CappedMoves: 10}, cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "budget mode", edits: []edit{cordoned, budgetMode, ownBudget(nil)}, allowed: decide.AllowBudgetMode, records: drain},
		{name: "budget mode, opened by a Ready stand-in", edits: []edit{drained, budgetMode, ownBudget(nil), open, standInOn("b", 0)},
			allowed: decide.AllowBudgetMode},
		{name: "budget mode, opened by another's", edits: []edit{drained, budgetMode, ownBudget(nil), open}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "the descheduler, in budget mode", edits: []edit{budgetMode, ownBudget(nil)}, eviction: descheduler,
			cause: v1alpha1.CauseHandoverStarted, records: v1alpha1.TriggerDescheduler},
		{name: "budget mode before the budget exists", edits: []edit{cordoned, budgetMode}, cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "budget mode, about to be opened by another's", edits: []edit{drained, budgetMode, ownBudget(nil), siblingMoving},
			cause: v1alpha1.CauseHandoverInProgress},
		{name: "budget mode, with a Ready stand-in beside another's", cause: v1alpha1.CauseHandoverInProgress,
			edits: []edit{drained, budgetMode, ownBudget(nil), siblingMoving, standInOn("b", 0)}},
		{name: "an available stand-in beside another's", edits: []edit{drained, standInAvailable, siblingMoving}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "an available stand-in, with a sibling waiting for its turn", allowed: decide.AllowStandInAvailable,
			edits: []edit{drained, standInAvailable, withSibling(drain, time.Second, v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverPending})}},
		{name: "a stand-in that the ReplicaSet has adopted", edits: []edit{drained, standInAvailable, standInAdopted}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "budget mode, about to be opened by a rollout", cause: v1alpha1.CauseHandoverInProgress,
			edits: []edit{drained, budgetMode, ownBudget(nil), func(m *decide.Move) { m.ReplicaSets = []appsv1.ReplicaSet{{}} }}},
		{name: "budget mode, just after another move", edits: []edit{drained, budgetMode, ownBudget(nil), siblingMoved(time.Second)},
			cause: v1alpha1.CauseHandoverInProgress},
		{name: "budget mode, long after another move", edits: []edit{drained, budgetMode, ownBudget(nil), siblingMoved(time.Minute)},
			allowed: decide.AllowBudgetMode},
		{name: "budget mode with a second budget", edits: []edit{drained, budgetMode, ownBudget(nil), underBudget(1, 0)}, cause: v1alpha1.CauseHandoverInProgress},
		{name: "budget mode with a retiring budget", edits: []edit{drained, budgetMode, ownBudget(map[string]string{v1alpha1.AnnotationRetiring: ""})},
			cause: v1alpha1.CauseHandoverInProgress},
		{name: "a node with time left", edits: []edit{nodeEndsIn(2 * time.Minute)}, cause: v1alpha1.CauseHandoverStarted, records: drain},
		{name: "a node with less than the start-up time", edits: []edit{nodeEndsIn(59 * time.Second)}, allowed: decide.AllowHoldEnded},
		{name: "a node with only the grace period left", edits: []edit{drained, nodeEndsIn(30 * time.Second)}, allowed: decide.AllowHoldEnded},
		{name: "voluntary-only on a node with a deadline", edits: []edit{nodeEndsIn(time.Hour), mode(v1alpha1.HostageVoluntaryOnly)},
			allowed: decide.AllowNodeDeadline},
		{name: "voluntary-only on a spot node", cause: v1alpha1.CauseHandoverInProgress,
			edits: []edit{drained, mode(v1alpha1.HostageVoluntaryOnly), func(m *decide.Move) { m.Node.UnwatchedSpot = true }}},
		{name: "a spot node, 90 s on", allowed: decide.AllowHoldEnded,
			edits: []edit{cordoned, requested(drain, 90*time.Second), func(m *decide.Move) { m.Node.UnwatchedSpot = true }}},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := NewWithT(t)
			move, eviction := scene(test.edits...), test.eviction
			eviction.Siblings, eviction.ReplicaSets = move.Siblings, move.ReplicaSets
			verdict := decide.Answer(&move.Facts, eviction, noon)

			g.Expect(verdict.Allowed).To(Equal(test.allowed))
			g.Expect(verdict.Cause).To(Equal(test.cause))
			if test.records == "" {
				g.Expect(verdict.Record).To(BeNil())
			} else {
				g.Expect(verdict.Record).To(HaveField("Spec.Trigger", test.records))
			}
		})
	}
}

func TestModeOffCountsWhatItWouldHold(t *testing.T) {
	off := func(m *decide.Move) { m.Policy.Mode = v1alpha1.HostageOff }
	uncovered := func(m *decide.Move) { m.Policy.Source = nil }
	unmovable := func(m *decide.Move) { m.Workload.ReplicaSet = nil }
	wouldPin := func(m *decide.Move) { m.WouldPin = true }

	for name, test := range map[string]struct {
		edits   []edit
		counted bool
	}{
		"a move":                    {[]edit{off}, true},
		"a pod that cannot move":    {[]edit{off, unmovable}, false},
		"the same, under a pin":     {[]edit{off, unmovable, wouldPin}, true},
		"an object that only pins":  {[]edit{uncovered, wouldPin}, true},
		"a pod that nothing covers": {[]edit{uncovered}, false},
		"a released pod":            {[]edit{off, wouldPin, func(m *decide.Move) { m.Released = true }}, false},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := decide.Answer(&scene(test.edits...).Facts, decide.Eviction{}, noon)
			NewWithT(t).Expect(verdict).To(And(HaveField("Held()", false), HaveField("WouldHold", test.counted)))
		})
	}
}

func TestRefusalStaysTheSameFromTryToTry(t *testing.T) {
	g := NewWithT(t)
	move := scene(cordoned)
	first := decide.Answer(&move.Facts, decide.Eviction{}, noon)
	move.Handover = first.Record

	g.Expect(first.Message).To(SatisfyAll(
		ContainSubstring("Deployment web"), ContainSubstring("stand-in is available"), ContainSubstring("2030-01-01T12:10:00Z"),
		ContainSubstring("kubectl annotate pod -n shop web-1-orig understudy.sh/release=true")))
	g.Expect(decide.Answer(&move.Facts, decide.Eviction{}, noon.Add(time.Minute)).Message).To(Equal(first.Message))
}

func TestDeschedulerHearsOfAMoveInBackgroundOnlyUntilItsDeadline(t *testing.T) {
	g := NewWithT(t)
	answerAfter := func(age time.Duration) decide.Verdict {
		move := scene(requested(v1alpha1.TriggerDescheduler, age))
		move.Pod.Annotations = map[string]string{kube.AnnotationRequestEvictOnly: ""}
		return decide.Answer(&move.Facts, decide.Eviction{Descheduler: true}, noon)
	}
	g.Expect(answerAfter(time.Minute).Message).To(HavePrefix("Eviction triggered evacuation"))
	g.Expect(answerAfter(time.Hour)).To(And(HaveField("Held()", BeTrue()), HaveField("Message", Not(ContainSubstring("evacuation")))))
}

func TestWarningsNameTheirPod(t *testing.T) {
	for _, edit := range []edit{func(m *decide.Move) { m.Workload.ReplicaSet = nil }, requested(v1alpha1.TriggerDrain, time.Hour)} {
		NewWithT(t).Expect(decide.Answer(&scene(cordoned, edit).Facts, decide.Eviction{}, noon)).To(And(
			HaveField("Held()", false), HaveField("Message", ContainSubstring("pod shop/web-1-orig"))))
	}
}

func TestObstacle(t *testing.T) {
	claim := func(readOnly bool, modes ...corev1.PersistentVolumeAccessMode) edit {
		return func(m *decide.Move) {
			m.Workload.ReplicaSet.Spec.Template.Spec.Volumes = []corev1.Volume{{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data", ReadOnly: readOnly},
			}}
			m.Claims = []*corev1.PersistentVolumeClaim{{Name: "data", Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes}}}
		}
	}
	surge := func(value intstr.IntOrString) edit {
		return func(m *decide.Move) {
			m.Workload.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: &value}
		}
	}
	recreate := func(m *decide.Move) { m.Workload.Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

	for name, test := range map[string]struct {
		edits  []edit
		reason string
	}{
		"ReadWriteOnce":            {[]edit{claim(false, corev1.ReadWriteOnce)}, decide.ReasonExclusiveVolume},
		"ReadWriteOnce, read-only": {[]edit{claim(true, corev1.ReadWriteOnce)}, decide.ReasonExclusiveVolume},
		"ReadWriteOncePod":         {[]edit{claim(false, corev1.ReadWriteOncePod)}, decide.ReasonExclusiveVolume},
		"either, written":          {[]edit{claim(false, corev1.ReadWriteOnce, corev1.ReadOnlyMany)}, decide.ReasonExclusiveVolume},
		"either, only read":        {[]edit{claim(true, corev1.ReadWriteOnce, corev1.ReadOnlyMany)}, ""},
		"ReadOnlyMany":             {[]edit{claim(false, corev1.ReadOnlyMany)}, ""},
		"ReadWriteMany":            {[]edit{claim(false, corev1.ReadWriteOnce, corev1.ReadWriteMany)}, ""},
		"nodeName":                 {[]edit{func(m *decide.Move) { m.Workload.ReplicaSet.Spec.Template.Spec.NodeName = "a" }}, decide.ReasonBoundToNode},
		"Recreate":                 {[]edit{recreate}, decide.ReasonNoOverlap},
		"Recreate, overlap":        {[]edit{recreate, func(m *decide.Move) { m.Policy.AllowOverlap = true }}, ""},
		"maxSurge 0":               {[]edit{surge(intstr.FromInt32(0))}, decide.ReasonNoOverlap},
		"maxSurge 0%":              {[]edit{surge(intstr.FromString("0%"))}, decide.ReasonNoOverlap},
		"maxSurge 1%":              {[]edit{surge(intstr.FromString("1%"))}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			obstacle, _ := scene(test.edits...).Obstacle()
			NewWithT(t).Expect(obstacle.Reason).To(Equal(test.reason))
		})
	}
}
