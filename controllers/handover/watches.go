package handover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/keymutex"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// workers mostly wait for the API server. There are enough for a full node's stand-ins to start in a few round trips.
const workers = 32

// SetupWithManager starts the controller on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.workloads = keymutex.NewHashed(workers * workers)
	mapped, afterStart, reconfigured := handler.EnqueueRequestsFromMapFunc, builder.WithPredicates(wake.AfterStart()), builder.WithPredicates(wake.Reconfigured())
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Handover{}, builder.WithPredicates(progressed())).
		Watches(&v1alpha1.Handover{}, mapped(r.waitingOnMove), builder.WithPredicates(wake.AfterStart(), progressed())).
		Watches(&corev1.Pod{}, mapped(r.ofPod)).
		Watches(&corev1.Node{}, mapped(r.onNode), builder.WithPredicates(wake.AfterStart(), wake.NodeChanged(r.Cache.Config))).
		Watches(&appsv1.ReplicaSet{}, mapped(r.ofWorkload), afterStart).
		Watches(&appsv1.Deployment{}, mapped(r.ofWorkload), reconfigured).
		Watches(&policyv1.PodDisruptionBudget{}, mapped(r.waitingOnBudget), afterStart).
		Watches(&v1alpha1.Understudy{}, mapped(r.underwayIn), reconfigured).
		Watches(&v1alpha1.ClusterUnderstudy{}, mapped(r.underwayIn), reconfigured).
		Watches(&corev1.Namespace{}, mapped(r.underwayIn), reconfigured).
		WithOptions(wake.Options(workers)).
		Complete(r)
}

// progressed ignores a change of message alone. A refusal whose text differs each time would otherwise be retried in a tight loop.
func progressed() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, _ := e.ObjectOld.(*v1alpha1.Handover)
		after, _ := e.ObjectNew.(*v1alpha1.Handover)
		return before.Generation != after.Generation || before.Status.Message == after.Status.Message ||
			before.Status.Phase != after.Status.Phase || before.Status.Reason != after.Status.Reason ||
			before.Status.StandIn.Attempt != after.Status.StandIn.Attempt
	}}
}

func (r *Reconciler) find(ctx context.Context, namespace string, keys ...store.Key) (requests []ctrl.Request) {
	for _, key := range keys {
		handovers, err := r.Cache.Handovers(ctx, namespace, key)
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Finding the Handovers that an event concerns")
		}
		requests = append(requests, wake.Requests(handovers)...)
	}
	return requests
}

// waitingOnMove wakes the moves whose turn may have come, or that may have to give way.
func (r *Reconciler) waitingOnMove(ctx context.Context, object client.Object) []ctrl.Request {
	handover, _ := object.(*v1alpha1.Handover)
	requests := r.find(ctx, handover.Namespace, store.OfPod(handover.Spec.PodName))
	siblings, _ := r.Cache.Handovers(ctx, handover.Namespace, store.OwnedBy(decide.WorkloadOf(handover)))
	for i := range siblings {
		sibling := &siblings[i]
		if decide.Underway(sibling) && (sibling.Status.Reason == v1alpha1.ReasonWaitingForTurn || !decide.Holds(sibling.Spec.Trigger)) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(sibling)})
		}
	}
	if decide.Capped(handover.Spec.Trigger) {
		requests = append(requests, r.find(ctx, "", store.Capped)...)
	}
	if slices.Contains(starved, handover.Status.Reason) {
		idle, queued := store.WaitingFor(v1alpha1.ReasonWaitingForEviction), store.WaitingFor(v1alpha1.ReasonWaitingForTurn)
		requests = append(requests, r.find(ctx, handover.Namespace, idle, queued)...)
	}
	self := client.ObjectKeyFromObject(handover)
	return slices.DeleteFunc(requests, func(request ctrl.Request) bool { return request.NamespacedName == self })
}

func (r *Reconciler) ofPod(ctx context.Context, object client.Object) []ctrl.Request {
	pod, _ := object.(*corev1.Pod)
	requests := r.find(ctx, pod.Namespace, store.OfPod(pod.Name))
	for _, name := range []string{kube.StandInFor(pod), pod.Annotations[v1alpha1.AnnotationMarkedBy]} {
		if name != "" {
			requests = append(requests, ctrl.Request{Namespace: pod.Namespace, Name: name})
		}
	}
	return requests
}

func (r *Reconciler) onNode(ctx context.Context, node client.Object) (requests []ctrl.Request) {
	pods, _ := r.Cache.Pods(ctx, "", store.OnNode(node.GetName())) // Fails only as the cache stops.
	for i := range pods {
		requests = append(requests, r.ofPod(ctx, &pods[i])...)
	}
	return requests
}

func (r *Reconciler) ofWorkload(ctx context.Context, object client.Object) []ctrl.Request {
	return r.find(ctx, object.GetNamespace(), store.Workload(object))
}

func (r *Reconciler) waitingOnBudget(ctx context.Context, object client.Object) []ctrl.Request {
	return r.find(ctx, object.GetNamespace(), store.WaitingFor(v1alpha1.ReasonWaitingForBudget))
}

// underwayIn wakes the moves in an object's namespace, or all of them for a cluster-scoped object.
func (r *Reconciler) underwayIn(ctx context.Context, object client.Object) []ctrl.Request {
	return r.find(ctx, object.GetNamespace(), store.Underway)
}
