package rotation

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

func TestAnyMarksCanBeUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		original := &corev1.Node{
			Annotations: map[string]string{"team": "shop"},
			Spec:        corev1.NodeSpec{Unschedulable: rapid.Bool().Draw(t, "cordoned")},
		}
		node := original
		for _, stage := range rapid.SliceOf(rapid.SampledFrom([]Stage{"", Draining, Drained})).Draw(t, "stages") {
			marks := Marks{Rotation: "pool", At: monday.Add(time.Hour), Stage: stage}
			node = Marked(node, marks)
			g.Expect(MarksOf(node)).To(Equal(marks))
			g.Expect(Marked(node, marks)).To(BeIdenticalTo(node), "the same marks again cost no write")
			g.Expect(node.Spec.Unschedulable || stage != Draining).To(BeTrue())
		}
		g.Expect(Unmarked(node)).To(Equal(original))
	})
}
