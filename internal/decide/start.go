package decide

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/standin"
)

const (
	// maxReplaceDelay bounds the back-off between stand-ins that keep getting lost.
	maxReplaceDelay = 30 * time.Second
	// retryDelay spaces out requests that the API server refused, where no watch says when to try again.
	retryDelay = 2 * time.Second
	// A quota's count lags behind the pods that it counts, so its refusal is final only once it has stood for a while.
	// It lags longer after other moves, whose originals the controller manager has yet to subtract.
	quotaLag, quotaLagAfterMoves = 500 * time.Millisecond, 10 * time.Second
)

// noStandIn creates one as soon as it is this move's turn.
func (p planner) noStandIn() (Step, bool) {
	if p.StandIn != nil {
		return Step{}, false
	}
	status := p.Handover.Status
	switch at := replaceAt(status.StandIn); {
	case p.wanted() == 0:
		return p.wait(v1alpha1.ReasonWaitingForTurn, "ReplicaSet %s is scaling to 0, so the original needs no stand-in.", p.Workload.ReplicaSet.Name), true
	case p.surgedFor():
		return p.wait(v1alpha1.ReasonWaitingForTurn, "Waiting for the extra pod that v0.3 added to %s, which replaces this one.", p.Workload), true
	case status.Reason == v1alpha1.ReasonGaveWay && !p.quotaNeededSince().IsZero() && p.now.Before(p.gaveWayUntil()):
		return p.wait(v1alpha1.ReasonGaveWay, gaveWayToRollout, p.Workload).wakeAt(p.gaveWayUntil()), true
	case p.inTheWay():
		return p.wait(v1alpha1.ReasonWaitingForTurn, gaveWayToHold), true
	case p.Policy.Surge > 0 && !p.Node.HasDeadline() && p.ahead(p.Siblings) >= p.Policy.Surge:
		return p.wait(v1alpha1.ReasonWaitingForTurn, "Waiting for another move of %s: surgeReplicas is %d.", p.Workload, p.Policy.Surge), true
	case Capped(p.trigger()) && !p.Node.Draining && p.ahead(p.CappedMoves) >= p.Config.MaxOptional:
		return p.wait(v1alpha1.ReasonWaitingForTurn, "Waiting for another move: at most %d run at a time with no drain behind them.", p.Config.MaxOptional), true
	case p.now.Before(at):
		return p.wait(v1alpha1.ReasonStandInLost, "%d stand-ins were lost; the next starts at %s.", status.StandIn.Attempt, timestamp(at)).wakeAt(at), true
	}
	name := standin.Name(p.Handover)
	step := p.waitForReady(name).do(ActionCreate)
	step.Status.StandIn.Name, step.Status.StandIn.CreatedAt = name, new(metav1.NewTime(p.now.Truncate(time.Second)))
	step.AvoidNode = p.avoidNode()
	return step, true
}

// surgedFor is true until the takeover has ended a surge that v0.3 began for the original.
func (p planner) surgedFor() bool {
	deployment := p.Workload.Deployment
	return deployment != nil && deployment.Annotations[v1alpha1.AnnotationBaseReplicas] != "" && p.Pod.Annotations[corev1.PodDeletionCost] == v1alpha1.SurgedCost
}

func replaceAt(standIn v1alpha1.StandInStatus) time.Time {
	if standIn.Attempt < 2 || standIn.CreatedAt == nil {
		return time.Time{}
	}
	return standIn.CreatedAt.Add(min(time.Second<<min(standIn.Attempt-2, 10), maxReplaceDelay))
}

// ahead counts the moves that have a stand-in, or get one before this move does.
func (p planner) ahead(others []v1alpha1.Handover) int {
	count := 0
	for i := range others {
		other := &others[i]
		hasStandIn := other.Status.StandIn.Name != "" && other.Status.Phase != v1alpha1.HandoverCompleted
		if hasStandIn || (Underway(other) && other.Status.Reason != v1alpha1.ReasonPinned && byUrgency(other, p.Handover) < 0) {
			count++
		}
	}
	return count
}

// mustLeaveNode is false for an eviction that has nothing to do with the node, such as the Vertical Pod Autoscaler's.
func (p planner) mustLeaveNode() bool {
	return p.trigger() != v1alpha1.TriggerEviction || p.Node.Draining
}

// avoidNode is the node to ban in the stand-in's affinity. Karpenter provisions nothing for a pod that
// names a node there, by field or by label, so beside Karpenter a node's own taint does the job where it can.
func (p planner) avoidNode() string {
	if !p.mustLeaveNode() || (p.Karpenter && p.Node.repels(p.Pod.Spec.Tolerations)) {
		return ""
	}
	return p.Pod.Spec.NodeName
}

// namesQuota reads text because nothing else tells a full quota from any other 403.
func namesQuota(message string) bool {
	return strings.Contains(message, "exceeded quota") || strings.Contains(message, "status unknown for quota")
}

// Refusal reports whether an error is the API server's considered no, which a retry would only repeat.
func Refusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// Neighbours says what the other moves in a namespace have to do with its quota.
type Neighbours struct {
	// Surging is true if one has an extra pod now: a stand-in, or an original that is still terminating.
	Surging bool
	// Surged is true if one has had a stand-in, or may just have made one.
	Surged bool
}

// CreateFailed decides what follows when the stand-in could not be created.
func CreateFailed(move *Move, err error, neighbours Neighbours, now time.Time) Step {
	p := newPlanner(move, now)
	retry := p.wait(v1alpha1.ReasonCreateFailed, "The stand-in could not be created: %v", err).wakeAt(now.Add(retryDelay))
	if !Refusal(err) {
		return retry
	}
	if namesQuota(err.Error()) {
		if neighbours.Surging || p.rolloutTookQuota() {
			return p.wait(v1alpha1.ReasonWaitingForQuota, "Waiting for quota that other pods in transit are using: %v", err).wakeAt(now.Add(retryDelay))
		}
		lag := quotaLag
		if neighbours.Surged {
			lag = quotaLagAfterMoves
		}
		if final := p.waitingSince(v1alpha1.ReasonCreateFailed).Add(lag); now.Before(final) {
			return retry.wakeAt(final)
		}
	}
	return p.fail(v1alpha1.ReasonStandInRefused, "The stand-in was refused: %v", err)
}

// rolloutTookQuota is true while a pod that an earlier stand-in gave way to is starting. It will replace the original by itself.
func (p planner) rolloutTookQuota() bool {
	return p.Handover.Status.StandIn.Attempt > 0 && len(p.otherVersions()) > 0
}

// otherVersions are the workload's other ReplicaSets that want pods.
func (p planner) otherVersions() []appsv1.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(p.ReplicaSets), func(replicaSet appsv1.ReplicaSet) bool {
		return replicaSet.UID == p.Workload.ReplicaSet.UID || ptr.Deref(replicaSet.Spec.Replicas, 1) == 0
	})
}
