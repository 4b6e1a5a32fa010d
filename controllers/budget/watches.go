package budget

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// workers mostly wait for the API server. The off switch needs every budget gone at once.
const workers = 32

// SetupWithManager starts the controller on the leader.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.informers = mgr.GetCache()
	afterStart, reconfigured := builder.WithPredicates(wake.AfterStart()), builder.WithPredicates(wake.Reconfigured())
	return ctrl.NewControllerManagedBy(mgr).
		Named("budget").
		For(&v1alpha1.Understudy{}).
		Watches(&policyv1.PodDisruptionBudget{}, handler.EnqueueRequestsFromMapFunc(ownerOf)).
		Watches(&policyv1.PodDisruptionBudget{}, r.onceInUse(r.underBudget), reconfigured).
		Watches(&v1alpha1.Understudy{}, r.onceInUse(r.rivals), reconfigured).
		Watches(&v1alpha1.Handover{}, r.onceInUse(r.ofHandover), afterStart).
		Watches(&corev1.Pod{}, r.onceInUse(r.selecting), afterStart).
		Watches(&appsv1.ReplicaSet{}, r.onceInUse(r.ofReplicaSet), reconfigured).
		Watches(&appsv1.Deployment{}, r.onceInUse(r.ofDeployment), reconfigured).
		Watches(&corev1.Node{}, r.onceInUse(r.onNode), builder.WithPredicates(wake.AfterStart(), wake.NodeChanged(r.Cache.Config))).
		Watches(&corev1.Namespace{}, r.onceInUse(r.inNamespace), reconfigured).
		WatchesRawSource(r.Prober.Changes(func(ctx context.Context) []ctrl.Request { return r.understudies(ctx, "") })).
		WithOptions(wake.Options(workers)).
		Complete(r)
}

func (r *Reconciler) onceInUse(find handler.MapFunc) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		if !r.inUse.Load() {
			return nil
		}
		return find(ctx, object)
	})
}

// ownerOf also wakes an Understudy whose budget's name a user had taken.
func ownerOf(_ context.Context, object client.Object) []ctrl.Request {
	budget, _ := object.(*policyv1.PodDisruptionBudget)
	owner := decide.BudgetOwner(budget)
	if decide.BudgetName(owner) != budget.Name {
		return nil
	}
	return []ctrl.Request{{Namespace: budget.Namespace, Name: owner}}
}

// The reads below fail only as the cache stops.

func (r *Reconciler) understudies(ctx context.Context, namespace string, options ...client.ListOption) []ctrl.Request {
	var list v1alpha1.UnderstudyList
	_ = r.Cache.Reader.List(ctx, &list, append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...)
	return wake.Requests(list.Items)
}

func (r *Reconciler) ofDeployment(ctx context.Context, deployment client.Object) []ctrl.Request {
	return r.understudies(ctx, deployment.GetNamespace(), store.Target(kube.KindDeployment, deployment.GetName()))
}

func (r *Reconciler) ofReplicaSet(ctx context.Context, replicaSet client.Object) []ctrl.Request {
	namespace, owner := replicaSet.GetNamespace(), kube.Controller(replicaSet)
	return append(
		r.understudies(ctx, namespace, store.Target(owner.Kind, owner.Name)),
		r.understudies(ctx, namespace, store.Target(kube.KindReplicaSet, replicaSet.GetName()))...)
}

// selecting finds the Understudies whose budget would select a pod, be it their own or another workload's.
func (r *Reconciler) selecting(ctx context.Context, pod client.Object) (requests []ctrl.Request) {
	for _, key := range store.Selecting(pod.GetLabels()) {
		replicaSets, _ := r.Cache.ReplicaSets(ctx, pod.GetNamespace(), store.ReplicaSetsSelecting(key))
		for i := range replicaSets {
			if kube.Selects(decide.WorkloadSelector(&replicaSets[i]), pod.GetLabels()) {
				requests = append(requests, r.ofReplicaSet(ctx, &replicaSets[i])...)
			}
		}
	}
	return requests
}

func (r *Reconciler) selectingAny(ctx context.Context, pods []corev1.Pod) (requests []ctrl.Request) {
	for i := range pods {
		requests = append(requests, r.selecting(ctx, &pods[i])...)
	}
	return requests
}

// underBudget is called for both the old and the new version of a budget.
func (r *Reconciler) underBudget(ctx context.Context, object client.Object) []ctrl.Request {
	budget, _ := object.(*policyv1.PodDisruptionBudget)
	pods, _ := r.selected(ctx, budget, budget.Spec.Selector)
	return r.selectingAny(ctx, pods)
}

// rivals finds the Understudies that may have won or lost a workload to this one.
func (r *Reconciler) rivals(ctx context.Context, object client.Object) []ctrl.Request {
	understudy, _ := object.(*v1alpha1.Understudy)
	if understudy.Spec.TargetRef == nil {
		return nil
	}
	replicaSet, _ := r.newestReplicaSet(ctx, understudy.Namespace, understudy.Spec.TargetRef)
	if replicaSet == nil {
		return nil
	}
	return r.ofReplicaSet(ctx, replicaSet)
}

func (r *Reconciler) ofHandover(ctx context.Context, object client.Object) []ctrl.Request {
	handover, _ := object.(*v1alpha1.Handover)
	if pod, _ := gather.Get[corev1.Pod](ctx, r.Cache.Reader, handover.Namespace, handover.Spec.PodName); pod != nil {
		return r.selecting(ctx, pod)
	}
	return nil
}

func (r *Reconciler) onNode(ctx context.Context, node client.Object) []ctrl.Request {
	pods, _ := r.Cache.Pods(ctx, "", store.OnNode(node.GetName()))
	return r.selectingAny(ctx, pods)
}

func (r *Reconciler) inNamespace(ctx context.Context, namespace client.Object) []ctrl.Request {
	if namespace.GetName() == r.Cache.Config.Namespace {
		return r.understudies(ctx, "") // Its off switch is everyone's.
	}
	return r.understudies(ctx, namespace.GetName())
}
