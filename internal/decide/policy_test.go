package decide_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestPrecedence(t *testing.T) {
	selecting := func(app v1alpha1.LabelValue) *v1alpha1.LabelSelector {
		return &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"app": app}}
	}
	// Each shape of object, with its rank if it gives the pod its policy and whether its pin reaches the pod.
	type shape struct {
		own     *v1alpha1.UnderstudySpec
		cluster *v1alpha1.ClusterUnderstudySpec
		rank    string
		pins    bool
	}
	shapes := []shape{
		{own: &v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: "web"}}, rank: "1", pins: true},
		{own: &v1alpha1.UnderstudySpec{Selector: selecting("web")}, rank: "2", pins: true},
		{own: &v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{}}, rank: "3", pins: true},
		{cluster: &v1alpha1.ClusterUnderstudySpec{MaxReplicas: new(int32(2))}, rank: "4", pins: true},
		{own: &v1alpha1.UnderstudySpec{}, pins: true},
		{cluster: &v1alpha1.ClusterUnderstudySpec{MaxReplicas: new(int32(1))}, pins: true},
		{own: &v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Rollout", Name: "web"}}},
		{own: &v1alpha1.UnderstudySpec{Selector: selecting("api")}},
		{cluster: &v1alpha1.ClusterUnderstudySpec{Selector: selecting("api")}},
		{cluster: &v1alpha1.ClusterUnderstudySpec{NamespaceSelector: selecting("web")}},
	}

	rapid.Check(t, func(t *rapid.T) {
		move := scene(func(m *decide.Move) { m.Pod.Labels["app"], m.Workload.Replicas = "web", 2 })
		candidates := decide.Candidates{Namespace: &corev1.Namespace{}}
		optOut := rapid.SampledFrom([]metav1.Object{nil, nil, move.Pod, move.Workload.Deployment, candidates.Namespace}).Draw(t, "opted out")
		if optOut != nil {
			optOut.SetAnnotations(map[string]string{v1alpha1.AnnotationEnabled: " False\n"})
		}
		var ranked []string
		var longestPin time.Duration
		for _, id := range rapid.SliceOfDistinct(rapid.IntRange(10, 99), rapid.ID).Draw(t, "names") {
			shape, off := rapid.SampledFrom(shapes).Draw(t, "shape"), rapid.Bool().Draw(t, "off")
			meta, settings := metav1.ObjectMeta{Name: fmt.Sprint("u", id)}, v1alpha1.Settings{Pin: &v1alpha1.Pin{MaxSeconds: int32(id)}}
			if off {
				settings.HostageMode = v1alpha1.HostageOff
			}
			if shape.own != nil {
				candidates.Understudies = append(candidates.Understudies, &v1alpha1.Understudy{ObjectMeta: meta, Spec: *shape.own})
				candidates.Understudies[len(candidates.Understudies)-1].Spec.Settings = settings
			} else {
				candidates.Cluster = append(candidates.Cluster, &v1alpha1.ClusterUnderstudy{ObjectMeta: meta, Spec: *shape.cluster})
				candidates.Cluster[len(candidates.Cluster)-1].Spec.Settings = settings
			}
			if shape.cluster != nil && optOut != nil {
				continue
			}
			if shape.rank != "" {
				ranked = append(ranked, shape.rank+meta.Name)
			}
			if shape.pins && !off {
				longestPin = max(longestPin, time.Duration(id)*time.Second)
			}
		}

		g := NewGomega(func(message string, _ ...int) { t.Fatal(message) })
		coverage := decide.Cover(move.Pod, move.Workload, candidates, move.Config)
		g.Expect(coverage.PinFor).To(Equal(longestPin))
		if len(ranked) == 0 {
			g.Expect(coverage.Policy.Source).To(BeNil())
		} else {
			g.Expect(coverage.Policy.Source.GetName()).To(Equal(slices.Min(ranked)[1:]))
		}
	})
}

func TestMechanism(t *testing.T) {
	const hold, budget = v1alpha1.MechanismHold, v1alpha1.MechanismBudget
	target := &v1alpha1.TargetRef{Name: "web"}
	for _, test := range []struct {
		target         *v1alpha1.TargetRef
		annotation     string
		operator, want v1alpha1.Mechanism
	}{
		{target, "", hold, hold},
		{target, "", budget, budget},
		{target, "True ", budget, hold},
		{target, "false", hold, budget},
		{target, "perhaps", budget, budget},
		{nil, "false", budget, hold},
	} {
		understudy := &v1alpha1.Understudy{Spec: v1alpha1.UnderstudySpec{TargetRef: test.target}}
		understudy.Annotations = map[string]string{v1alpha1.AnnotationEvictionHold: test.annotation}
		policy := decide.PolicyOf(understudy, decide.Config{Mechanism: test.operator})

		g := NewWithT(t)
		g.Expect(policy.Mechanism).To(Equal(test.want), "%+v", test)
		g.Expect(policy.EarlyStart).To(Equal(test.want == budget), "%+v", test)
	}
}
