package snapshot

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"understudy.sh/understudy/internal/kube"
)

// mostMerged keeps a request's URL within the 8 KiB that proxies commonly allow.
const mostMerged = 40

// widen returns a few selectors that between them match all that these do, and perhaps more. The API server goes through
// the whole namespace for each, so those that require values of the same keys become one: app=a and app=b are app in (a,b).
func widen(selectors []*metav1.LabelSelector) (wide []labels.Selector) {
	distinct := map[string]labels.Selector{}
	for _, selector := range selectors {
		if selector != nil {
			compiled := kube.Compile(selector)
			distinct[compiled.String()] = compiled
		}
	}
	byKeys := map[string][]labels.Requirements{}
	for _, text := range slices.Sorted(maps.Keys(distinct)) {
		if text == "" {
			return []labels.Selector{labels.Everything()}
		}
		required, keys := requiredValues(distinct[text]), ""
		for _, requirement := range required {
			keys += requirement.Key() + ","
		}
		if len(required) == 0 {
			wide = append(wide, distinct[text])
		} else {
			byKeys[keys] = append(byKeys[keys], required)
		}
	}
	for _, alike := range byKeys {
		for some := range slices.Chunk(alike, mostMerged) {
			wide = append(wide, merge(some))
		}
	}
	return wide
}

// requiredValues returns the requirements that name the values which a label must have, in order of key.
func requiredValues(selector labels.Selector) labels.Requirements {
	all, _ := selector.Requirements()
	return slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool {
		return r.Operator() != selection.Equals && r.Operator() != selection.In
	})
}

func merge(alike []labels.Requirements) labels.Selector {
	var merged metav1.LabelSelector
	for i, first := range alike[0] {
		values := sets.New[string]()
		for _, required := range alike {
			values.Insert(required[i].ValuesUnsorted()...)
		}
		merged.MatchExpressions = append(merged.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: first.Key(), Operator: metav1.LabelSelectorOpIn, Values: sets.List(values)})
	}
	return kube.Compile(&merged)
}
