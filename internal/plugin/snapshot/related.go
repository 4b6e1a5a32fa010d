package snapshot

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

const fieldNodeName = "spec.nodeName"

// related is what bears on the fate of one node's pods, in one namespace. It has to take in all that package assess looks at:
// their workloads, the other pods of those and of their budgets, and the pods that their anti-affinity avoids.
type related struct {
	deployments       sets.Set[string]
	replicaSets, pods []*metav1.LabelSelector
}

// replicaSetReads reads the ReplicaSets that own some pods.
func (l *loader) replicaSetReads(residents []corev1.Pod) (reads []read) {
	owners := sets.New[client.ObjectKey]()
	for i := range residents {
		if owner := kube.Controller(&residents[i]); owner.Kind == kube.KindReplicaSet {
			owners.Insert(client.ObjectKey{Namespace: residents[i].Namespace, Name: owner.Name})
		}
	}
	for owner := range owners {
		reads = append(reads, l.named(replicaSets, owner.Namespace, owner.Name))
	}
	return reads
}

// named lists by name, which takes no right to get.
func (l *loader) named(k kind, namespace, name string) read {
	return l.list(k, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name})
}

// relatedReads reads the rest of what bears on a node's pods, once their ReplicaSets and the budgets are known.
func (l *loader) relatedReads(ctx context.Context, node string, residents []corev1.Pod) (reads []read, _ error) {
	byNamespace := map[string]*related{}
	for i := range residents {
		byNamespace[residents[i].Namespace] = &related{deployments: sets.New[string]()}
	}
	for i := range residents {
		if err := l.relate(ctx, &residents[i], byNamespace); err != nil {
			return nil, err
		}
	}
	// A pod that has only just landed on the node would be judged without what bears on it.
	elsewhere := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector(fieldNodeName, node)}
	for namespace, wanted := range byNamespace {
		for name := range wanted.deployments {
			reads = append(reads, l.named(deployments, namespace, name))
		}
		for _, selector := range widen(wanted.replicaSets) {
			reads = append(reads, l.list(replicaSets, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}))
		}
		for _, selector := range widen(wanted.pods) {
			reads = append(reads, l.list(pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, elsewhere))
		}
	}
	return reads, nil
}

func (l *loader) relate(ctx context.Context, pod *corev1.Pod, byNamespace map[string]*related) error {
	known, own := l.snapshot.Gatherer(), byNamespace[pod.Namespace]
	workload, err := known.Workload(ctx, pod.Namespace, kube.Controller(pod))
	if err != nil {
		return err
	}
	siblings := siblingsOf(pod, workload)
	own.pods = append(own.pods, siblings)
	if workload.ReplicaSet == nil {
		return nil
	}
	own.replicaSets = append(own.replicaSets, siblings)
	if workload.Ref.Kind == kube.KindDeployment {
		own.deployments.Insert(workload.Ref.Name)
	}
	if affinity := workload.ReplicaSet.Spec.Template.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			for namespace, wanted := range byNamespace {
				if term.NamespaceSelector != nil || namespace == pod.Namespace || slices.Contains(term.Namespaces, namespace) {
					wanted.pods = append(wanted.pods, term.LabelSelector)
				}
			}
		}
	}
	budgets, err := known.Budgets(ctx, pod.Namespace, pod.Labels)
	for _, budget := range budgets {
		own.pods = append(own.pods, budget.Spec.Selector)
	}
	return err
}

// siblingsOf selects at least the other pods of a pod's workload, with any stand-ins. It is nil where they make no difference.
func siblingsOf(pod *corev1.Pod, workload decide.Workload) *metav1.LabelSelector {
	switch kind := workload.Ref.Kind; {
	case workload.ReplicaSet != nil && decide.MovableKind(kind):
		return decide.WorkloadSelector(workload.ReplicaSet)
	case kind == "", kind == kube.KindDaemonSet, kind == kube.KindJob, kube.Static(pod), kube.StandInFor(pod) != "":
		return nil
	case kind == kube.KindStatefulSet && pod.Labels[appsv1.StatefulSetPodNameLabel] != "":
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpExists},
		}}
	}
	return &metav1.LabelSelector{} // Nothing says how another controller labels its pods.
}
