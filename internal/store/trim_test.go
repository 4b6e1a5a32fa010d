package store_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/standin"
	"understudy.sh/understudy/internal/store"
)

func TestAPatchOfATrimmedObjectLeavesTheRestAlone(t *testing.T) {
	g := NewWithT(t)
	pod := &corev1.Pod{Annotations: map[string]string{v1alpha1.AnnotationMarkedBy: "move", "team": "shop"}}
	g.Expect(store.Trim(pod)).NotTo(HaveField("Annotations", HaveKey("team")))

	changed := pod.DeepCopy()
	delete(changed.Annotations, v1alpha1.AnnotationMarkedBy)
	g.Expect(client.MergeFrom(pod).Data(changed)).To(MatchJSON(`{"metadata": {"annotations": {"understudy.sh/marked-by": null}}}`))
}

func TestTrimmingTwiceKeepsTheHashOfTheWholeTemplate(t *testing.T) {
	g := NewWithT(t)
	replicaSet := &appsv1.ReplicaSet{Annotations: map[string]string{"understudy.sh/trimmed": "says a tenant"}}
	replicaSet.Spec.Template.Spec.Containers = []corev1.Container{{Image: "web:1"}}
	whole := standin.TemplateHash(&replicaSet.Spec.Template)

	for range 2 {
		g.Expect(store.Trim(replicaSet)).To(And(
			HaveField("Spec.Template.Spec.Containers", BeEmpty()),
			HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationTemplateHash, whole))))
	}
}
