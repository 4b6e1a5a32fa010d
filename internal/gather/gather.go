// Package gather reads the facts that decisions need from a cache that has the store's indexes.
// What it returns points into that cache and must not be changed.
package gather

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/standin"
	"understudy.sh/understudy/internal/store"
)

// +kubebuilder:rbac:groups=apps,resources=replicasets;deployments,verbs=get

// Gatherer reads facts.
type Gatherer struct {
	Reader client.Reader
	// Lister is set only if Reader is a cache. What covers or constrains a pod is read from it.
	Lister store.Lister
	// API, if it is set, is asked for a pod's ReplicaSet or Deployment that Reader lacks.
	API    client.Reader
	Config decide.Config
}

// Pod returns a pod's facts. For a pod that nothing covers, as most are, it stops at what shows that.
func (g Gatherer) Pod(ctx context.Context, pod *corev1.Pod) (*decide.Facts, error) {
	facts, err := g.Coverage(ctx, pod)
	if err != nil || (!facts.Covered() && kube.StandInFor(pod) == "") {
		return facts, err
	}
	return facts, g.Complete(ctx, facts)
}

// Coverage returns the first part of a pod's facts: its node, its workload, the off switch, and what covers it.
func (g Gatherer) Coverage(ctx context.Context, pod *corev1.Pod) (*decide.Facts, error) {
	facts := &decide.Facts{Config: g.Config, Pod: pod}
	var err error
	if facts.Node, err = g.Node(ctx, pod.Spec.NodeName); err != nil {
		return nil, err
	}
	if facts.Workload, err = g.Workload(ctx, pod.Namespace, kube.Controller(pod)); err != nil {
		return nil, err
	}
	candidates, err := g.Candidates(ctx, pod, facts.Workload)
	if err != nil {
		return nil, err
	}
	facts.Coverage = decide.Cover(pod, facts.Workload, candidates, g.Config)
	everything, err := g.EverythingReleased(ctx)
	facts.Released = everything || facts.Node.Released || decide.Released(pod) ||
		(candidates.Namespace != nil && decide.Released(candidates.Namespace))
	return facts, err
}

// Complete adds the rest: claims, budgets, the Handover and its stand-in.
func (g Gatherer) Complete(ctx context.Context, facts *decide.Facts) error {
	if err := g.Constraints(ctx, facts); err != nil || facts.Handover == nil || kube.StandInFor(facts.Pod) != "" {
		return err
	}
	return g.StandIn(ctx, facts)
}

// Constraints adds the pod's claims, its budgets and its Handover.
func (g Gatherer) Constraints(ctx context.Context, facts *decide.Facts) (err error) {
	pod := facts.Pod
	if name := kube.StandInFor(pod); name != "" {
		facts.Handover, err = Get[v1alpha1.Handover](ctx, g.Reader, pod.Namespace, name)
		return err
	}
	if facts.Claims, err = g.Claims(ctx, facts.Workload.ReplicaSet); err != nil {
		return err
	}
	if facts.Budgets, err = g.Budgets(ctx, pod.Namespace, pod.Labels); err != nil {
		return err
	}
	handovers, err := g.Handovers(ctx, pod.Namespace, store.OfPod(pod.Name))
	facts.Handover = decide.Current(handovers, pod)
	return err
}

// StandIn adds the stand-in of facts.Handover, and its node.
func (g Gatherer) StandIn(ctx context.Context, facts *decide.Facts) (err error) {
	facts.StandInNode = decide.Node{}
	if facts.StandIn, err = Get[corev1.Pod](ctx, g.Reader, facts.Handover.Namespace, standin.Name(facts.Handover)); facts.StandIn == nil {
		return err
	}
	facts.StandInNode, err = g.Node(ctx, facts.StandIn.Spec.NodeName)
	return err
}

// EverythingReleased reports whether the off switch is on for the operator's own namespace.
func (g Gatherer) EverythingReleased(ctx context.Context) (bool, error) {
	own, err := Get[corev1.Namespace](ctx, g.Reader, "", g.Config.Namespace)
	return own != nil && decide.Released(own), err
}

