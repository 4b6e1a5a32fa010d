package assess_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/plugin/assess"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

// scene is web's one pod on node a, beside an empty node b in the same zone, with an operator that answers.
type scene struct {
	*app
	pod      *corev1.Pod
	a, b     *corev1.Node
	operator snapshot.State
	more     []client.Object
}

type edit = func(*scene)

func protected(s *scene)    { s.more = append(s.more, s.understudy()) }
func operatorDown(s *scene) { s.operator = snapshot.NotAnswering }
func unready(s *scene)      { s.pod.Status.Conditions = nil }
func cordonB(s *scene)      { s.b.Spec.Unschedulable = true }
func sibling(node string) edit {
	return func(s *scene) { s.addPod(node) }
}

func owner(kind string) edit {
	return func(s *scene) { s.pod.OwnerReferences = ownedBy(kind, "other") }
}

func budget(healthy, wanted int32, changes ...func(*policyv1.PodDisruptionBudget)) edit {
	return func(s *scene) {
		made := s.budget(fmt.Sprint("budget-", len(s.more)), healthy, wanted)
		for _, change := range changes {
			change(made)
		}
		s.more = append(s.more, made)
	}
}

func budgetMode(s *scene) {
	understudy := s.understudy()
	understudy.Annotations[v1alpha1.AnnotationEvictionHold] = "false"
	s.more = append(s.more, understudy)
	own := s.budget(decide.BudgetName(s.name), 1, 1)
	own.Labels = map[string]string{v1alpha1.LabelOwned: "true"}
	s.more = append(s.more, own)
}

func pinned(s *scene) {
	understudy := &v1alpha1.Understudy{ObjectMeta: meta("pin")}
	understudy.Spec.Pin = &v1alpha1.Pin{MaxSeconds: 7200}
	s.more = append(s.more, understudy)
}

type term = corev1.PodAffinityTerm

func rivalOnB(change func(*term)) edit {
	return func(s *scene) {
		s.more = append(s.more, newApp("rival", "b").objects()...)
		if s.avoid("rival", corev1.LabelHostname); change != nil {
			change(&s.replicaSet.Spec.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0])
		}
	}
}

