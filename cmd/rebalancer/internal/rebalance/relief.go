package rebalance

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodeutil "sigs.k8s.io/descheduler/pkg/descheduler/node"
	"sigs.k8s.io/descheduler/pkg/framework/plugins/nodeutilization"
	"sigs.k8s.io/descheduler/pkg/utils"
)

// shares are percentages of a node's allocatable resources.
type shares map[corev1.ResourceName]float64

// relief tells whether a move can do any good. LowNodeUtilization only adds up the spare room of all nodes,
// so it would pass a pod that overloads each of them from one to the next for ever.
type relief struct {
	nodes  []*corev1.Node
	used   map[string]shares
	target shares
}

// newRelief returns nil if the strategy goes by measured usage, of which requests say nothing.
func newRelief(args *nodeutilization.LowNodeUtilizationArgs, nodes []*corev1.Node, pods []*corev1.Pod) *relief {
	if args.MetricsUtilization != nil {
		return nil
	}
	r := &relief{nodes: nodes, used: map[string]shares{}, target: shares{}}
	for name, percentage := range args.TargetThresholds {
		r.target[name] = float64(percentage)
	}
	byName := map[string]*corev1.Node{}
	for _, node := range nodes {
		byName[node.Name], r.used[node.Name] = node, shares{}
	}
	for _, pod := range pods {
		requests := requestsOf(pod)
		for name := range r.target {
			share := shareOf(requests, name, byName[pod.Spec.NodeName])
			r.used[pod.Spec.NodeName][name] += share
			if args.UseDeviationThresholds { // The target is then above the mean.
				r.target[name] += share / float64(len(nodes))
			}
		}
	}
	return r
}

// possible reports whether some node could take the pod and be, for each resource, within the target or better off than the pod's node is now.
func (r *relief) possible(ctx context.Context, pod *corev1.Pod) bool {
	const rounding = 1e-6
	requests, source := requestsOf(pod), r.used[pod.Spec.NodeName]
	return slices.ContainsFunc(r.nodes, func(node *corev1.Node) bool {
		for name, target := range r.target {
			after := r.used[node.Name][name] + shareOf(requests, name, node)
			if after > target+rounding && after > source[name]-rounding {
				return false
			}
		}
		return node.Name != pod.Spec.NodeName && admits(ctx, node, pod)
	})
}

func admits(ctx context.Context, node *corev1.Node, pod *corev1.Pod) bool {
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return !node.Spec.Unschedulable && nodeutil.PodMatchNodeSelector(pod, node) &&
		utils.TolerationsTolerateTaintsWithFilter(ctx, pod.Spec.Tolerations, node.Spec.Taints, repels)
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	requests, _ := utils.PodRequestsAndLimits(pod)
	return requests
}

func shareOf(requests corev1.ResourceList, name corev1.ResourceName, node *corev1.Node) float64 {
	request, allocatable := requests[name], node.Status.Allocatable[name]
	amount := request.AsApproximateFloat64()
	if name == corev1.ResourcePods {
		amount = 1
	}
	if allocatable.IsZero() { // A node that lacks a resource is full for any pod that wants it.
		return min(amount, 1) * 100
	}
	return 100 * amount / allocatable.AsApproximateFloat64()
}
