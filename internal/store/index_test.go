package store_test

import (
	"slices"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"understudy.sh/understudy/internal/store"
)

func TestASelectorThatMatchesIsFoundExactlyOnce(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b"})
	requirement := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{
			Key:      word.Draw(t, "key"),
			Operator: rapid.SampledFrom([]metav1.LabelSelectorOperator{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn}).Draw(t, "operator"),
			Values:   rapid.SliceOfN(word, 1, 3).Draw(t, "values"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		pod := rapid.MapOf(word, word).Draw(t, "pod")
		selector := &metav1.LabelSelector{
			MatchLabels:      rapid.MapOfN(word, word, 0, 1).Draw(t, "labels"),
			MatchExpressions: rapid.SliceOfN(requirement, 0, 2).Draw(t, "requirements"),
		}
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			t.Fatal(err)
		}
		filed := store.Keys(&policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector}})
		found := slices.DeleteFunc(slices.Clone(filed), func(key string) bool { return !slices.Contains(store.Selecting(pod), store.Key(key)) })
		if len(found) > 1 || (len(found) == 0 && compiled.Matches(labels.Set(pod))) {
			t.Fatalf("filed under %v, found by %v", filed, found)
		}
	})
}
