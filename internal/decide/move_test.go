package decide_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

// outcome is a step, in short.
type outcome struct {
	action   decide.Action
	phase    v1alpha1.HandoverPhase
	reason   v1alpha1.HandoverReason
	discards int
}

func outcomeOf(step decide.Step) outcome {
	return outcome{step.Action, step.Status.Phase, step.Status.Reason, len(step.Discard)}
}

type moveTest struct {
	edits []edit
	want  outcome
}

func runMoves(t *testing.T, tests map[string]moveTest) {
	t.Helper()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(outcomeOf(decide.Next(scene(test.edits...), noon))).To(Equal(test.want))
		})
	}
}

var (
	creates     = outcome{decide.ActionCreate, v1alpha1.HandoverStarting, v1alpha1.ReasonStandInStarting, 0}
	keepsOn     = outcome{"", v1alpha1.HandoverStarting, v1alpha1.ReasonStandInStarting, 0}
	waitsTurn   = outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForTurn, 0}
	replaces    = outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonStandInLost, 1}
	adoptsFirst = outcome{decide.ActionAdoptFirst, v1alpha1.HandoverFinishing, v1alpha1.ReasonOriginalLeaving, 0}
	evictsFirst = outcome{decide.ActionEvictFirst, v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, 0}
)

func callsOff(reason v1alpha1.HandoverReason) outcome {
	return outcome{"", v1alpha1.HandoverCalledOff, reason, 1}
}

func TestStartingAMove(t *testing.T) {
	surging := withSibling(v1alpha1.TriggerDrain, 0, v1alpha1.HandoverStatus{StandIn: v1alpha1.StandInStatus{Name: "other"}})
	queued := v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverPending, Reason: v1alpha1.ReasonWaitingForTurn}
	early := requested(v1alpha1.TriggerEarlyStart, 2*time.Minute)
	quotaFullFor := func(age time.Duration) edit {
		return func(m *decide.Move) {
			m.Workload.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{
				Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota: pods", LastTransitionTime: metav1.NewTime(before(age)),
			}}
		}
	}
	quotaFull := quotaFullFor(0)
	gaveWay := func(age time.Duration) edit { return inPhase(v1alpha1.HandoverPending, v1alpha1.ReasonGaveWay, age) }
	starving := func(m *decide.Move) {
		m.Starved = []v1alpha1.Handover{*sceneHandover("other", v1alpha1.TriggerDrain, time.Minute)}
	}
	standInsNodeEnds := func(m *decide.Move) { m.StandInNode.Draining, m.StandInNode.EndsAt = true, noon.Add(5*time.Minute) }
	runMoves(t, map[string]moveTest{
		"a new request": {[]edit{drained}, creates},
		"a hand-made one is bound first": {
			[]edit{requested(v1alpha1.TriggerManual, 0), func(m *decide.Move) { m.Handover.Spec.PodUID = "" }},
			outcome{action: decide.ActionBind},
		},
		"a hand-made one needs no policy":  {[]edit{requested(v1alpha1.TriggerManual, 0), func(m *decide.Move) { m.Policy.Source = nil }}, creates},
		"a sibling has the one stand-in":   {[]edit{drained, surging}, waitsTurn},
		"no limit on stand-ins":            {[]edit{drained, surging, func(m *decide.Move) { m.Policy.Surge = 0 }}, creates},
		"no limit on a node that ends":     {[]edit{drained, surging, nodeEndsIn(time.Hour)}, creates},
		"an older sibling goes first":      {[]edit{drained, withSibling(v1alpha1.TriggerDrain, time.Hour, queued)}, waitsTurn},
		"an older early start does not":    {[]edit{drained, withSibling(v1alpha1.TriggerEarlyStart, time.Hour, queued)}, creates},
		"an early start waits for a claim": {[]edit{cordoned, early, standInStarting, withSibling(v1alpha1.TriggerDrain, time.Second, queued)}, keepsOn},
		"but not for long": {[]edit{cordoned, early, standInAvailable, withSibling(v1alpha1.TriggerDrain, time.Minute, queued)},
			outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForTurn, 1}},
		"past the cap": {[]edit{requested(v1alpha1.TriggerManual, 0), func(m *decide.Move) {
			m.Config.MaxOptional, m.CappedMoves = 1, []v1alpha1.Handover{*sceneHandover("older", v1alpha1.TriggerManual, time.Minute)}
		}}, waitsTurn},
		"a pinned pod": {[]edit{drained, podPinned}, outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonPinned, 0}},
		"a creation cut short": {
			[]edit{drained, standInStarting, func(m *decide.Move) { m.StandIn.OwnerReferences[0].UID = "deployment" }},
			outcome{decide.ActionOwn, keepsOn.phase, keepsOn.reason, 0},
		},
		"a rollout needs the quota": {[]edit{drained, standInStarting, quotaFull}, outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonGaveWay, 1}},
		"an available one keeps it": {[]edit{drained, standInAvailable, quotaFull}, adoptsFirst},
		"a failed stand-in":         {[]edit{drained, standInStarting, func(m *decide.Move) { m.StandIn.Status.Phase = corev1.PodFailed }}, replaces},
		"a changed template": {
			[]edit{drained, standInAvailable, func(m *decide.Move) { m.StandIn.Annotations[v1alpha1.AnnotationTemplateHash] = "old" }}, replaces,
		},
		"a stand-in on the same node":   {[]edit{drained, standInOn("a", time.Minute)}, replaces},
		"which is fine without drain":   {[]edit{requested(v1alpha1.TriggerEviction, 0), standInOn("a", time.Minute)}, adoptsFirst},
		"an idle one in another drain":  {[]edit{cordoned, early, standInAvailable, func(m *decide.Move) { m.StandInNode.Draining = true }}, replaces},
		"a claimed one finishes there":  {[]edit{drained, standInAvailable, func(m *decide.Move) { m.StandInNode.Draining = true }}, adoptsFirst},
		"a rollout that gets the quota": {[]edit{drained, gaveWay(time.Second), quotaFull}, outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonGaveWay, 0}},
		"one that never uses it":        {[]edit{drained, gaveWay(time.Minute), quotaFullFor(time.Minute)}, creates},
		"is not given way to again":     {[]edit{drained, standInStarting, quotaFullFor(time.Minute)}, keepsOn},
		"an idle stand-in in a held pod's quota": {
			[]edit{cordoned, early, standInAvailable, starving}, outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForTurn, 1},
		},
		"does not come back meanwhile":   {[]edit{cordoned, early, starving}, waitsTurn},
		"a stand-in on a node that ends": {[]edit{drained, standInAvailable, standInsNodeEnds}, replaces},
		"later than the original's":      {[]edit{drained, standInAvailable, standInsNodeEnds, nodeEndsIn(2 * time.Minute)}, adoptsFirst},
		"stand-ins that keep failing": {[]edit{drained, func(m *decide.Move) {
			m.Handover.Status.StandIn = v1alpha1.StandInStatus{Attempt: 5, CreatedAt: new(metav1.NewTime(before(time.Second)))}
		}}, outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonStandInLost, 0}},
	})
}

