// Package wake has what the controllers share about when to reconcile.
package wake

import (
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// Options are for a controller that has deadlines to keep, so that it may neither hang nor back off for long.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   30 * time.Second,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 3*time.Second),
	}
}

// At asks for another reconcile at a time, unless that is zero.
func At(at, now time.Time) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(now), time.Millisecond)}
}

// AfterError is the result of a reconcile that failed. An error that only shows the cache
// to be behind is not reported: the event that it lacks is on its way.
func AfterError(err error) (reconcile.Result, error) {
	if Stale(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, err
}

// Stale reports whether a write failed because the object was not as the cache had it.
func Stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// Requests names objects.
func Requests[T any, P kube.Pointer[T]](objects []T) []reconcile.Request {
	requests := make([]reconcile.Request, len(objects))
	for i := range objects {
		requests[i].NamespacedName = client.ObjectKeyFromObject(P(&objects[i]))
	}
	return requests
}

// AfterStart drops the events of the initial list. It is for secondary watches: every primary object is reconciled at the start anyway.
func AfterStart() predicate.Predicate {
	return predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
}

// Reconfigured passes changes to an object's spec, labels or annotations after the start, and not those to its status.
func Reconfigured() predicate.Predicate {
	return predicate.And(AfterStart(), predicate.Or(
		predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
}

// NodeChanged passes the changes to a node that bear on a decision, and not its heartbeats.
func NodeChanged(config decide.Config) predicate.Predicate {
	describe := func(object client.Object) decide.Node {
		node, _ := object.(*corev1.Node)
		return decide.DescribeNode(node, config)
	}
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !reflect.DeepEqual(describe(e.ObjectOld), describe(e.ObjectNew))
	}}
}
