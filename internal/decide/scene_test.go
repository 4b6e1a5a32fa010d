package decide_test

import (
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/standin"
)

// noon is "now" in every scene.
var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func before(d time.Duration) time.Time { return noon.Add(-d) }

// scene is a protected one-replica Deployment whose pod is Ready on node a, changed by each of its edits in turn.
func scene(edits ...edit) *decide.Move {
	config := decide.DefaultConfig()
	replicaSet := &appsv1.ReplicaSet{
		Name: "web-1", UID: "rs", Annotations: map[string]string{v1alpha1.AnnotationTemplateHash: "hash"},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(1))},
	}
	move := &decide.Move{
		Config: config,
		Pod:    scenePod("web-1-orig", "a", "ReplicaSet", "rs", time.Hour),
		Node:   decide.Node{Name: "a"},
		Workload: decide.Workload{
			Ref:        metav1.OwnerReference{Kind: "Deployment", Name: "web", UID: "deployment"},
			ReplicaSet: replicaSet, Deployment: &appsv1.Deployment{}, Replicas: 1,
		},
		Policy: decide.PolicyOf(&v1alpha1.Understudy{}, config),
	}
	for _, edit := range edits {
		edit(move)
	}
	if move.Pod != nil {
		move.Peers = append(move.Peers, *move.Pod)
	}
	if move.StandIn != nil && move.StandIn.Labels[v1alpha1.LabelHandover] != "" {
		move.Labelled = append(move.Labelled, move.StandIn)
	} else if move.StandIn != nil {
		move.Peers = append(move.Peers, *move.StandIn)
	}
	if len(move.Budgets) > 0 && move.StandIn != nil {
		move.Budgeted = append(append(move.Budgeted, move.Peers...), *move.StandIn)
	}
	if move.Workload.ReplicaSet != nil {
		move.ReplicaSets = append(move.ReplicaSets, *move.Workload.ReplicaSet)
	}
	return move
}

type edit = func(*decide.Move)

// notReady is an age of readiness.
const notReady time.Duration = -1

func scenePod(name, node, ownerKind string, owner types.UID, readyFor time.Duration) *corev1.Pod {
	pod := &corev1.Pod{
		Namespace: "shop", Name: name, UID: types.UID(name), Labels: map[string]string{}, Annotations: map[string]string{},
		OwnerReferences: []metav1.OwnerReference{{Kind: ownerKind, UID: owner, Controller: new(true)}},
		Spec:            corev1.PodSpec{NodeName: node},
	}
	if readyFor != notReady {
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(before(readyFor))},
		}
	}
	return pod
}

func sceneHandover(name string, trigger v1alpha1.Trigger, age time.Duration) *v1alpha1.Handover {
	return &v1alpha1.Handover{
		Namespace: "shop", Name: name, UID: types.UID(name), Generation: 1, OwnerReferences: []metav1.OwnerReference{{UID: "deployment"}},
		Spec: v1alpha1.HandoverSpec{
			PodName: "web-1-orig", PodUID: "web-1-orig",
			Request: v1alpha1.Request{Trigger: trigger, RequestedAt: new(metav1.NewMicroTime(before(age)))},
		},
		Status: v1alpha1.HandoverStatus{ObservedGeneration: 1},
	}
}

func cordoned(m *decide.Move) { m.Node.Draining, m.Node.ManualCordon = true, true }

func nodeEndsIn(d time.Duration) edit {
	return func(m *decide.Move) {
		m.Node = decide.DescribeNode(&corev1.Node{Name: "a", Spec: corev1.NodeSpec{Taints: []corev1.Taint{
			{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(noon.Add(d).Unix(), 10), Effect: corev1.TaintEffectNoSchedule},
		}}}, m.Config)
	}
}

func tolerant(m *decide.Move) {
	m.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func requested(trigger v1alpha1.Trigger, age time.Duration) edit {
	return func(m *decide.Move) { m.Handover = sceneHandover("move", trigger, age) }
}

// drained is a cordon and an eviction, a minute ago.
func drained(m *decide.Move) {
	cordoned(m)
	requested(v1alpha1.TriggerDrain, time.Minute)(m)
	m.Handover.Spec.ManualCordon = true
}

func inPhase(phase v1alpha1.HandoverPhase, reason v1alpha1.HandoverReason, age time.Duration) edit {
	return func(m *decide.Move) {
		status := &m.Handover.Status
		status.Phase, status.Reason, status.Since = phase, reason, new(metav1.NewMicroTime(before(age)))
		if phase.Ended() {
			status.EndedAt = status.Since
		}
	}
}

func standInOn(node string, readyFor time.Duration) edit {
	return func(m *decide.Move) {
		m.StandIn = scenePod(standin.Name(m.Handover), node, "Handover", m.Handover.UID, readyFor)
		m.StandIn.CreationTimestamp = metav1.NewTime(noon)
		m.StandIn.Labels[v1alpha1.LabelHandover] = m.Handover.Name
		m.StandIn.Annotations[v1alpha1.AnnotationTemplateHash] = "hash"
		m.Handover.Status.StandIn.Name = m.StandIn.Name
	}
}

var (
	standInAvailable = standInOn("b", 10*time.Second)
	standInStarting  = standInOn("b", notReady)
)

func standInAdopted(m *decide.Move) { m.StandIn = standin.Adopted(m.StandIn, m.Workload.ReplicaSet) }

func originalTerminating(m *decide.Move) { m.Pod.DeletionTimestamp = &metav1.Time{Time: noon} }

func podPinned(m *decide.Move) { m.PinFor = time.Hour }

func wantsReplicas(n int32) edit {
	return func(m *decide.Move) { m.Workload.ReplicaSet.Spec.Replicas = &n }
}

func withPeer(readyFor time.Duration) edit {
	return func(m *decide.Move) {
		m.Peers = append(m.Peers, *scenePod("web-1-peer", "c", "ReplicaSet", "rs", readyFor))
	}
}

func withSibling(trigger v1alpha1.Trigger, age time.Duration, status v1alpha1.HandoverStatus) edit {
	return func(m *decide.Move) {
		sibling := sceneHandover("sibling", trigger, age)
		sibling.Status, sibling.Status.ObservedGeneration = status, 1
		m.Siblings = append(m.Siblings, *sibling)
	}
}

func underBudget(allowed, desired int32) edit {
	return func(m *decide.Move) {
		m.Budgets = append(m.Budgets, &policyv1.PodDisruptionBudget{
			Name:   "web",
			Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, DesiredHealthy: desired},
		})
	}
}