func TestFinishingAMove(t *testing.T) {
	finishing := func(age time.Duration) edit {
		return inPhase(v1alpha1.HandoverFinishing, v1alpha1.ReasonOriginalLeaving, age)
	}
	otherVersion := func(name string, newerBy time.Duration, available int32) edit {
		return func(m *decide.Move) {
			m.ReplicaSets = append(m.ReplicaSets, appsv1.ReplicaSet{
				Name: name, CreationTimestamp: metav1.NewTime(m.Workload.ReplicaSet.CreationTimestamp.Add(newerBy)),
				Status: appsv1.ReplicaSetStatus{AvailableReplicas: available},
			})
		}
	}
	onBudget := outcome{"", v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForBudget, 0}
	runMoves(t, map[string]moveTest{
		"normally":         {[]edit{drained, standInAvailable}, adoptsFirst},
		"while it settles": {[]edit{drained, standInOn("b", 2*time.Second)}, outcome{"", v1alpha1.HandoverStarting, v1alpha1.ReasonSettling, 0}},
		"before minReadySeconds": {[]edit{drained, standInAvailable, func(m *decide.Move) { m.Workload.ReplicaSet.Spec.MinReadySeconds = 30 }},
			outcome{"", v1alpha1.HandoverStarting, v1alpha1.ReasonSettling, 0}},
		"after a flap": {[]edit{drained, standInOn("b", time.Second), func(m *decide.Move) {
			m.Handover.Status.StandIn.ReadySince = new(metav1.NewMicroTime(before(time.Minute)))
		}}, outcome{"", v1alpha1.HandoverStarting, v1alpha1.ReasonSettling, 0}},
		"with no eviction": {[]edit{cordoned, requested(v1alpha1.TriggerEarlyStart, time.Minute), standInAvailable},
			outcome{"", v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForEviction, 0}},
		"beside an unready pod": {[]edit{drained, standInAvailable, wantsReplicas(2), withPeer(notReady)}, evictsFirst},
		"beside a missing pod":  {[]edit{drained, standInAvailable, wantsReplicas(2)}, evictsFirst},
		"beside a pod with the lowest cost": {[]edit{drained, standInAvailable, wantsReplicas(2), withPeer(time.Hour), func(m *decide.Move) {
			m.Peers[0].Annotations[corev1.PodDeletionCost] = "-2147483648"
		}}, evictsFirst},
		"beside a newer version that is not available": {[]edit{drained, standInAvailable, otherVersion("web-0", time.Second, 0)}, adoptsFirst},
		"beside one that is":                           {[]edit{drained, standInAvailable, otherVersion("web-0", time.Second, 1)}, evictsFirst},
		"beside an older version":                      {[]edit{drained, standInAvailable, otherVersion("web-2", -time.Second, 0)}, evictsFirst},
		"beside one that is older by name alone":       {[]edit{drained, standInAvailable, otherVersion("web-0", 0, 0)}, evictsFirst},
		"beside another finish": {
			[]edit{drained, standInAvailable, withSibling(v1alpha1.TriggerDrain, 0, v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverFinishing})},
			outcome{"", v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForTurn, 0}},
		"under an open budget":                 {[]edit{drained, standInAvailable, underBudget(1, 1)}, adoptsFirst},
		"under a closed budget":                {[]edit{drained, standInAvailable, underBudget(0, 2)}, onBudget},
		"under a budget that is open by error": {[]edit{drained, standInAvailable, underBudget(1, 2)}, onBudget},
		"under a shared budget": {[]edit{drained, standInAvailable, underBudget(1, 1), func(m *decide.Move) {
			m.Budgeted = append(m.Budgeted, *scenePod("api", "c", "ReplicaSet", "another", time.Hour))
		}}, evictsFirst},
		"just adopted": {[]edit{drained, standInAvailable, standInAdopted, finishing(0)}, outcome{"", adoptsFirst.phase, adoptsFirst.reason, 0}},
		"a slow ReplicaSet": {[]edit{drained, standInAvailable, standInAdopted, finishing(time.Second)},
			outcome{decide.ActionEvict, adoptsFirst.phase, adoptsFirst.reason, 0}},
		"a ReplicaSet that grew": {
			[]edit{drained, standInAvailable, standInAdopted, finishing(time.Second), wantsReplicas(2)},
			outcome{"", replaces.phase, replaces.reason, 0},
		},
		"an adopted one that fails": {[]edit{drained, standInStarting, standInAdopted, finishing(time.Second)}, outcome{"", replaces.phase, replaces.reason, 0}},
		"the original has left": {
			[]edit{drained, standInAvailable, standInAdopted, originalTerminating},
			outcome{"", evictsFirst.phase, evictsFirst.reason, 0},
		},
	})
}

