package assess

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/kube"
)

// exclusion is one term of a pod's anti-affinity: by topology value, up to two of the pods that keep it out.
type exclusion struct {
	topologyKey string
	blockers    map[string][]types.UID
}

func blockersAt(node *corev1.Node, exclusions []exclusion) (blockers []types.UID) {
	for _, e := range exclusions {
		if value, labelled := node.Labels[e.topologyKey]; labelled {
			blockers = append(blockers, e.blockers[value]...)
		}
	}
	slices.Sort(blockers)
	return slices.Compact(blockers)
}

func (r *rooms) exclusionsOf(ctx context.Context, replicaSet *appsv1.ReplicaSet) (found []exclusion, err error) {
	affinity := replicaSet.Spec.Template.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return nil, nil
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if term.LabelSelector == nil { // It matches no pod.
			continue
		}
		term = resolve(term, replicaSet)
		key, _ := term.Marshal()
		if _, known := r.exclusions[string(key)]; !known {
			if r.exclusions[string(key)], err = r.exclusion(ctx, term); err != nil {
				return nil, err
			}
		}
		found = append(found, r.exclusions[string(key)])
	}
	return found, nil
}

// resolve fills in what a term takes from its own pod, as the API server and the scheduler would.
func resolve(term corev1.PodAffinityTerm, replicaSet *appsv1.ReplicaSet) corev1.PodAffinityTerm {
	term.LabelSelector = term.LabelSelector.DeepCopy()
	merge := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, labelled := replicaSet.Spec.Template.Labels[key]; labelled {
				term.LabelSelector.MatchExpressions = append(term.LabelSelector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	merge(term.MatchLabelKeys, metav1.LabelSelectorOpIn)
	merge(term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		term.Namespaces = []string{replicaSet.Namespace}
	}
	return term
}

func (r *rooms) exclusion(ctx context.Context, term corev1.PodAffinityTerm) (exclusion, error) {
	found, namespaces := exclusion{term.TopologyKey, map[string][]types.UID{}}, sets.New(term.Namespaces...)
	if term.NamespaceSelector != nil {
		var selected corev1.NamespaceList
		if err := r.snapshot.List(ctx, &selected, client.MatchingLabelsSelector{Selector: kube.Compile(term.NamespaceSelector)}); err != nil {
			return found, err
		}
		for i := range selected.Items {
			namespaces.Insert(selected.Items[i].Name)
		}
	}
	only := ""
	if len(namespaces) == 1 {
		only = namespaces.UnsortedList()[0]
	}
	pods, err := r.snapshot.Gatherer().Pods(ctx, only, client.MatchingLabelsSelector{Selector: kube.Compile(term.LabelSelector)})
	for i := range pods {
		node := r.byName[pods[i].Spec.NodeName]
		if node == nil || !kube.Active(&pods[i]) || !namespaces.Has(pods[i].Namespace) {
			continue
		}
		if value, labelled := node.Labels[term.TopologyKey]; labelled && len(found.blockers[value]) < 2 {
			found.blockers[value] = append(found.blockers[value], pods[i].UID)
		}
	}
	return found, err
}
