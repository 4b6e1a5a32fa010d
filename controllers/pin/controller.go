// Package pin keeps the autoscalers' do-not-disturb annotations on pinned pods, for as long as they are pinned.
package pin

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=patch

// Reconciler reconciles the pins of Pods.
type Reconciler struct {
	Client client.Client
	Cache  gather.Gatherer
	Clock  clock.PassiveClock
}

// Reconcile marks or unmarks one pod.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	pod, err := gather.Get[corev1.Pod](ctx, r.Cache.Reader, request.Namespace, request.Name)
	if pod == nil || pod.DeletionTimestamp != nil {
		return ctrl.Result{}, err
	}
	facts, err := r.Cache.Coverage(ctx, pod)
	if err != nil {
		return ctrl.Result{}, err
	}
	now := r.Clock.Now()
	if err := kube.Annotate(ctx, r.Client, pod, facts.PinAnnotations(now)); err != nil {
		return wake.AfterError(err)
	}
	until, pinned := facts.PinnedUntil(now)
	if !pinned {
		until = time.Time{}
	}
	return wake.At(until, r.Clock.Now()), nil
}

// SetupWithManager starts the controller on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	const workers = 16
	mapped, reconfigured := handler.EnqueueRequestsFromMapFunc, builder.WithPredicates(wake.Reconfigured())
	annotated := builder.WithPredicates(wake.AfterStart(), predicate.AnnotationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		Named("pin").
		Watches(&corev1.Pod{}, mapped(r.self)).
		Watches(&corev1.Node{}, mapped(r.onNode), builder.WithPredicates(wake.AfterStart(), wake.NodeChanged(r.Cache.Config))).
		Watches(&corev1.Namespace{}, mapped(r.inNamespace), reconfigured).
		Watches(&appsv1.Deployment{}, mapped(r.ofWorkload), annotated).
		Watches(&appsv1.ReplicaSet{}, mapped(r.ofWorkload), annotated).
		Watches(&v1alpha1.Understudy{}, mapped(r.selectedBy), reconfigured).
		Watches(&v1alpha1.ClusterUnderstudy{}, mapped(r.selectedBy), reconfigured).
		WithOptions(wake.Options(workers)).
		Complete(r)
}

// The reads below fail only as the cache stops.

// pinning reports whether any object might pin pods in a namespace. In most none does, and pod churn then costs next to nothing.
func (r *Reconciler) pinning(ctx context.Context, namespace string) bool {
	var understudies v1alpha1.UnderstudyList
	var cluster v1alpha1.ClusterUnderstudyList
	_ = r.Cache.Reader.List(ctx, &understudies, store.Pinning, client.InNamespace(namespace), client.Limit(1), client.UnsafeDisableDeepCopy)
	_ = r.Cache.Reader.List(ctx, &cluster, store.Pinning, client.Limit(1), client.UnsafeDisableDeepCopy)
	return len(understudies.Items)+len(cluster.Items) > 0
}

func (r *Reconciler) self(ctx context.Context, pod client.Object) []ctrl.Request {
	if _, marked := pod.GetAnnotations()[v1alpha1.AnnotationPinnedAt]; marked || r.pinning(ctx, pod.GetNamespace()) {
		return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(pod)}}
	}
	return nil
}

func (r *Reconciler) pods(ctx context.Context, namespace string, key store.Key) []ctrl.Request {
	if !r.pinning(ctx, namespace) {
		return nil
	}
	pods, _ := r.Cache.Pods(ctx, namespace, key)
	return wake.Requests(pods)
}

func (r *Reconciler) matching(ctx context.Context, namespace string, selector labels.Selector) (requests []ctrl.Request) {
	pods, _ := r.Cache.Lister.All(ctx, &corev1.Pod{}, namespace)
	for _, pod := range pods {
		if selector.Matches(labels.Set(pod.GetLabels())) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(pod)})
		}
	}
	return requests
}

func (r *Reconciler) onNode(ctx context.Context, node client.Object) []ctrl.Request {
	return r.pods(ctx, "", store.OnNode(node.GetName()))
}

// ofWorkload follows a workload's opt-out to its pods.
func (r *Reconciler) ofWorkload(ctx context.Context, workload client.Object) (requests []ctrl.Request) {
	replicaSets, _ := r.Cache.ReplicaSets(ctx, workload.GetNamespace(), store.Workload(workload))
	for i := range replicaSets {
		requests = append(requests, r.pods(ctx, workload.GetNamespace(), store.OwnedBy(replicaSets[i].UID))...)
	}
	return requests
}

func (r *Reconciler) inNamespace(ctx context.Context, namespace client.Object) []ctrl.Request {
	name := namespace.GetName()
	if name == r.Cache.Config.Namespace {
		name = "" // Its off switch is everyone's.
	}
	if !r.pinning(ctx, name) {
		return nil
	}
	return r.matching(ctx, name, labels.Everything())
}

// selectedBy is called for both the old and the new version of an object, so it also finds the pods that a pin has let go.
func (r *Reconciler) selectedBy(ctx context.Context, object client.Object) []ctrl.Request {
	var pin *v1alpha1.Pin
	switch typed := object.(type) {
	case *v1alpha1.Understudy:
		pin = typed.Spec.Pin
	case *v1alpha1.ClusterUnderstudy:
		pin = typed.Spec.Pin
	}
	if pin == nil {
		return nil
	}
	return r.matching(ctx, object.GetNamespace(), pin.Selector.Compile())
}