func TestWhenTheOriginalGoesFirst(t *testing.T) {
	useless := callsOff(v1alpha1.ReasonOriginalGone)
	late := requested(v1alpha1.TriggerDrain, 10*time.Minute)
	ranOut := outcome{"", v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded, 0}
	runMoves(t, map[string]moveTest{
		"at the deadline": {[]edit{late, standInStarting, originalTerminating}, ranOut},
		"at the deadline, and is gone by now": {[]edit{late, standInStarting, func(m *decide.Move) {
			m.Pod, m.Handover.Status.Deadline = nil, new(metav1.NewTime(noon))
		}}, ranOut},
		"at its node's deadline, and is gone by now": {[]edit{late, nodeEndsIn(0), standInStarting, func(m *decide.Move) {
			m.Pod, m.Handover.Status.Deadline = nil, new(metav1.NewTime(noon))
		}}, ranOut},
		"at the deadline, with a Ready stand-in": {
			[]edit{late, standInAvailable, originalTerminating},
			outcome{decide.ActionAdopt, v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, 0},
		},
		"a Ready stand-in": {
			[]edit{drained, standInAvailable, originalTerminating},
			outcome{decide.ActionAdopt, v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, 0},
		},
		"a starting stand-in": {
			[]edit{drained, standInStarting, originalTerminating},
			outcome{decide.ActionAdopt, v1alpha1.HandoverCompleted, v1alpha1.ReasonOriginalGone, 0},
		},
		"one with no node": {[]edit{drained, standInOn("", notReady), originalTerminating}, useless},
		"one that is crashing": {[]edit{drained, standInStarting, originalTerminating, func(m *decide.Move) {
			m.StandIn.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 4}}
		}}, useless},
		"a ReplicaSet scaled to 0":  {[]edit{drained, standInAvailable, originalTerminating, wantsReplicas(0)}, useless},
		"a ReplicaSet that is full": {[]edit{drained, standInAvailable, originalTerminating, withPeer(time.Second)}, useless},
	})
}

