package snapshot

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"understudy.sh/understudy/internal/kube"
)

func TestWidenedSelectorsMissNothingOnceTheyAreSent(t *testing.T) {
	key, value := rapid.SampledFrom([]string{"app", "tier", "zone"}), rapid.SampledFrom([]string{"", "a", "b"})
	requirement := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		drawn := metav1.LabelSelectorRequirement{Key: key.Draw(t, "key"), Operator: rapid.SampledFrom([]metav1.LabelSelectorOperator{
			metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist,
		}).Draw(t, "operator")}
		if drawn.Operator == metav1.LabelSelectorOpIn || drawn.Operator == metav1.LabelSelectorOpNotIn {
			drawn.Values = rapid.SliceOfN(value, 1, 2).Draw(t, "values")
		}
		return drawn
	})
	selector := rapid.Custom(func(t *rapid.T) *metav1.LabelSelector {
		return &metav1.LabelSelector{
			MatchLabels: rapid.MapOfN(key, value, 0, 2).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(requirement, 0, 2).Draw(t, "expressions"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		selectors := rapid.SliceOfN(selector, 1, 6).Draw(t, "selectors")
		for _, pod := range rapid.SliceOfN(rapid.MapOf(key, value), 20, 20).Draw(t, "pods") {
			wanted := slices.ContainsFunc(selectors, func(s *metav1.LabelSelector) bool { return kube.Selects(s, pod) })
			found := slices.ContainsFunc(widen(selectors), func(s labels.Selector) bool {
				sent, err := labels.Parse(s.String())
				return err == nil && sent.Matches(labels.Set(pod))
			})
			if wanted && !found {
				t.Fatalf("%v misses %v", widen(selectors), pod)
			}
		}
	})
}

func TestAFullNodeTakesFewSelectors(t *testing.T) {
	g := NewWithT(t)
	selectors := []*metav1.LabelSelector{nil}
	for i := range 110 {
		selectors = append(selectors, &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint("web-", i), "tier": "front"}})
	}
	wide := widen(selectors)
	g.Expect(wide).To(HaveLen(3))
	for _, selector := range wide {
		g.Expect(selector.Matches(labels.Set{"app": "other", "tier": "front"})).To(BeFalse())
	}
}
