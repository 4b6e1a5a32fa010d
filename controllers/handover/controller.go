// Package handover carries out moves: it creates the stand-in, waits until it is available,
// has the ReplicaSet adopt it, and ends the hold at the deadline.
package handover

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups=apps.understudy.sh,resources=handovers,verbs=get;patch;delete
// +kubebuilder:rbac:groups=apps.understudy.sh,resources=handovers/status,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=get

// Reconciler reconciles Handovers.
type Reconciler struct {
	// Client's reads wait until the cache has its own writes.
	Client client.Client
	// Cache's reads do not wait, and API's go to the API server.
	Cache  gather.Gatherer
	API    client.Reader
	Events events.Recorder
	Clock  clock.PassiveClock

	// The moves of one workload take turns, as do capped moves at starting, so that each sees what the last one did.
	workloads keymutex.KeyMutex
	capped    sync.Mutex
}

// Reconcile takes one step of a move.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	handover, err := gather.Get[v1alpha1.Handover](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	if handover == nil || handover.DeletionTimestamp != nil {
		return wake.AfterError(r.sweep(ctx, request.NamespacedName))
	}
	defer r.takeTurn(handover)()

	move, err := r.gather(ctx, handover)
	if err != nil {
		return ctrl.Result{}, err
	}
	step, err := r.act(ctx, move, decide.Next(move, r.Clock.Now()))
	if err != nil {
		return wake.AfterError(err)
	}
	if err := r.writeStatus(ctx, move, step.Status); err != nil {
		return wake.AfterError(err)
	}
	if err := errors.Join(r.discard(ctx, step.Discard), r.markOriginal(ctx, move, step.Status.Phase)); err != nil {
		return wake.AfterError(err)
	}
	return wake.At(step.WakeAt, r.Clock.Now()), nil
}

func (r *Reconciler) takeTurn(handover *v1alpha1.Handover) (done func()) {
	workload := string(decide.WorkloadOf(handover))
	r.workloads.LockKey(workload)
	starting := waitsForCap(handover)
	if starting {
		r.capped.Lock()
	}
	return func() {
		if starting {
			r.capped.Unlock()
		}
		_ = r.workloads.UnlockKey(workload) // Never fails.
	}
}

func waitsForCap(handover *v1alpha1.Handover) bool {
	return decide.Underway(handover) && decide.Capped(handover.Spec.Trigger) && handover.Status.StandIn.Name == ""
}

func (r *Reconciler) writeStatus(ctx context.Context, move *decide.Move, status v1alpha1.HandoverStatus) error {
	if equality.Semantic.DeepEqual(move.Handover.Status, status) {
		return nil
	}
	updated := move.Handover.DeepCopy()
	updated.Status = *status.DeepCopy()
	if err := r.Client.Status().Update(ctx, updated); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	r.report(ctx, move, status)
	return nil
}

// discard spares a pod that has changed: an adoption whose answer was lost may have made the pod its workload's only one.
func (r *Reconciler) discard(ctx context.Context, pods []*corev1.Pod) error {
	for _, pod := range pods {
		if err := kube.DeleteUnchanged(ctx, r.Client, pod); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting stand-in %s: %w", pod.Name, err)
		}
	}
	return nil
}

// sweep clears up after a Handover that is gone. Garbage collection does most of it, but not for a
// stand-in that the workload still controls, nor for the marks on the original.
func (r *Reconciler) sweep(ctx context.Context, key client.ObjectKey) error {
	pods, err := r.Cache.Pods(ctx, key.Namespace, store.OfHandover(key.Name))
	if len(pods) == 0 {
		return err
	}
	if live, err := gather.Get[v1alpha1.Handover](ctx, r.API, key.Namespace, key.Name); err != nil || (live != nil && live.DeletionTimestamp == nil) {
		return err
	}
	for i := range pods {
		switch pod := &pods[i]; {
		case pod.DeletionTimestamp != nil:
		case kube.StandInFor(pod) == key.Name:
			err = errors.Join(err, r.discard(ctx, []*corev1.Pod{pod}))
		default:
			err = errors.Join(err, kube.Annotate(ctx, r.Client, pod, decide.WithoutHandover(pod)))
		}
	}
	return err
}