func TestEndingAMove(t *testing.T) {
	uncordoned := func(m *decide.Move) { m.Node = decide.Node{Name: "a"} }
	overdue := func(trigger v1alpha1.Trigger) edit { return requested(trigger, 10*time.Minute) }
	relaxes := func(reason v1alpha1.HandoverReason) outcome { return outcome{"", v1alpha1.HandoverRelaxed, reason, 0} }
	runMoves(t, map[string]moveTest{
		"a lifted cordon":               {[]edit{drained, standInStarting, uncordoned}, callsOff(v1alpha1.ReasonDrainEnded)},
		"a cordon lifted too late":      {[]edit{drained, standInAvailable, uncordoned}, adoptsFirst},
		"a lifted taint":                {[]edit{requested(v1alpha1.TriggerDrain, time.Minute), standInStarting}, keepsOn},
		"a lifted taint, never evicted": {[]edit{requested(v1alpha1.TriggerEarlyStart, time.Minute), standInAvailable}, callsOff(v1alpha1.ReasonDrainEnded)},
		"a drain's deadline":            {[]edit{cordoned, overdue(v1alpha1.TriggerDrain), standInStarting}, relaxes(v1alpha1.ReasonDeadlineExceeded)},
		"an eviction's deadline":        {[]edit{overdue(v1alpha1.TriggerEviction), standInStarting}, relaxes(v1alpha1.ReasonDeadlineExceeded)},
		"a node's deadline":             {[]edit{drained, standInStarting, nodeEndsIn(30 * time.Second)}, relaxes(v1alpha1.ReasonNodeDeadline)},
		"an optional move's deadline":   {[]edit{overdue(v1alpha1.TriggerDescheduler), standInStarting}, callsOff(v1alpha1.ReasonDeadlineExceeded)},
		"an early start's deadline":     {[]edit{cordoned, overdue(v1alpha1.TriggerEarlyStart), standInAvailable}, callsOff(v1alpha1.ReasonUnclaimed)},
		"a pinned pod's deadline":       {[]edit{cordoned, overdue(v1alpha1.TriggerDrain), standInStarting, podPinned}, callsOff(v1alpha1.ReasonPinned)},
		"the off switch":                {[]edit{drained, standInStarting, func(m *decide.Move) { m.Released = true }}, relaxes(v1alpha1.ReasonReleased)},
		"a deleted Understudy": {
			[]edit{drained, standInStarting, func(m *decide.Move) { m.Policy.Source = nil }}, callsOff(v1alpha1.ReasonNotProtected),
		},
		"another Handover of the pod": {
			[]edit{drained, standInStarting, func(m *decide.Move) { m.Rival = &v1alpha1.Handover{} }}, callsOff(v1alpha1.ReasonDuplicate),
		},
	})
}

func TestTidyingUp(t *testing.T) {
	relaxed := func(age time.Duration) edit {
		return inPhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded, age)
	}
	stays := func(action decide.Action, discards int) outcome {
		return outcome{action, v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded, discards}
	}
	evicted, early := requested(v1alpha1.TriggerEviction, 19*time.Minute), requested(v1alpha1.TriggerEarlyStart, 2*time.Hour)
	unclaimed := inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonUnclaimed, time.Hour)
	runMoves(t, map[string]moveTest{
		"an unscheduled stand-in goes at once": {[]edit{drained, standInOn("", notReady), relaxed(0)}, stays("", 1)},
		"a scheduled one lingers":              {[]edit{drained, standInStarting, relaxed(59 * time.Second)}, stays("", 0)},
		"for a minute":                         {[]edit{drained, standInStarting, relaxed(time.Minute)}, stays("", 1)},
		"and is adopted if the original goes":  {[]edit{drained, standInStarting, relaxed(time.Second), originalTerminating}, stays(decide.ActionAdopt, 0)},
		"the record stays through the drain":   {[]edit{drained, relaxed(24 * time.Hour)}, stays("", 0)},
		"or for one more deadline":             {[]edit{evicted, relaxed(9 * time.Minute)}, stays("", 0)},
		"and then goes":                        {[]edit{evicted, relaxed(10 * time.Minute)}, stays(decide.ActionForget, 0)},
		"counting from the deadline":           {[]edit{requested(v1alpha1.TriggerEviction, time.Hour), relaxed(0)}, stays(decide.ActionForget, 0)},
		"but not before a terminating stand-in": {[]edit{evicted, standInStarting, relaxed(time.Hour), func(m *decide.Move) {
			m.StandIn.DeletionTimestamp, m.Handover.Status.StandIn.Name = &metav1.Time{Time: noon}, ""
		}}, stays("", 0)},
		"an early start is spent for this cordon": {[]edit{cordoned, early, unclaimed}, outcome{"", v1alpha1.HandoverCalledOff, v1alpha1.ReasonUnclaimed, 0}},
		"and not for the next":                    {[]edit{early, unclaimed}, outcome{"", v1alpha1.HandoverCalledOff, v1alpha1.ReasonDrainEnded, 0}},
	})
}

