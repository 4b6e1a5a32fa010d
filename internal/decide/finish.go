package decide

import (
	"math"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// replicaSetLag is how long the ReplicaSet gets to remove the original by itself. It needs a few milliseconds when idle,
// but the controller manager's rate limit lets it act on only some nine ReplicaSets a second.
const replicaSetLag = 100 * time.Millisecond

var lowestCost = strconv.Itoa(math.MinInt32)

// finish lets the original go, now that its stand-in is available and an eviction was asked for.
func (p planner) finish() Step {
	// The ReplicaSet removes one pod for each that it adopts, and a dry run reserves nothing of a budget: one at a time.
	if slices.ContainsFunc(p.Siblings, func(sibling v1alpha1.Handover) bool { return sibling.Status.Phase == v1alpha1.HandoverFinishing }) {
		return p.wait(v1alpha1.ReasonWaitingForTurn, "Stand-in %s is available. Another move of %s is finishing first.", p.StandIn.Name, p.Workload)
	}
	if step, closed := p.budgetClosed(); closed {
		return step
	}
	if p.canAdoptFirst() {
		return p.originalLeaving().do(ActionAdoptFirst)
	}
	return p.handedOver().do(ActionEvictFirst)
}

// budgetClosed waits on the budget's status, where trying the eviction on a timer would cost calls.
// With two budgets, or an unready original, the API server has rules of its own and is asked.
func (p planner) budgetClosed() (Step, bool) {
	if len(p.Budgets) != 1 || !kube.Ready(p.Pod) {
		return Step{}, false
	}
	budget := p.Budgets[0]
	step := p.wait(v1alpha1.ReasonWaitingForBudget,
		"Stand-in %s is available, but PodDisruptionBudget %s allows no disruption: it wants %d healthy pods and counts %d.",
		p.StandIn.Name, budget.Name, budget.Status.DesiredHealthy, budget.Status.CurrentHealthy)
	if budget.Status.ObservedGeneration < budget.Generation || budget.Status.DisruptionsAllowed < 1 {
		return step, true
	}
	// A budget that has yet to notice the last original leaving would allow one too many.
	ready := 0
	for i := range p.Budgeted {
		if kube.Ready(&p.Budgeted[i]) {
			ready++
		}
	}
	return step.wakeAt(p.now.Add(retryDelay)), ready <= int(budget.Status.DesiredHealthy)
}

// canAdoptFirst is true if the ReplicaSet, given one pod too many, is sure to remove the original.
func (p planner) canAdoptFirst() bool {
	active, available := p.countPeers()
	tie := slices.ContainsFunc(p.Peers, func(peer corev1.Pod) bool {
		return peer.UID != p.Pod.UID && kube.Active(&peer) && peer.Annotations[corev1.PodDeletionCost] == lowestCost
	}) || p.StandIn.Annotations[corev1.PodDeletionCost] == lowestCost
	return active == p.wanted() && available == active && !tie && !p.budgetShared() && !p.rollingOut()
}

// rollingOut is true if the workload might act on a moment's surplus. Its controller counts the adopted stand-in and
// the original as two available pods, and could retire one old pod too many. A lone pod beside a newer, unready version
// is safe: a Deployment tidies its versions oldest first, and stops at one that has a surplus.
func (p planner) rollingOut() bool {
	return slices.ContainsFunc(p.otherVersions(), func(other appsv1.ReplicaSet) bool {
		older := kube.OldestFirst(&other, p.Workload.ReplicaSet) < 0
		return older || other.Status.AvailableReplicas > 0 || p.wanted() > 1
	})
}

// budgetShared is true for a budget that other workloads draw on. Only a real eviction takes its share of that atomically.
func (p planner) budgetShared() bool {
	own := map[types.UID]bool{p.Workload.Ref.UID: true, p.Handover.UID: true}
	for i := range p.ReplicaSets {
		own[p.ReplicaSets[i].UID] = true
	}
	for i := range p.Siblings {
		own[p.Siblings[i].UID] = true
	}
	return slices.ContainsFunc(p.Budgeted, func(pod corev1.Pod) bool { return kube.Active(&pod) && !own[kube.Controller(&pod).UID] })
}

func (f *Facts) standInAdopted() bool {
	return f.StandIn != nil && kube.Controller(f.StandIn).Kind == kube.KindReplicaSet
}

// adopted sees the original out. If the ReplicaSet has kept it (it was scaled up, or the stand-in
// turned unready and went instead), the original gets its cost back and another stand-in.
func (p planner) adopted() (Step, bool) {
	if !p.standInAdopted() {
		return Step{}, false
	}
	if active, _ := p.countPeers(); active <= p.wanted() || !kube.Ready(p.StandIn) || !p.now.Before(p.deadline.Add(standInGrace)) {
		return p.replace(v1alpha1.ReasonStandInLost, "The ReplicaSet adopted %s but kept the original; starting another stand-in.", p.StandIn.Name), true
	}
	step := p.originalLeaving()
	if p.now.Before(step.WakeAt) {
		return step, true
	}
	step.WakeAt = p.now.Add(retryDelay)
	return step.do(ActionEvict), true
}

func (p planner) originalLeaving() Step {
	step := p.wait(v1alpha1.ReasonOriginalLeaving, "The ReplicaSet has adopted %s, and is removing the original.", p.StandIn.Name)
	step.WakeAt = p.waitingSince(v1alpha1.ReasonOriginalLeaving).Add(replicaSetLag)
	return step
}

// AdoptionFailed decides what follows when a pod could not be patched for adopting first. Evicting first costs
// no endpoint even if the stand-in is never adopted: it serves until the ReplicaSet's own new pod is available.
func AdoptionFailed(move *Move, now time.Time) Step {
	return newPlanner(move, now).handedOver().do(ActionEvictFirst)
}

// FinishRefused decides what follows when the original's eviction was refused: it is tried again until the deadline.
func FinishRefused(move *Move, err error, now time.Time) Step {
	p := newPlanner(move, now)
	step := p.wait(v1alpha1.ReasonFinishRefused, "Stand-in %s is available, but the original's eviction was refused: %v", p.StandIn.Name, err)
	return step.wakeAt(now.Add(retryDelay))
}
