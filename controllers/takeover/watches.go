package takeover

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/wake"
)

// SetupWithManager starts the controllers on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	const workers = 4
	marked := predicate.NewPredicateFuncs(func(object client.Object) bool { return Marked(object) })
	marked.UpdateFunc = func(e event.UpdateEvent) bool { return Marked(e.ObjectOld) || Marked(e.ObjectNew) }
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).
			Named("takeover").
			For(&appsv1.Deployment{}, builder.WithPredicates(marked)).
			Owns(&appsv1.ReplicaSet{}, builder.WithPredicates(marked)).
			Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.surgeOf), builder.WithPredicates(wake.AfterStart())).
			WithOptions(wake.Options(workers)).
			Complete(r),
		ctrl.NewControllerManagedBy(mgr).
			Named("takeover-budget").
			For(&policyv1.PodDisruptionBudget{}, builder.WithPredicates(marked)).
			WithOptions(wake.Options(workers)).
			Complete(reconcile.Func(r.reconcileBudget)),
	)
}

func (r *Reconciler) surgeOf(ctx context.Context, pod client.Object) []ctrl.Request {
	workload, _ := r.Cache.Workload(ctx, pod.GetNamespace(), kube.Controller(pod)) // Fails only as the cache stops.
	if workload.Deployment == nil || !Marked(workload.Deployment) {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(workload.Deployment)}}
}
