package status

import (
	"context"
	"errors"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// SetupWithManager starts both loops on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.ledger.entries, r.outdated = map[string]entry{}, make(chan event.GenericEvent)
	return errors.Join(r.setUpSurveys(mgr), r.setUpWrites(mgr))
}

func (r *Reconciler) setUpSurveys(mgr ctrl.Manager) error {
	// One worker: status must never take more than a core from the webhook.
	const workers = 1
	reconfigured, changed := builder.WithPredicates(wake.Reconfigured()), builder.WithPredicates(wake.AfterStart())
	namespaceOf := func(_ context.Context, object client.Object) []ctrl.Request { return named(object.GetNamespace()) }
	itsNamespace, churn := paced(r.pace, namespaceOf), paced(r.churnPace, namespaceOf)
	everywhere := paced(r.pace, func(ctx context.Context, _ client.Object) []ctrl.Request { return r.namespaces(ctx) })
	return ctrl.NewControllerManagedBy(mgr).
		Named("survey").
		Watches(&corev1.Namespace{}, paced(r.pace, r.underNamespace)).
		Watches(&corev1.Namespace{}, handler.Funcs{CreateFunc: r.welcome}, changed).
		Watches(&v1alpha1.ClusterUnderstudy{}, everywhere, reconfigured).
		Watches(&v1alpha1.Understudy{}, itsNamespace, reconfigured).
		Watches(&v1alpha1.Handover{}, churn, changed).
		Watches(&corev1.Pod{}, churn, builder.WithPredicates(wake.AfterStart(), podChanged())).
		Watches(&corev1.PersistentVolumeClaim{}, itsNamespace, changed).
		Watches(&appsv1.ReplicaSet{}, itsNamespace, builder.WithPredicates(predicate.Or(wake.Reconfigured(), adopted()))).
		Watches(&appsv1.Deployment{}, itsNamespace, reconfigured).
		Watches(&policyv1.PodDisruptionBudget{}, itsNamespace, reconfigured).
		Watches(&corev1.Node{}, paced(r.pace, r.concernedWithNode), builder.WithPredicates(wake.AfterStart(), wake.NodeChanged(r.Cache.Config))).
		WatchesRawSource(r.Probe.Changes(r.namespaces)).
		WithOptions(wake.Options(workers)).
		Complete(reconcile.Func(r.survey))
}

func (r *Reconciler) setUpWrites(mgr ctrl.Manager) error {
	const workers = 4
	// A ClusterUnderstudy hears from every namespace, so its writes are paced once more.
	pace := func(request ctrl.Request) time.Duration {
		if request.Namespace == "" {
			return 2 * shortestPace
		}
		return 0
	}
	itself := paced(pace, func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(object)}}
	})
	return ctrl.NewControllerManagedBy(mgr).
		Named("status").
		WatchesRawSource(source.Channel(r.outdated, itself)).
		// These two put back a status that someone else has overwritten, such as the last leader.
		Watches(&v1alpha1.Understudy{}, itself, builder.WithPredicates(wake.AfterStart())).
		Watches(&v1alpha1.ClusterUnderstudy{}, itself, builder.WithPredicates(wake.AfterStart())).
		WithOptions(wake.Options(workers)).
		Complete(reconcile.Func(r.write))
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

func (r *Reconciler) welcome(_ context.Context, e event.CreateEvent, _ queue) {
	r.ledger.welcome(e.Object.GetName())
}

// paced enqueues requests after a delay. The queue keeps the earliest time, so a stream of events neither adds work nor puts it off.
func paced(delay func(ctrl.Request) time.Duration, affected handler.MapFunc) handler.EventHandler {
	enqueue := func(ctx context.Context, object client.Object, q queue) {
		for _, request := range affected(ctx, object) {
			q.AddAfter(request, delay(request))
		}
	}
	return handler.Funcs{
		CreateFunc:  func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, e.Object, q) },
		UpdateFunc:  func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, e.ObjectNew, q) },
		DeleteFunc:  func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue(ctx, e.Object, q) },
		GenericFunc: func(ctx context.Context, e event.GenericEvent, q queue) { enqueue(ctx, e.Object, q) },
	}
}

// podChanged leaves out readiness, which no status depends on, and which changes most.
func podChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, _ := e.ObjectOld.(*corev1.Pod)
		after, _ := e.ObjectNew.(*corev1.Pod)
		return kube.Active(before) != kube.Active(after) || before.Spec.NodeName != after.Spec.NodeName || adopted().Update(e) ||
			!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations)
	}}
}

func adopted() predicate.Predicate {
	return predicate.And(wake.AfterStart(), predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return kube.Controller(e.ObjectOld).UID != kube.Controller(e.ObjectNew).UID
	}})
}

// The reads below fail only as the cache stops.

func (r *Reconciler) namespaces(ctx context.Context) (requests []ctrl.Request) {
	namespaces, _ := r.Cache.Lister.All(ctx, &corev1.Namespace{}, "")
	for _, namespace := range namespaces {
		requests = append(requests, named(namespace.GetName())...)
	}
	return requests
}

func (r *Reconciler) underNamespace(ctx context.Context, namespace client.Object) []ctrl.Request {
	if namespace.GetName() == r.Cache.Config.Namespace {
		return r.namespaces(ctx) // Its off switch is everyone's.
	}
	return named(namespace.GetName())
}

func (r *Reconciler) concernedWithNode(ctx context.Context, node client.Object) []ctrl.Request {
	namespaces := r.ledger.readingNodes()
	pods, _ := r.Cache.Pods(ctx, "", store.OnNode(node.GetName()))
	for i := range pods {
		namespaces = append(namespaces, pods[i].Namespace)
	}
	return named(namespaces...)
}

func named(namespaces ...string) []ctrl.Request {
	requests := make([]ctrl.Request, len(namespaces))
	for i, namespace := range namespaces {
		requests[i].Name = namespace
	}
	return requests
}
