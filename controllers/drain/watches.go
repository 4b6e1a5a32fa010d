package drain

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/wake"
)

// SetupWithManager starts the controller on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	const workers = 8
	mapped, reconfigured := handler.EnqueueRequestsFromMapFunc, builder.WithPredicates(wake.Reconfigured())
	return ctrl.NewControllerManagedBy(mgr).
		Named("drain").
		For(&corev1.Node{}, builder.WithPredicates(predicate.Or(wake.NodeChanged(r.Cache.Config), predicate.AnnotationChangedPredicate{}))).
		Watches(&corev1.Pod{}, mapped(r.nodeOfPod), builder.WithPredicates(wake.AfterStart(), stillThere())).
		Watches(&v1alpha1.Handover{}, mapped(r.nodeOfHandover), builder.WithPredicates(predicate.Or(wake.Reconfigured(), drainEnded()))).
		Watches(&v1alpha1.Understudy{}, mapped(r.drainingNodes), reconfigured).
		Watches(&v1alpha1.ClusterUnderstudy{}, mapped(r.drainingNodes), reconfigured).
		Watches(&corev1.Namespace{}, mapped(r.drainingNodes), reconfigured).
		WithOptions(wake.Options(workers)).
		Complete(r)
}

// stillThere leaves out the steps of a pod's leaving. They call for nothing, and each would cost a pass over the whole node.
func stillThere() predicate.Predicate {
	return predicate.Funcs{
		UpdateFunc: func(e event.UpdateEvent) bool {
			pod, _ := e.ObjectNew.(*corev1.Pod)
			return kube.Active(pod)
		},
		DeleteFunc: func(event.DeleteEvent) bool { return false },
	}
}

// drainEnded passes the end of a move whose node was opened again. If it has been cordoned anew, that cordon has yet to have its start.
func drainEnded() predicate.Predicate {
	ended := func(object client.Object) bool {
		handover, _ := object.(*v1alpha1.Handover)
		return handover.Status.Reason == v1alpha1.ReasonDrainEnded
	}
	return predicate.And(wake.AfterStart(), predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return ended(e.ObjectNew) && !ended(e.ObjectOld) }})
}

// The reads below fail only as the cache stops.

func (r *Reconciler) nodeOfPod(ctx context.Context, object client.Object) []ctrl.Request {
	pod, _ := object.(*corev1.Pod)
	if node, _ := r.Cache.Node(ctx, pod.Spec.NodeName); node.Draining {
		return []ctrl.Request{{Name: node.Name}}
	}
	return nil
}

func (r *Reconciler) nodeOfHandover(ctx context.Context, object client.Object) []ctrl.Request {
	handover, _ := object.(*v1alpha1.Handover)
	if pod, _ := gather.Get[corev1.Pod](ctx, r.Cache.Reader, handover.Namespace, handover.Spec.PodName); pod != nil {
		return r.nodeOfPod(ctx, pod)
	}
	return nil
}

func (r *Reconciler) drainingNodes(ctx context.Context, _ client.Object) (requests []ctrl.Request) {
	var nodes corev1.NodeList
	_ = r.Cache.Reader.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	for i := range nodes.Items {
		if node := decide.DescribeNode(&nodes.Items[i], r.Cache.Config); node.Draining {
			requests = append(requests, ctrl.Request{Name: node.Name})
		}
	}
	return requests
}
