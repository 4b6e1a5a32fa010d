package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Why a covered pod's eviction would not be held, besides an Obstacle or a fault of the webhook. They are the webhook's own words.
const (
	ReasonOwnPod       = string(AllowOwnPod)
	ReasonOffSwitch    = string(AllowReleased)
	ReasonModeOff      = string(AllowModeOff)
	ReasonHoldEnded    = string(AllowHoldEnded)
	ReasonNodeDeadline = string(AllowNodeDeadline)
)

var (
	namespaceReleased = offSwitch("its namespace, or the operator's")
	modeOff           = Finding{ReasonModeOff, "hostageMode is off, so evictions are only counted"}
)

func offSwitch(where string) Finding {
	return Finding{ReasonOffSwitch, fmt.Sprintf("the off switch (%s) is on for %s", v1alpha1.AnnotationRelease, where)}
}

// Gap returns why an eviction of a covered pod would not be held, if it would not, pins aside. It supposes the pod
// to be Ready and not yet replaced. webhook is why the webhook holds nothing in the pod's namespace, or zero.
func (f *Facts) Gap(webhook Finding) (Finding, bool) {
	obstacle, obstructed := f.Obstacle()
	switch {
	case f.Config.OwnPod(f.Pod):
		return Finding{ReasonOwnPod, "the operator never holds its own pods"}, true
	case obstructed:
		return obstacle, true
	case !f.Policy.Protects():
		return modeOff, true
	case f.Node.Released:
		return offSwitch("node " + f.Node.Name), true
	case Released(f.Pod):
		return offSwitch("pod " + f.Pod.Name), true
	case f.Released:
		return namespaceReleased, true
	case Relaxed(f.Handover):
		return Finding{ReasonHoldEnded, fmt.Sprintf("the hold of pod %s has ended (Handover %s): %s", f.Pod.Name, f.Handover.Name, f.Handover.Status.Message)}, true
	case f.Policy.Mode == v1alpha1.HostageVoluntaryOnly && f.Node.HasDeadline():
		return Finding{ReasonNodeDeadline, fmt.Sprintf("node %s has a deadline, and hostageMode is voluntary-only", f.Node.Name)}, true
	}
	return webhook, webhook.Reason != "" && !f.BehindOwnBudget()
}

// Outage returns what keeps every eviction in some scope from being held, or zero.
func Outage(released bool, webhook Finding) Finding {
	if released {
		return namespaceReleased
	}
	return webhook
}

// BehindOwnBudget reports whether one of Understudy's budgets stands before the pod, whichever mechanism was asked for.
func (f *Facts) BehindOwnBudget() bool {
	return slices.ContainsFunc(f.Budgets, func(budget *policyv1.PodDisruptionBudget) bool {
		return OwnBudget(budget) && budget.DeletionTimestamp == nil
	})
}

// Outranked returns the objects that would cover a pod if winner did not.
func Outranked(pod *corev1.Pod, workload Workload, candidates Candidates, winner client.Object) []client.Object {
	var losers []client.Object
	for _, m := range matches(pod, workload, candidates) {
		if m.precedence != pinsOnly && m.source != winner {
			losers = append(losers, m.source)
		}
	}
	return losers
}

// budgetLag is how long a move may wait for a budget before that is news: a budget's status trails its pods.
const budgetLag = 5 * time.Second

// Stuck quotes a Handover that waits for something that may need a person, and says from when that counts. standIn may be nil.
func Stuck(handover *v1alpha1.Handover, standIn *corev1.Pod) (finding Finding, from time.Time, stuck bool) {
	status := &handover.Status
	switch status.Reason {
	case v1alpha1.ReasonUnschedulable, v1alpha1.ReasonWaitingForQuota, v1alpha1.ReasonCreateFailed, v1alpha1.ReasonFinishRefused:
		stuck = true
	case v1alpha1.ReasonWaitingForBudget:
		if stuck = status.Since != nil; stuck {
			from = status.Since.Add(budgetLag)
		}
	case v1alpha1.ReasonStandInStarting:
		if standIn != nil {
			_, stuck = kube.Trouble(standIn)
		}
	default: // The other waits end by themselves.
	}
	return Finding{string(status.Reason), fmt.Sprintf("Handover %s waits: %s", handover.Name, status.Message)}, from, stuck && Underway(handover)
}
