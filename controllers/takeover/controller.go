// Package takeover clears up after v0.3, which raised a Deployment's replicas where this version starts a stand-in.
//
// v0.3's budgets only lose their annotations here. They have today's name and label, so the budget
// controller converts them in place, and removes them once the hold is proven.
package takeover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// The right to patch Deployments and ReplicaSets has no marker: it is in config/components/takeover, which can be dropped.

// +kubebuilder:rbac:groups="",resources=pods,verbs=patch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=patch

// Reconciler reconciles what v0.3 has marked.
type Reconciler struct {
	// Client's reads wait until the cache has its own writes, and Cache's do not.
	Client client.Client
	Cache  gather.Gatherer
	Events events.Recorder
	Clock  clock.PassiveClock

	// firstSeen has a time for each marked Deployment. It ends the wait for a surge whose pods keep being replaced.
	firstSeen sync.Map
}

// Reconcile takes one step towards the end of a Deployment's surge.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	surge, err := r.gather(ctx, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	var wakeAt time.Time
	if surge != nil && Marked(surge.Deployment) {
		wakeAt, err = r.advance(ctx, surge)
	} else {
		r.firstSeen.Delete(request.NamespacedName)
		err = r.unmarkReplicaSets(ctx, surge)
	}
	if apierrors.IsForbidden(err) {
		return r.giveUp(ctx, surge, err)
	}
	if err != nil {
		return wake.AfterError(err)
	}
	return wake.At(wakeAt, r.Clock.Now()), nil
}

func (r *Reconciler) gather(ctx context.Context, key client.ObjectKey) (*Surge, error) {
	deployment, err := gather.Get[appsv1.Deployment](ctx, r.Client, key.Namespace, key.Name)
	if deployment == nil {
		return nil, err
	}
	surge := &Surge{Deployment: deployment, Policy: decide.PolicyOf(nil, r.Cache.Config)}
	if surge.ReplicaSets, err = r.Cache.ReplicaSets(ctx, key.Namespace, store.OwnedBy(deployment.UID)); err != nil {
		return nil, err
	}
	for i := range surge.ReplicaSets {
		pods, err := r.Cache.Pods(ctx, key.Namespace, store.OwnedBy(surge.ReplicaSets[i].UID))
		if err != nil {
			return nil, err
		}
		surge.Pods = append(surge.Pods, pods...)
	}
	if len(surge.Pods) > 0 {
		facts, err := r.Cache.Coverage(ctx, &surge.Pods[0])
		if err != nil {
			return nil, err
		}
		surge.Policy = facts.Policy
	}
	return surge, nil
}

func (r *Reconciler) advance(ctx context.Context, surge *Surge) (wakeAt time.Time, err error) {
	now, deployment := r.Clock.Now(), surge.Deployment
	seen, _ := r.firstSeen.LoadOrStore(client.ObjectKeyFromObject(deployment), now)
	firstSeen, _ := seen.(time.Time)
	step := surge.next(firstSeen, now)
	base, kept := surge.Base()
	switch {
	case step.lower:
		if err = surge.Lower(ctx, r.Client); err == nil {
			r.report(ctx, deployment, corev1.EventTypeNormal, "SurgeEnded", fmt.Sprintf("Replicas are back at %d after a surge that Understudy v0.3 began", base))
		}
	case step.unmark:
		if err = surge.UnmarkPods(ctx, r.Client); err == nil {
			err = kube.Annotate(ctx, r.Client, deployment, WithoutMarks(deployment))
		}
		if err == nil && kept != nil {
			r.report(ctx, deployment, corev1.EventTypeWarning, "ReplicasKept", fmt.Sprintf("Replicas stay at %d: %v", base, kept))
		}
	}
	return step.wakeAt, err
}

// unmarkReplicaSets comes last, since the Deployment's controller would copy the marks again.
func (r *Reconciler) unmarkReplicaSets(ctx context.Context, surge *Surge) (err error) {
	if surge == nil {
		return nil
	}
	for i := range surge.ReplicaSets {
		err = errors.Join(err, kube.Annotate(ctx, r.Client, &surge.ReplicaSets[i], WithoutMarks(&surge.ReplicaSets[i])))
	}
	return err
}

// giveUp leaves the surge to a person, or to a later grant of the right. Without their cost, its pods move like any others.
func (r *Reconciler) giveUp(ctx context.Context, surge *Surge, refusal error) (ctrl.Result, error) {
	const recheck = 10 * time.Minute // No watch tells of a new right.
	if !Marked(surge.Deployment) {
		return ctrl.Result{RequeueAfter: recheck}, nil
	}
	base, _ := surge.Base()
	r.report(ctx, surge.Deployment, corev1.EventTypeWarning, "TakeoverRefused", fmt.Sprintf(
		"Understudy cannot end a surge that v0.3 began. Scale to %d and remove the annotations %s and %s: %v", base, marks[0], marks[1], refusal))
	if err := surge.UnmarkPods(ctx, r.Client); err != nil {
		return wake.AfterError(err)
	}
	return ctrl.Result{RequeueAfter: recheck}, nil
}

func (r *Reconciler) report(ctx context.Context, deployment *appsv1.Deployment, eventType, reason, note string) {
	ctrl.LoggerFrom(ctx).Info("Took over a surge", "reason", reason, "detail", note)
	r.Events.Publish(deployment, nil, events.Event{Type: eventType, Reason: reason, Action: "TakeOver", Note: note})
}

// reconcileBudget leaves a budget with no heartbeat for v0.3's failsafe to find stale.
func (r *Reconciler) reconcileBudget(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	budget, err := gather.Get[policyv1.PodDisruptionBudget](ctx, r.Client, request.Namespace, request.Name)
	if budget == nil || !decide.OwnBudget(budget) {
		return ctrl.Result{}, err
	}
	return wake.AfterError(kube.Annotate(ctx, r.Client, budget, WithoutMarks(budget)))
}
