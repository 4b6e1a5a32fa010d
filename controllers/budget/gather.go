package budget

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// gather returns nil if there is nothing to decide: no budget is there or wanted, or the name is taken.
func (r *Reconciler) gather(ctx context.Context, key client.ObjectKey) (*decide.Guard, error) {
	understudy, err := gather.Get[v1alpha1.Understudy](ctx, r.Cache.Reader, key.Namespace, key.Name)
	if err != nil {
		return nil, err
	}
	if understudy != nil && understudy.DeletionTimestamp != nil {
		understudy = nil
	}
	budget, err := gather.Get[policyv1.PodDisruptionBudget](ctx, r.Client, key.Namespace, decide.BudgetName(key.Name))
	if err != nil {
		return nil, err
	}
	taken := budget != nil && (!decide.OwnBudget(budget) || budget.DeletionTimestamp != nil)
	wanted := understudy != nil && decide.PolicyOf(understudy, r.Cache.Config).Mechanism == v1alpha1.MechanismBudget
	if taken || (budget == nil && !wanted) {
		return nil, nil
	}
	namespace, err := gather.Get[corev1.Namespace](ctx, r.Cache.Reader, "", key.Namespace)
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return nil, err
	}
	hold := r.Prober.State()
	guard := &decide.Guard{Understudy: understudy, Budget: budget, HoldProven: hold.Proves(namespace), HoldBroken: hold.FaultIn(namespace).Reason != ""}
	if understudy == nil || understudy.Spec.TargetRef == nil {
		return guard, nil
	}
	r.indexing.Do(func() {
		err = store.IndexLabels(ctx, r.informers)
		r.inUse.Store(true)
	})
	if err := errors.Join(err, r.gatherTarget(ctx, guard)); err != nil {
		return nil, err
	}
	return guard, nil
}

func (r *Reconciler) gatherTarget(ctx context.Context, guard *decide.Guard) error {
	namespace, target := guard.Understudy.Namespace, guard.Understudy.Spec.TargetRef
	replicaSet, err := r.newestReplicaSet(ctx, namespace, target)
	if replicaSet == nil {
		return err
	}
	if guard.Selector = decide.WorkloadSelector(replicaSet); target.Kind == kube.KindReplicaSet {
		guard.Selector = replicaSet.Spec.Selector
	}
	pods, err := r.selected(ctx, replicaSet, guard.Selector)
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		pods = append(pods, nextPod(replicaSet))
	}
	guard.Pods = make([]*decide.Facts, len(pods))
	for i := range pods {
		if guard.Pods[i], err = r.Cache.Pod(ctx, &pods[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) newestReplicaSet(ctx context.Context, namespace string, target *v1alpha1.TargetRef) (*appsv1.ReplicaSet, error) {
	if target.Kind == kube.KindReplicaSet {
		return gather.Get[appsv1.ReplicaSet](ctx, r.Cache.Reader, namespace, target.Name)
	}
	replicaSets, err := r.Cache.ReplicaSets(ctx, namespace, store.Target(target.Kind, target.Name))
	if len(replicaSets) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(replicaSets, func(a, b appsv1.ReplicaSet) int { return kube.OldestFirst(&a, &b) })), nil
}

// selected returns the active pods that an object's selector matches.
func (r *Reconciler) selected(ctx context.Context, object client.Object, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || selector == nil {
		return nil, err
	}
	candidates := store.PodsWith(selector.MatchLabels, object.GetName())
	pods, err := r.Cache.Pods(ctx, object.GetNamespace(), candidates, client.MatchingLabelsSelector{Selector: compiled})
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !kube.Active(&pod) }), err
}

// nextPod is the pod that a ReplicaSet would make. It answers for a workload with none, so that scaling to and from 0 costs no write.
func nextPod(replicaSet *appsv1.ReplicaSet) corev1.Pod {
	template := &replicaSet.Spec.Template
	return corev1.Pod{
		Namespace: replicaSet.Namespace, Name: replicaSet.Name + "-*", Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind(kube.KindReplicaSet))},
	}
}