func TestRecordOfACompletedMove(t *testing.T) {
	completed := func(trigger v1alpha1.Trigger, age time.Duration) []edit {
		return []edit{requested(trigger, 2*time.Hour), originalTerminating, inPhase(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, age)}
	}
	kept := outcome{"", v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, 0}
	forgotten := outcome{decide.ActionForget, v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver, 0}
	runMoves(t, map[string]moveTest{
		"a drain's goes after five minutes": {completed(v1alpha1.TriggerDrain, 5*time.Minute), forgotten},
		"the descheduler's stays":           {completed(v1alpha1.TriggerDescheduler, 59*time.Minute), kept},
		"for an hour":                       {completed(v1alpha1.TriggerDescheduler, time.Hour), forgotten},
	})
}

func TestPlacement(t *testing.T) {
	tainted := func(m *decide.Move) {
		m.Node = decide.DescribeNode(&corev1.Node{
			Name: "a",
			Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}},
		}, m.Config)
	}
	karpenter := func(m *decide.Move) { m.Karpenter = true }
	for name, test := range map[string]struct {
		edits []edit
		avoid string
	}{
		"a drain":                             {[]edit{drained, tainted}, "a"},
		"the descheduler":                     {[]edit{requested(v1alpha1.TriggerDescheduler, 0), karpenter}, "a"},
		"an eviction with no drain":           {[]edit{requested(v1alpha1.TriggerEviction, 0)}, ""},
		"one whose node has begun to drain":   {[]edit{requested(v1alpha1.TriggerEviction, 0), cordoned}, "a"},
		"Karpenter, which ignores such a pod": {[]edit{drained, tainted, karpenter}, ""},
		"unless the pod tolerates its taint":  {[]edit{drained, tainted, karpenter, tolerant}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(decide.Next(scene(test.edits...), noon)).To(And(HaveField("Action", decide.ActionCreate), HaveField("AvoidNode", test.avoid)))
		})
	}
}

func TestCreateFailed(t *testing.T) {
	forbidden := func(text string) error {
		return apierrors.NewForbidden(corev1.Resource("pods"), "web", errors.New(text))
	}
	policy, quota := forbidden("denied by policy"), forbidden("exceeded quota: pods")
	failedBefore := inPhase(v1alpha1.HandoverPending, v1alpha1.ReasonCreateFailed, time.Second)
	refused := outcome{"", v1alpha1.HandoverRelaxed, v1alpha1.ReasonStandInRefused, 0}
	retries := outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonCreateFailed, 0}

	for name, test := range map[string]struct {
		edits      []edit
		err        error
		neighbours decide.Neighbours
		want       outcome
	}{
		"a policy": {[]edit{drained}, policy, decide.Neighbours{Surging: true}, refused},
		"a policy, optional": {
			[]edit{requested(v1alpha1.TriggerManual, 0)}, policy, decide.Neighbours{},
			outcome{"", v1alpha1.HandoverCalledOff, refused.reason, 0},
		},
		"a server error":       {[]edit{drained, failedBefore}, apierrors.NewInternalError(errors.New("etcd")), decide.Neighbours{}, retries},
		"a quota, once":        {[]edit{drained}, quota, decide.Neighbours{}, retries},
		"a quota, again":       {[]edit{drained, failedBefore}, quota, decide.Neighbours{}, refused},
		"a quota that may lag": {[]edit{drained, failedBefore}, quota, decide.Neighbours{Surged: true}, retries},
		"a quota in another's use": {
			[]edit{drained, failedBefore}, quota, decide.Neighbours{Surging: true},
			outcome{"", v1alpha1.HandoverPending, v1alpha1.ReasonWaitingForQuota, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			step := decide.CreateFailed(scene(test.edits...), test.err, test.neighbours, noon)
			g.Expect(outcomeOf(step)).To(Equal(test.want))
			g.Expect(step.Status.Message).To(ContainSubstring(test.err.Error()))
		})
	}
}
