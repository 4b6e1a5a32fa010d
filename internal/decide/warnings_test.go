package decide_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func withMinAvailable(name, value string) edit {
	return func(m *decide.Move) {
		m.Budgets = append(m.Budgets, &policyv1.PodDisruptionBudget{
			Name: name, Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse(value))},
		})
	}
}

func behindOurBudget(m *decide.Move) {
	ours := metav1.ObjectMeta{Name: decide.BudgetName("web"), Labels: map[string]string{v1alpha1.LabelOwned: "true"}}
	m.Budgets = append(m.Budgets, &policyv1.PodDisruptionBudget{ObjectMeta: ours})
}

func inTemplate(change func(*corev1.PodSpec)) edit {
	return func(m *decide.Move) { change(&m.Workload.ReplicaSet.Spec.Template.Spec) }
}

func nodeInZone(name, zone string, changes ...func(*corev1.Node)) corev1.Node {
	node := corev1.Node{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}}
	for _, change := range changes {
		change(&node)
	}
	return node
}

func TestWarnings(t *testing.T) {
	own, others := &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": "other"}}
	apart := func(key string, selector *metav1.LabelSelector, namespaces ...string) edit {
		return inTemplate(func(spec *corev1.PodSpec) {
			spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: selector, Namespaces: namespaces}},
			}}
		})
	}
	spread := func(key string, when corev1.UnsatisfiableConstraintAction) edit {
		return inTemplate(func(spec *corev1.PodSpec) {
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: when, LabelSelector: own}}
		})
	}
	inZoneOne := inTemplate(func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: "1"} })
	tainted := func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	}
	closed := func(node *corev1.Node) { node.Spec.Unschedulable = true }
	replicas := func(n int32) edit { return func(m *decide.Move) { m.Workload.Replicas = n } }
	shortDeadline := func(m *decide.Move) { m.Policy.Deadline = time.Minute }
	shared := decide.BudgetUse{Unprotected: "Job x"}
	host, zone := corev1.LabelHostname, corev1.LabelTopologyZone

	for name, test := range map[string]struct {
		edits []edit
		// spare are the nodes besides a, which is in zone 1.
		spare        []corev1.Node
		use          decide.BudgetUse
		spot         bool
		want, saying string
	}{
		"a plain pod":               {},
		"two budgets":               {edits: []edit{withMinAvailable("b", "1"), withMinAvailable("a", "1")}, want: decide.ReasonTwoBudgets, saying: "a, b"},
		"minAvailable of all pods":  {edits: []edit{withMinAvailable("b", "1")}},
		"minAvailable 100%":         {edits: []edit{withMinAvailable("b", "100%")}},
		"minAvailable above them":   {edits: []edit{withMinAvailable("b", "2")}, want: decide.ReasonBudgetUnmeetable, saying: "minAvailable 2"},
		"that others' pods make up": {edits: []edit{withMinAvailable("b", "2")}, use: decide.BudgetUse{Pods: 2}},
		"over a workload at zero":   {edits: []edit{withMinAvailable("b", "1"), replicas(0)}},
		"a shared budget":           {edits: []edit{withMinAvailable("b", "1")}, use: shared, want: decide.ReasonBudgetShared, saying: "Job x"},
		"our own budget":            {edits: []edit{behindOurBudget}, want: decide.ReasonBlocksAutoscalers, saying: "nodes: a."},

		"anti-affinity and no other node":  {edits: []edit{apart(host, own)}, want: decide.ReasonAntiAffinity, saying: host},
		"anti-affinity and a free node":    {edits: []edit{apart(host, own)}, spare: []corev1.Node{nodeInZone("b", "1")}},
		"a free node that is tainted":      {edits: []edit{apart(host, own)}, spare: []corev1.Node{nodeInZone("b", "1", tainted)}, want: decide.ReasonAntiAffinity},
		"a free node that is cordoned":     {edits: []edit{apart(host, own)}, spare: []corev1.Node{nodeInZone("b", "1", closed)}, want: decide.ReasonAntiAffinity},
		"a free node that is not selected": {edits: []edit{apart(host, own), inZoneOne}, spare: []corev1.Node{nodeInZone("b", "2")}, want: decide.ReasonAntiAffinity},
		"a free node in a taken zone":      {edits: []edit{apart(zone, own)}, spare: []corev1.Node{nodeInZone("b", "1")}, want: decide.ReasonAntiAffinity},
		"a free zone":                      {edits: []edit{apart(zone, own)}, spare: []corev1.Node{nodeInZone("b", "2")}},
		"anti-affinity to other pods":      {edits: []edit{apart(host, others)}},
		"anti-affinity in other places":    {edits: []edit{apart(host, own, "elsewhere")}},

		"a hard zone spread":       {edits: []edit{spread(zone, corev1.DoNotSchedule), replicas(3)}, want: decide.ReasonHardSpread},
		"of one replica":           {edits: []edit{spread(zone, corev1.DoNotSchedule)}},
		"a soft zone spread":       {edits: []edit{spread(zone, corev1.ScheduleAnyway), replicas(3)}},
		"a hard spread over nodes": {edits: []edit{spread(host, corev1.DoNotSchedule), replicas(3)}},

		"a spot node":                {spot: true, want: decide.ReasonUnwatchedSpot, saying: "at most 90s"},
		"with a shorter deadline":    {spot: true, edits: []edit{shortDeadline}},
		"for a pod that cannot move": {spot: true, edits: []edit{inTemplate(func(spec *corev1.PodSpec) { spec.NodeName = "a" })}},
	} {
		t.Run(name, func(t *testing.T) {
			g, a := NewWithT(t), nodeInZone("a", "1")
			described := decide.DescribeNode(&a, decide.DefaultConfig())
			described.UnwatchedSpot = test.spot
			warnings := scene(test.edits...).Warnings(decide.Surroundings{
				Hosts: []decide.Node{described}, Nodes: append(test.spare, a), Budgets: map[string]decide.BudgetUse{"b": test.use},
			})
			if test.want == "" {
				g.Expect(warnings).To(BeEmpty())
				return
			}
			g.Expect(warnings).To(ConsistOf(And(HaveField("Reason", test.want), HaveField("Message", ContainSubstring(test.saying)))))
		})
	}
}
