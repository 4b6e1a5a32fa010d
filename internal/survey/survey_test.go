package survey_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/plugin/snapshot"
	"understudy.sh/understudy/internal/probe"
	"understudy.sh/understudy/internal/survey"
)

// shop is one namespace, in memory.
type shop struct {
	snapshot.Objects
	sources []client.Object
	now     time.Time
}

var namespace = &corev1.Namespace{Name: "shop"}

func newShop() *shop {
	s := &shop{now: time.Unix(1e9, 0)}
	s.Add(namespace, &corev1.Node{Name: "a"})
	return s
}

func named(name, app, ownerKind, owner string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace.Name, Name: name, UID: types.UID(name), Labels: map[string]string{"app": app},
		OwnerReferences: []metav1.OwnerReference{{Kind: ownerKind, Name: owner, UID: types.UID(owner), Controller: new(true)}},
	}
}

// revision adds a ReplicaSet of a Deployment, and its pods.
func (s *shop) revision(app string, number, pods int) (*appsv1.ReplicaSet, []*corev1.Pod) {
	replicaSet := &appsv1.ReplicaSet{ObjectMeta: named(fmt.Sprint(app, "-", number), app, "Deployment", app)}
	replicaSet.CreationTimestamp = metav1.Unix(int64(number), 0)
	replicaSet.Spec.Replicas, replicaSet.Spec.Template.Labels = new(int32(pods)), replicaSet.Labels
	s.Add(replicaSet, &appsv1.Deployment{Namespace: namespace.Name, Name: app})
	return replicaSet, s.pods(app, "ReplicaSet", replicaSet.Name, pods)
}

func (s *shop) pods(app, ownerKind, owner string, count int) (pods []*corev1.Pod) {
	for i := range count {
		pods = append(pods, &corev1.Pod{ObjectMeta: named(fmt.Sprint(owner, "-", i), app, ownerKind, owner), Spec: corev1.PodSpec{NodeName: "a"}})
		s.Add(pods[i])
	}
	return pods
}

func (s *shop) cover(source client.Object, name string) {
	source.SetName(name)
	source.SetUID(types.UID("source-" + name))
	s.sources = append(s.sources, source)
	s.Add(source)
}

func (s *shop) understudy(name string, spec v1alpha1.UnderstudySpec) {
	s.cover(&v1alpha1.Understudy{Namespace: namespace.Name, Spec: spec}, name)
}

func (s *shop) count(tb testing.TB) survey.Result {
	tb.Helper()
	taken, err := survey.Take(tb.Context(), gather.Gatherer{Reader: &s.Objects, Lister: &s.Objects, Config: decide.DefaultConfig()}, namespace)
	if err != nil {
		tb.Fatal(err)
	}
	return taken.Count(s.sources, probe.State{}, s.now)
}

var held = survey.Standing{Protected: true, Reason: decide.ReasonHold}

func TestWhatABroadSelectorCounts(t *testing.T) {
	type standings = map[survey.Standing]int
	bound := survey.Standing{Reason: decide.ReasonBoundToNode}
	for name, test := range map[string]struct {
		fill func(*shop)
		want standings
	}{
		"a workload in mid-rollout, once": {func(s *shop) { s.revision("web", 1, 2); s.revision("web", 2, 2) }, standings{held: 1}},
		"by the worst of its revisions that have pods": {func(s *shop) {
			old, _ := s.revision("web", 1, 1)
			old.Spec.Template.Spec.NodeName = "a"
			s.revision("web", 2, 1)
		}, standings{bound: 1}},
		"one at zero by its latest revision": {func(s *shop) {
			s.revision("web", 1, 0)
			latest, _ := s.revision("web", 3, 0)
			latest.Spec.Template.Spec.NodeName = "a"
			s.revision("web", 2, 0)
		}, standings{bound: 1}},
		"by the worst of its pods": {func(s *shop) {
			_, pods := s.revision("web", 1, 3)
			pods[1].Annotations = map[string]string{v1alpha1.AnnotationRelease: "true"}
		}, standings{{Reason: decide.ReasonOffSwitch}: 1}},
		"a StatefulSet, as an exception": {func(s *shop) { s.pods("db", "StatefulSet", "db", 2) }, standings{{Reason: decide.ReasonNoReplicaSet}: 1}},
		"no Job or DaemonSet":            {func(s *shop) { s.pods("batch", "Job", "batch", 2); s.pods("agent", "DaemonSet", "agent", 2) }, standings{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop()
			s.cover(&v1alpha1.ClusterUnderstudy{}, "fleet")
			test.fill(s)
			NewWithT(t).Expect(s.count(t).Standings).To(Equal(test.want))
		})
	}
}

func TestASelectorThatMatchesOnePodOfAWorkload(t *testing.T) {
	g, s := NewWithT(t), newShop()
	_, pods := s.revision("web", 1, 3)
	pods[1].Labels["role"] = "leader"
	s.understudy("leader", v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"role": "leader"}}})
	s.understudy("rest", v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{}})

	g.Expect(s.count(t).Tallies).To(And(HaveLen(2), HaveEach(And(HaveField("Protected", int32(1)), HaveField("Outranked", BeZero())))))
}

func TestAMoveBetweenTwoStepsPutsOffOnlyItsOwnTargetsStatus(t *testing.T) {
	g, s := NewWithT(t), newShop()
	s.understudy("web", v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: "web"}})
	s.understudy("rest", v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{}})
	for _, app := range []string{"web", "api"} {
		s.revision(app, 1, 1)
		s.Add(&v1alpha1.Handover{
			ObjectMeta: named(app+"-move", app, "Deployment", app),
			Status:     v1alpha1.HandoverStatus{Phase: v1alpha1.HandoverFinishing, Since: &metav1.MicroTime{Time: s.now}},
		})
	}

	result := s.count(t)
	g.Expect(result.Tallies["source-web"].InFlux).To(BeTrue())
	g.Expect(result.Tallies["source-rest"].InFlux).To(BeFalse())

	s.now = result.WakeAt
	g.Expect(s.count(t).Tallies["source-web"]).To(And(HaveField("InFlux", false), HaveField("Activity.Phase", v1alpha1.PhaseReleasing)))
}

// BenchmarkSurvey should report about the same time per pod at each size of a shape.
func BenchmarkSurvey(b *testing.B) {
	for _, shape := range []struct {
		name string
		fill func(s *shop, pods int)
	}{
		{"an Understudy for each pod", func(s *shop, pods int) {
			for i := range pods {
				s.revision(fmt.Sprint("app", i), 1, 1)
				s.understudy(fmt.Sprint("app", i), v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: fmt.Sprint("app", i)}})
			}
		}},
		{"a fleet of ten-pod workloads", func(s *shop, pods int) {
			s.cover(&v1alpha1.ClusterUnderstudy{}, "fleet")
			for i := range pods / 10 {
				s.revision(fmt.Sprint("app", i), 1, 10)
			}
		}},
		{"one workload whose pods all differ", func(s *shop, count int) {
			s.cover(&v1alpha1.ClusterUnderstudy{}, "fleet")
			_, pods := s.revision("web", 1, count)
			for _, pod := range pods {
				pod.Labels["name"] = pod.Name
			}
		}},
	} {
		for _, pods := range []int{1000, 10000} {
			b.Run(fmt.Sprint(shape.name, "/", pods), func(b *testing.B) {
				s := newShop()
				shape.fill(s, pods)
				b.ReportAllocs()
				for b.Loop() {
					s.count(b)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pods), "ns/pod")
			})
		}
	}
}
