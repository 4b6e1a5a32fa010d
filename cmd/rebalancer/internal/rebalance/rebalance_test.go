package rebalance

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/descheduler/pkg/api"
	"sigs.k8s.io/descheduler/pkg/framework/plugins/nodeutilization"

	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

func cpu(cores int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cores, resource.DecimalSI)}
}

func newPod(name, node string, cores int64) *corev1.Pod {
	return &corev1.Pod{
		Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{{UID: "web", Controller: new(true)}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpu(cores)}}}},
	}
}

func TestForesee(t *testing.T) {
	type outcome struct{ left, inFlux, counted, arrived bool }
	for name, test := range map[string]struct {
		trigger, phase string
		reopened       bool
		outcome
	}{
		"a move that the operator has yet to see": {"Descheduler", "", false, outcome{left: true, inFlux: true, counted: true, arrived: true}},
		"one whose stand-in is adopted":           {"Descheduler", "Finishing", false, outcome{left: true, inFlux: true, counted: true, arrived: true}},
		"a drain":                                 {"Drain", "Starting", false, outcome{left: true, inFlux: true}},
		"an early start":                          {"EarlyStart", "Available", false, outcome{}},
		"a move that was called off":              {"Descheduler", "CalledOff", false, outcome{}},
		"and then asked for again":                {"Descheduler", "CalledOff", true, outcome{left: true, inFlux: true, counted: true}},
		"a hold that has ended":                   {"Drain", "Relaxed", false, outcome{}},
		"a completed move":                        {"Descheduler", "Completed", false, outcome{left: true, arrived: true}},
		"a completed move of a drain":             {"Drain", "Completed", false, outcome{left: true}},
	} {
		t.Run(name, func(t *testing.T) {
			original, other := newPod("original", "a", 1), newPod("other", "b", 1)
			var handover understudy.Handover
			handover.Spec.PodUID, handover.Spec.Trigger = original.UID, test.trigger
			handover.Status.Phase, handover.Status.StandIn.Name = test.phase, other.Name
			if test.reopened {
				handover.Metadata.Generation++
			}

			o := foresee([]understudy.Handover{handover}, []*corev1.Pod{original, other})

			NewWithT(t).Expect(outcome{o.hasLeft(original), !o.settled(other), len(o.underway) == 1, o.justArrived(other)}).To(Equal(test.outcome))
		})
	}
}

func TestPodsThatWillStayComeFirst(t *testing.T) {
	free, pinned, released, failed := newPod("free", "a", 1), newPod("pinned", "a", 1), newPod("released", "a", 1), newPod("failed", "a", 1)
	pinned.Annotations = map[string]string{understudy.AnnotationPinnedAt: "2030-01-01T00:00:00Z"}
	released.Annotations = map[string]string{understudy.AnnotationRelease: "true"}
	var handover understudy.Handover
	handover.Spec.PodUID, handover.Status.Phase = failed.UID, understudy.HandoverCalledOff
	arrived, arrival := newPod("arrived", "a", 1), understudy.Handover{}
	arrival.Metadata.Namespace, arrival.Spec.Trigger = arrived.Namespace, understudy.TriggerDescheduler
	arrival.Status.Phase, arrival.Status.StandIn.Name = understudy.HandoverCompleted, arrived.Name
	pods := []*corev1.Pod{free, pinned, released, failed, arrived}

	o := foresee([]understudy.Handover{handover, arrival}, pods)
	o.stayersFirst(pods)

	NewWithT(t).Expect(pods).To(Equal([]*corev1.Pod{pinned, released, failed, arrived, free}))
}

func TestRelief(t *testing.T) {
	taints := []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	for name, test := range map[string]struct {
		// In cores, of 10 a node: the pod, what else is on its node, and what is on the other.
		pod, beside, there int64
		deviation          bool
		other              func(*corev1.Node)
		possible           bool
	}{
		"the other node ends at the target":      {pod: 3, beside: 3, there: 2, possible: true},
		"above it, but below this one":           {pod: 6, beside: 3, there: 1, possible: true},
		"just as loaded":                         {pod: 6, beside: 1, there: 1},
		"a pod that alone is above the target":   {pod: 6},
		"and a larger node":                      {pod: 6, other: func(n *corev1.Node) { n.Status.Allocatable = cpu(20) }, possible: true},
		"a node with none of the resource":       {pod: 3, beside: 3, other: func(n *corev1.Node) { n.Status.Allocatable = nil }},
		"a cordoned node":                        {pod: 3, beside: 3, other: func(n *corev1.Node) { n.Spec.Unschedulable = true }},
		"a tainted node":                         {pod: 3, beside: 3, other: func(n *corev1.Node) { n.Spec.Taints = taints }},
		"a target that is counted from the mean": {pod: 6, deviation: true, possible: true},
	} {
		t.Run(name, func(t *testing.T) {
			nodes := make([]*corev1.Node, 2)
			for i := range nodes {
				nodes[i] = &corev1.Node{Name: fmt.Sprint(i), Status: corev1.NodeStatus{Allocatable: cpu(10)}}
			}
			if test.other != nil {
				test.other(nodes[1])
			}
			pod := newPod("pod", "0", test.pod)
			args := &nodeutilization.LowNodeUtilizationArgs{TargetThresholds: api.ResourceThresholds{corev1.ResourceCPU: 50}, UseDeviationThresholds: test.deviation}

			r := newRelief(args, nodes, []*corev1.Pod{pod, newPod("beside", "0", test.beside), newPod("there", "1", test.there)})

			NewWithT(t).Expect(r.possible(t.Context(), pod)).To(Equal(test.possible))
		})
	}
}
