package decide_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestAnticipate(t *testing.T) {
	earlyStart := func(m *decide.Move) { m.Policy.EarlyStart = true }
	const early, deadline = v1alpha1.TriggerEarlyStart, v1alpha1.TriggerNodeDeadline
	for name, test := range map[string]struct {
		edits     []edit
		drainHeld bool
		starts    v1alpha1.Trigger
		evicts    bool
	}{
		"a cordon alone":            {edits: []edit{cordoned}},
		"a cordon, with earlyStart": {edits: []edit{cordoned, earlyStart}, starts: early},
		"another pod's eviction":    {edits: []edit{cordoned}, drainHeld: true, starts: early},
		"a node that stays":         {edits: []edit{earlyStart}, drainHeld: true},
		"a second time": {
			edits: []edit{cordoned, earlyStart, requested(early, time.Hour), inPhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonUnclaimed, 0)},
		},
		"a pinned pod":               {edits: []edit{nodeEndsIn(45 * time.Second), podPinned}},
		"a pin with no time left":    {edits: []edit{nodeEndsIn(30 * time.Second), podPinned}, evicts: true},
		"a deadline":                 {edits: []edit{nodeEndsIn(2 * time.Minute)}, starts: deadline},
		"a deadline too near":        {edits: []edit{nodeEndsIn(59 * time.Second)}, evicts: true},
		"a move begun in time":       {edits: []edit{nodeEndsIn(31 * time.Second), requested(deadline, time.Minute)}, starts: deadline},
		"whose time is up":           {edits: []edit{nodeEndsIn(30 * time.Second), requested(deadline, time.Minute)}, evicts: true},
		"a pod that would come back": {edits: []edit{nodeEndsIn(0), tolerant}},
		"an unprotected pod":         {edits: []edit{nodeEndsIn(0), func(m *decide.Move) { m.Policy.Source = nil }}},
		"a DaemonSet's pod":          {edits: []edit{nodeEndsIn(0), func(m *decide.Move) { m.Workload.Ref.Kind = "DaemonSet" }}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(decide.Anticipate(&scene(test.edits...).Facts, decide.Drain{Held: test.drainHeld}, noon)).To(
				And(HaveField("Request.Trigger", test.starts), HaveField("Evict", test.evicts)))
		})
	}
}

func TestDescribeNode(t *testing.T) {
	taint := func(key, value string, effect corev1.TaintEffect) []corev1.Taint {
		return []corev1.Taint{{Key: key, Value: value, Effect: effect}}
	}
	const hard = corev1.TaintEffectNoSchedule
	for name, test := range map[string]struct {
		spec                       corev1.NodeSpec
		draining, manual, deadline bool
	}{
		"a cordon":               {spec: corev1.NodeSpec{Unschedulable: true}, draining: true, manual: true},
		"cluster-autoscaler":     {spec: corev1.NodeSpec{Unschedulable: true, Taints: taint("ToBeDeletedByClusterAutoscaler", "1", hard)}, draining: true},
		"its soft taint":         {spec: corev1.NodeSpec{Taints: taint("DeletionCandidateOfClusterAutoscaler", "1", corev1.TaintEffectPreferNoSchedule)}},
		"an unrelated taint":     {spec: corev1.NodeSpec{Taints: taint("dedicated", "gpu", hard)}},
		"the sentinel":           {spec: corev1.NodeSpec{Taints: taint(v1alpha1.TaintTerminating, "1900000000", hard)}, draining: true, deadline: true},
		"a time that is no time": {spec: corev1.NodeSpec{Taints: taint(v1alpha1.TaintTerminating, "soon", hard)}, draining: true},
		"a spot interruption":    {spec: corev1.NodeSpec{Taints: taint("aws-node-termination-handler/spot-itn", "x", hard)}, draining: true, deadline: true},
		"an advice to rebalance": {spec: corev1.NodeSpec{Taints: taint("aws-node-termination-handler/rebalance-recommendation", "x", hard)}, draining: true},
	} {
		t.Run(name, func(t *testing.T) {
			node := decide.DescribeNode(&corev1.Node{Spec: test.spec}, decide.DefaultConfig())
			NewWithT(t).Expect([]bool{node.Draining, node.ManualCordon, node.HasDeadline()}).To(Equal([]bool{test.draining, test.manual, test.deadline}))
		})
	}
}