func TestDrain(t *testing.T) {
	taintB := func(s *scene) { s.b.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}} }
	tolerant := func(s *scene) {
		s.replicaSet.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	onlyA := func(s *scene) {
		s.replicaSet.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "a"}
	}
	onePerZone := func(s *scene) { s.avoid("web", corev1.LabelTopologyZone) }
	alwaysAllow := func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	wantsTwo := func(b *policyv1.PodDisruptionBudget) { b.Spec.MinAvailable = new(intstr.FromInt32(2)) }
	endsSoon := func(s *scene) {
		s.a.Annotations[v1alpha1.AnnotationEndsAt] = noon.Add(10 * time.Second).Format(time.RFC3339)
	}

	for _, test := range []struct {
		name    string
		edits   []edit
		outcome assess.Outcome
		says    string
	}{
		{"alone", nil, assess.Outage, "the only Ready pod; no Understudy covers it"},
		{"both replicas here", []edit{sibling("a")}, assess.Outage, "all 2 Ready pods"},
		{"the other replica is not Ready", []edit{func(s *scene) { s.addPod("b").Status.Conditions = nil }}, assess.Outage, "only Ready"},
		{"a replica elsewhere", []edit{sibling("b")}, assess.Evicted, "leaves 1 of 2"},
		{"not Ready", []edit{unready, protected}, assess.Evicted, "serves nothing"},
		{"a StatefulSet's", []edit{owner("StatefulSet")}, assess.Outage, "only a ReplicaSet's pods"},
		{"a Job's", []edit{owner("Job")}, assess.Interrupted, "from the beginning"},
		{"a DaemonSet's, though pinned", []edit{owner("DaemonSet"), pinned}, assess.Ignored, "DaemonSet"},
		{"static", []edit{owner("Node"), func(s *scene) { s.pod.Annotations[corev1.MirrorPodAnnotationKey] = "" }}, assess.Ignored, "static"},
		{"finished", []edit{func(s *scene) { s.pod.Status.Phase, s.pod.OwnerReferences = corev1.PodSucceeded, nil }}, assess.Ignored, "finished"},
		{"terminating", []edit{func(s *scene) { s.pod.DeletionTimestamp = &metav1.Time{Time: noon} }}, assess.Ignored, "terminating"},
		{"no controller", []edit{func(s *scene) { s.pod.OwnerReferences = nil }}, assess.Unmanaged, "--force"},

		{"protected", []edit{protected}, assess.Moved, "stand-in"},
		{"protected by an operator that is down", []edit{protected, operatorDown}, assess.Outage, "does not answer"},
		{"protected on a node that ends too soon", []edit{protected, endsSoon}, assess.Outage, "no time is left"},
		{"released", []edit{protected, pinned, func(s *scene) { s.a.Annotations[v1alpha1.AnnotationRelease] = "true" }}, assess.Outage, "off switch"},
		{"pinned", []edit{protected, pinned}, assess.Pinned, "120m at most"},
		{"pinned by an operator that is down", []edit{owner("Job"), pinned, operatorDown}, assess.Interrupted, "Job"},
		{"budget mode", []edit{budgetMode}, assess.Moved, "stand-in"},
		{"budget mode with the operator down", []edit{budgetMode, operatorDown}, assess.Blocked, "failsafe"},

		{"a closed budget", []edit{budget(1, 1)}, assess.Blocked, "allows no disruption (1 healthy, 1 wanted)"},
		{"a closed budget that a stand-in opens", []edit{budget(1, 1), protected}, assess.Moved, "stand-in"},
		{"a budget that cannot be met", []edit{budget(1, 2, wantsTwo), protected}, assess.Blocked, "minAvailable 2 over 1 pods"},
		{"a budget that is short for now", []edit{budget(1, 2), protected}, assess.Blocked, "even with a stand-in"},
		{"two open budgets", []edit{budget(1, 0), budget(1, 0), protected}, assess.Blocked, "budget-0 and budget-1"},
		{"a budget that lets the last pod go", []edit{budget(1, 0)}, assess.Outage, "only Ready"},
		{"a budget that takes replicas in turn", []edit{sibling("a"), budget(2, 1)}, assess.Evicted, "1 go at a time"},
		{"the same with nowhere to go", []edit{sibling("a"), budget(2, 1), cordonB}, assess.NoRoom, "waits for a replacement"},
		{"not Ready, under a budget that is short", []edit{unready, budget(0, 1)}, assess.Blocked, "no disruption"},
		{"not Ready, under one that is just met", []edit{unready, budget(1, 1)}, assess.Evicted, "not Ready"},
		{"not Ready, under AlwaysAllow", []edit{unready, budget(0, 1, alwaysAllow)}, assess.Evicted, "not Ready"},
		{"Pending", []edit{unready, budget(0, 1), func(s *scene) { s.pod.Status.Phase = corev1.PodPending }}, assess.Evicted, "not Ready"},

		{"the other node is cordoned", []edit{protected, cordonB}, assess.NoRoom, "held for 10m, then evicted: no node fits a stand-in (cordoned: 1)"},
		{"or tainted", []edit{protected, taintB}, assess.NoRoom, "(tainted: 1)"},
		{"and tolerated", []edit{protected, taintB, cordonB, tolerant}, assess.Moved, "stand-in"},
		{"or not selected", []edit{protected, onlyA}, assess.NoRoom, "(node selector or affinity: 1)"},
		{"or in the original's zone", []edit{protected, onePerZone}, assess.NoRoom, "(anti-affinity: 1)"},
		{"or has a pod to avoid", []edit{protected, rivalOnB(nil)}, assess.NoRoom, "(anti-affinity: 1)"},
		{"in a selected namespace", []edit{protected, rivalOnB(func(t *term) { t.NamespaceSelector = &metav1.LabelSelector{} })}, assess.NoRoom, "anti-affinity"},
		{"but not in the named one", []edit{protected, rivalOnB(func(t *term) { t.Namespaces = []string{"x", "y"} })}, assess.Moved, "stand-in"},
		{"but not with the same label", []edit{protected, rivalOnB(func(t *term) { t.MatchLabelKeys = []string{"app"} })}, assess.Moved, "stand-in"},
		{"an outage with no end", []edit{onlyA}, assess.Outage, "no node fits a replacement"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := &scene{app: newApp("web", "a"), a: node("a", "east"), b: node("b", "east"), operator: snapshot.Answering}
			s.pod = s.pods[0]
			for _, edit := range test.edits {
				edit(s)
			}
			forecast, err := assess.Drain(t.Context(), snapshotOf(s.operator, slices.Concat(s.objects(), s.more, []client.Object{s.a, s.b})...), "a", noon)
			if err != nil {
				t.Fatal(err)
			}
			got := forecast.Pods[0]
			if got.Outcome != test.outcome || !strings.Contains(got.Message, test.says) {
				t.Errorf("got %s (%s), want %s (%s)", got.Outcome, got.Message, test.outcome, test.says)
			}
			if safe := slices.Contains([]assess.Outcome{assess.Moved, assess.Evicted, assess.Interrupted, assess.Ignored}, test.outcome); forecast.Safe != safe {
				t.Errorf("safe is %t", forecast.Safe)
			}
		})
	}
}

