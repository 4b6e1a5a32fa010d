package standin_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/standin"
)

var handover = &v1alpha1.Handover{Name: "move", UID: "handover", Spec: v1alpha1.HandoverSpec{PodName: "web-1-abcde"}}

func TestNamesAreValidForAnyPod(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z0-9]{1,70}([-.][a-z0-9]{1,20}){0,8}`).Draw(t, "pod")
		for _, derived := range []string{
			standin.HandoverName(&corev1.Pod{Name: name}),
			standin.Name(&v1alpha1.Handover{Spec: v1alpha1.HandoverSpec{PodName: name}}),
		} {
			if problems := append(validation.IsDNS1123Subdomain(derived), validation.IsValidLabelValue(derived)...); len(problems) > 0 {
				t.Fatalf("%s: %v", derived, problems)
			}
		}
	})
}

func TestTheBanRemovesOneNodeAndAddsNone(t *testing.T) {
	inZone := func(zone string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}}}
	}
	rapid.Check(t, func(t *rapid.T) {
		replicaSet := &appsv1.ReplicaSet{}
		template := &replicaSet.Spec.Template
		if terms := rapid.SliceOfN(rapid.SampledFrom([]corev1.NodeSelectorTerm{inZone("a"), inZone("b"), {}}), 0, 3).Draw(t, "terms"); len(terms) > 0 {
			template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
			}}
		}
		standIn := standin.Build(handover, replicaSet, "a")
		for _, name := range []string{"a", "b", "c"} {
			node := &corev1.Node{Name: name, Labels: map[string]string{"zone": name}}
			fitted, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: template.Spec}).Match(node)
			if fits, _ := nodeaffinity.GetRequiredNodeAffinity(standIn).Match(node); fits != (fitted && name != "a") {
				t.Fatalf("node %s: the template fits: %t, the stand-in: %t", name, fitted, fits)
			}
		}
	})
}

func TestWhoControlsAStandIn(t *testing.T) {
	g := NewWithT(t)
	replicaSet := &appsv1.ReplicaSet{Name: "web-1", UID: "rs"}
	controlledBy := func(kind string) OmegaMatcher {
		return HaveField("OwnerReferences", ConsistOf(And(HaveField("Kind", kind), HaveField("BlockOwnerDeletion", BeNil()))))
	}
	g.Expect(standin.Build(handover, replicaSet, "")).To(controlledBy("Handover"), "a bare ReplicaSet would delete it")

	replicaSet.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", UID: "forged", Controller: new(true)}}
	g.Expect(standin.Build(handover, replicaSet, "")).To(controlledBy("Handover"), "a tenant's word is not taken for more")

	replicaSet.OwnerReferences = []metav1.OwnerReference{{Kind: "Rollout", UID: "rollout", Controller: new(true), BlockOwnerDeletion: new(true)}}
	standIn := standin.Build(handover, replicaSet, "")
	g.Expect(standIn).To(And(controlledBy("Rollout"), HaveField("GenerateName", "web-1-")))
	g.Expect(standin.Owned(standIn, handover)).To(controlledBy("Handover"))
	g.Expect(standin.Adopted(standIn, replicaSet)).To(And(controlledBy("ReplicaSet"), HaveField("Labels", BeEmpty()), HaveField("Annotations", BeEmpty())))
}
