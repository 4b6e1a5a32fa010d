package rotation

import (
	"errors"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// Treatment is what a retirement does about one pod on its node.
type Treatment struct {
	// Record is the Handover that asks for its move, if that has yet to be written.
	Record *v1alpha1.Handover
	// Evict is true if its eviction is to be asked for.
	Evict bool
	// Last is true if that has to wait until Understudy holds nothing else there.
	Last bool
	// Stays says why the node may not be removed under it, however long the drain has taken. It is empty if it may.
	Stays string
}

// Treat decides about a pod on a retiring node. It asks the same rules as the webhook, and never evicts a pod that they hold:
// while the webhook cannot be reached, as when this very replica is stopping, that eviction would pass.
func Treat(f *decide.Facts, rotation string, timeout, now time.Time) Treatment {
	if end := f.Pod.DeletionTimestamp; end != nil {
		if now.Before(end.Time) {
			return Treatment{Stays: "is shutting down"}
		}
		return Treatment{}
	}
	if pin := TreatResident(f, now); pin.Stays != "" {
		return pin
	}
	verdict := decide.Answer(f, decide.Eviction{User: "NodeRotation " + rotation}, now)
	switch {
	case verdict.Held() || verdict.Allowed == decide.AllowStandInAvailable || verdict.Allowed == decide.AllowBudgetMode:
		return Treatment{Record: verdict.Record, Stays: "is held until it is handed over"}
	case f.BehindOwnBudget():
		return Treatment{Evict: true, Stays: "is held by Understudy's budget"}
	case f.Pod.CreationTimestamp.After(timeout): // It tolerates the cordon, and so would each of its successors.
		return Treatment{}
	}
	// The operator's pod may be the leader, whose departure would pause the handovers for an election.
	return Treatment{Evict: true, Last: f.Config.OwnPod(f.Pod)}
}

// TreatResident decides about a pod that no drain evicts, such as a DaemonSet's. Only a pin keeps the node for it.
func TreatResident(f *decide.Facts, now time.Time) Treatment {
	if until, pinned := f.PinnedUntil(now); pinned {
		return Treatment{Stays: "is pinned until " + until.UTC().Format(time.RFC3339)}
	}
	return Treatment{}
}

var holds = []metav1.CauseType{
	v1alpha1.CauseHandoverStarted, v1alpha1.CauseHandoverInProgress, v1alpha1.CauseStandIn, v1alpha1.CausePinned, v1alpha1.CauseTooManyMoves,
}

// MustAskAgain reports whether a failed eviction keeps the node even past drainTimeout. It does if the webhook knew of a hold
// that Treat did not, or if the API server gave no answer. Running out of time does not: another's webhook that hangs looks like that for ever.
func MustAskAgain(err error) bool {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return !failure.Timeout()
	}
	return apierrors.IsServiceUnavailable(err) || slices.ContainsFunc(holds, func(hold metav1.CauseType) bool { return apierrors.HasStatusCause(err, hold) })
}

// Receives reports whether a node's taints admit the pods of another, which are taken to tolerate only those of their own.
func Receives(node, from *corev1.Node) bool {
	tolerations := make([]corev1.Toleration, len(from.Spec.Taints))
	for i, taint := range from.Spec.Taints {
		tolerations[i] = corev1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
	}
	return node.UID != from.UID && !kube.Repels(node.Spec.Taints, tolerations)
}

// Beginning returns when a retirement counts as begun, if it was recorded at one time and its node is to be cordoned now.
// A long gap, as when no leader ran, must not use up the drain's timeout while pods are still landing on the node.
func Beginning(recorded, now time.Time) time.Time {
	if now.Sub(recorded) > slip {
		return now.Truncate(time.Second)
	}
	return recorded
}