// Node describes the node with a name.
func (g Gatherer) Node(ctx context.Context, name string) (decide.Node, error) {
	node, err := Get[corev1.Node](ctx, g.Reader, "", name)
	return decide.DescribeNode(node, g.Config), err
}

// Workload follows a pod's controller up to its workload.
func (g Gatherer) Workload(ctx context.Context, namespace string, controller metav1.OwnerReference) (decide.Workload, error) {
	workload := decide.Workload{Ref: controller}
	if controller.Kind != kube.KindReplicaSet {
		return workload, nil
	}
	replicaSet, err := g.owner[appsv1.ReplicaSet](ctx, namespace, controller.Name)
	if replicaSet == nil || replicaSet.UID != controller.UID {
		return workload, err
	}
	workload.ReplicaSet = replicaSet
	if ref := kube.Controller(replicaSet); ref.UID != "" {
		workload.Ref = ref
	}
	if workload.Ref.Kind == kube.KindDeployment {
		if workload.Deployment, err = g.owner[appsv1.Deployment](ctx, namespace, workload.Ref.Name); workload.Deployment != nil {
			workload.Replicas = ptr.Deref(workload.Deployment.Spec.Replicas, 1)
		}
		return workload, err
	}
	// During an update a Rollout's ReplicaSets add up to more than it wants. The largest is the better measure,
	// and errs towards protecting.
	replicaSets, err := g.ReplicaSets(ctx, namespace, store.OwnedBy(workload.Ref.UID))
	for i := range replicaSets {
		workload.Replicas = max(workload.Replicas, ptr.Deref(replicaSets[i].Spec.Replicas, 1))
	}
	return workload, err
}

// owner gets an object that a pod shows to exist, even if it was made since the cache last heard.
func (g Gatherer) owner[T any, P kube.Pointer[T]](ctx context.Context, namespace, name string) (P, error) {
	found, err := Get[T, P](ctx, g.Reader, namespace, name)
	if found != nil || err != nil || g.API == nil {
		return found, err
	}
	if found, err = Get[T, P](ctx, g.API, namespace, name); found != nil {
		_, err = store.Trim(found)
	}
	return found, err
}

// Budgets returns the disruption budgets that select pods with these labels.
func (g Gatherer) Budgets(ctx context.Context, namespace string, podLabels map[string]string) ([]*policyv1.PodDisruptionBudget, error) {
	budgets, err := store.Find[policyv1.PodDisruptionBudget](ctx, g.Lister, namespace, store.Selecting(podLabels))
	return slices.DeleteFunc(budgets, func(budget *policyv1.PodDisruptionBudget) bool { return !kube.Selects(budget.Spec.Selector, podLabels) }), err
}

// Candidates returns the objects that might cover a pod.
func (g Gatherer) Candidates(ctx context.Context, pod *corev1.Pod, workload decide.Workload) (candidates decide.Candidates, err error) {
	keys := append(store.Selecting(pod.Labels), store.Target(workload.Ref.Kind, workload.Ref.Name))
	if replicaSet := workload.ReplicaSet; replicaSet != nil && replicaSet.UID != workload.Ref.UID {
		keys = append(keys, store.Target(kube.KindReplicaSet, replicaSet.Name))
	}
	if candidates.Understudies, err = store.Find[v1alpha1.Understudy](ctx, g.Lister, pod.Namespace, keys); err != nil {
		return candidates, err
	}
	if candidates.Cluster, err = store.All[v1alpha1.ClusterUnderstudy](ctx, g.Lister, ""); err != nil {
		return candidates, err
	}
	candidates.Namespace, err = Get[corev1.Namespace](ctx, g.Reader, "", pod.Namespace)
	return candidates, err
}

// Claims returns the volume claims that a ReplicaSet's template names.
func (g Gatherer) Claims(ctx context.Context, replicaSet *appsv1.ReplicaSet) ([]*corev1.PersistentVolumeClaim, error) {
	if replicaSet == nil {
		return nil, nil
	}
	var claims []*corev1.PersistentVolumeClaim
	for _, volume := range replicaSet.Spec.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := Get[corev1.PersistentVolumeClaim](ctx, g.Reader, replicaSet.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return nil, fmt.Errorf("ReplicaSet %s: %w", replicaSet.Name, err)
		}
		if claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims, nil
}
