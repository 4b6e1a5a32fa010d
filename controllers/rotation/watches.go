package rotation

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/rotation"
	"understudy.sh/understudy/internal/wake"
)

// burst is how long events of nodes and pods gather before a pass, which plans for every node and may evict every pod.
const burst = time.Second

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager starts the controller on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	if r.clientset, err = kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	const workers = 4
	all := handler.EnqueueRequestsFromMapFunc(r.allAnd)
	ownNamespace := predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetName() == r.Cache.Config.Namespace })
	return ctrl.NewControllerManagedBy(mgr).
		Named("rotation").
		Watches(&v1alpha1.NodeRotation{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, all, builder.WithPredicates(ownNamespace, wake.Reconfigured())).
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Node{}, r.nodeEvents())).
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Pod{}, r.podDepartures())).
		WithOptions(wake.Options(workers)).
		Complete(r)
}

// allAnd names every NodeRotation, since one's change can pass nodes to another. It adds the one that an object is or has
// the marks of, which may be gone: that is how marks are removed with no finalizer, even after a deletion that no leader saw.
func (r *Reconciler) allAnd(ctx context.Context, object client.Object) []ctrl.Request {
	var rotations v1alpha1.NodeRotationList
	_ = r.Cache.Reader.List(ctx, &rotations, client.UnsafeDisableDeepCopy) // It fails only as the cache stops.
	name := rotation.MarksOf(object).Rotation
	if _, ok := object.(*v1alpha1.NodeRotation); ok {
		name = object.GetName()
	}
	if name == "" {
		return wake.Requests(rotations.Items)
	}
	return append(wake.Requests(rotations.Items), ctrl.Request{Name: name})
}

func (r *Reconciler) nodeEvents() handler.TypedEventHandler[*corev1.Node, ctrl.Request] {
	soon := func(ctx context.Context, node *corev1.Node, q queue) {
		for _, request := range r.allAnd(ctx, node) {
			q.AddAfter(request, burst)
		}
	}
	return handler.TypedFuncs[*corev1.Node, ctrl.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[*corev1.Node], q queue) { soon(ctx, e.Object, q) },
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*corev1.Node], q queue) { soon(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*corev1.Node], q queue) {
			if r.summarize(e.ObjectOld) != r.summarize(e.ObjectNew) || !maps.Equal(e.ObjectOld.Labels, e.ObjectNew.Labels) ||
				!equality.Semantic.DeepEqual(e.ObjectOld.Spec.Taints, e.ObjectNew.Spec.Taints) {
				soon(ctx, e.ObjectNew, q)
			}
		},
	}
}

// summary is what a pass reads of a node, less its labels, its taints and its planned time, which is the pass's own output.
type summary struct {
	rotation                              string
	stage                                 rotation.Stage
	takesPods, cordoned, ending, deleting bool
}

func (r *Reconciler) summarize(node *corev1.Node) summary {
	marks := rotation.MarksOf(node)
	return summary{marks.Rotation, marks.Stage, r.takesPods(node), node.Spec.Unschedulable, r.describe(node).HasDeadline(), node.DeletionTimestamp != nil}
}

func (r *Reconciler) podDepartures() handler.TypedEventHandler[*corev1.Pod, ctrl.Request] {
	return handler.TypedFuncs[*corev1.Pod, ctrl.Request]{
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*corev1.Pod], q queue) {
			node, _ := gather.Get[corev1.Node](ctx, r.Cache.Reader, "", e.Object.Spec.NodeName)
			if node == nil {
				return
			}
			if marks := rotation.MarksOf(node); marks.Stage == rotation.Draining {
				q.AddAfter(ctrl.Request{Name: marks.Rotation}, burst)
			}
		},
	}
}