// The search for room caches and stops early. Trying every node for every pod must find the same.
func TestRoomAgainstBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var objects []client.Object
		nodes, names := map[string]*corev1.Node{}, []string{"a", "b", "c", "d", "e"}[:rapid.IntRange(1, 5).Draw(t, "nodes")]
		for _, name := range names {
			nodes[name] = node(name, rapid.SampledFrom([]string{"", "east", "west"}).Draw(t, "zone"))
			nodes[name].Spec.Unschedulable = rapid.IntRange(0, 3).Draw(t, "cordon") == 3
			objects = append(objects, nodes[name])
		}
		type rule struct{ app, topology string }
		apps, terms := map[string]*app{}, map[string][]rule{}
		for _, name := range []string{"web", "api"} {
			apps[name] = newApp(name, rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "hosts")...)
			for range rapid.IntRange(0, 2).Draw(t, "terms") {
				avoided := rule{
					rapid.SampledFrom([]string{"web", "api"}).Draw(t, "avoids"),
					rapid.SampledFrom([]string{corev1.LabelHostname, corev1.LabelTopologyZone}).Draw(t, "topology"),
				}
				apps[name].avoid(avoided.app, avoided.topology)
				terms[name] = append(terms[name], avoided)
			}
			objects = append(objects, apps[name].objects()...)
		}
		objects = append(objects, apps["web"].understudy())
		fits := func(pod assess.PodForecast, originalStays bool) bool {
			return slices.ContainsFunc(names, func(name string) bool {
				return name != pod.Node && !nodes[name].Spec.Unschedulable && !slices.ContainsFunc(terms[pod.Workload.Name], func(avoided rule) bool {
					return slices.ContainsFunc(apps[avoided.app].pods, func(other *corev1.Pod) bool {
						domain := nodes[name].Labels[avoided.topology]
						return (originalStays || other.Name != pod.Name) && domain != "" && domain == nodes[other.Spec.NodeName].Labels[avoided.topology]
					})
				})
			})
		}

		forecast, err := assess.Drain(t.Context(), snapshotOf(snapshot.Answering, objects...), "", noon)
		if err != nil {
			t.Fatal(err)
		}
		for _, pod := range forecast.Pods {
			if want := fits(pod, pod.Workload.Name == "web"); strings.Contains(pod.Message, "no node fits") == want {
				t.Fatalf("%s: %s, but a node fits: %t", pod.Name, pod.Message, want)
			}
		}
	})
}

// BenchmarkReports has the shape that is hardest on it: one namespace, where every workload has an Understudy, a budget and anti-affinity.
func BenchmarkReports(b *testing.B) {
	const replicas, podsPerNode = 10, 40
	for _, pods := range []int{2_000, 20_000} {
		var objects []client.Object
		nodes := pods / podsPerNode
		for i := range nodes {
			objects = append(objects, node(fmt.Sprint("node-", i), "east"))
		}
		for i := range pods / replicas {
			a := newApp(fmt.Sprint("app-", i))
			for replica := range replicas {
				a.addPod(fmt.Sprint("node-", (i*replicas+replica)%nodes))
			}
			a.avoid(a.name, corev1.LabelHostname)
			objects = append(append(objects, a.objects()...), a.understudy(), a.budget(a.name, replicas, replicas-1))
		}
		s := snapshotOf(snapshot.Answering, objects...)
		b.Run(fmt.Sprint("check/", pods), func(b *testing.B) {
			for b.Loop() {
				if forecast, err := assess.Drain(b.Context(), s, "", noon); err != nil || len(forecast.Pods) != pods {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprint("status/", pods), func(b *testing.B) {
			for b.Loop() {
				if status, err := assess.Survey(b.Context(), s, noon); err != nil || len(status.Workloads) != pods/replicas {
					b.Fatal(err)
				}
			}
		})
	}
}
