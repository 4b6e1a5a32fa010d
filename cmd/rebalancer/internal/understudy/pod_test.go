package understudy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

func TestWithoutBan(t *testing.T) {
	type (
		terms        = []corev1.NodeSelectorTerm
		requirements = []corev1.NodeSelectorRequirement
	)
	ban := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"a"}}
	only := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"b"}}
	zone := requirements{{Key: "zone", Operator: corev1.NodeSelectorOpExists}}

	for name, test := range map[string]struct{ given, wanted terms }{
		"no affinity":     {nil, nil},
		"the ban alone":   {terms{{MatchFields: requirements{ban}}}, nil},
		"the user's only": {terms{{MatchFields: requirements{only}}}, terms{{MatchFields: requirements{only}}}},
		"both": {
			terms{{MatchExpressions: zone, MatchFields: requirements{ban}}, {}, {MatchFields: requirements{only, ban}}},
			terms{{MatchExpressions: zone, MatchFields: requirements{}}, {}, {MatchFields: requirements{only}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			requiring := func(required terms) *corev1.Pod {
				affinity := &corev1.NodeAffinity{}
				if required != nil {
					affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: required}
				}
				return &corev1.Pod{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: affinity}}}
			}
			cached := requiring(test.given)
			before := cached.DeepCopy()

			g.Expect(understudy.WithoutBan(cached)).To(Equal(requiring(test.wanted)))
			g.Expect(cached).To(Equal(before))
		})
	}
}
