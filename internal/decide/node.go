package decide

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// SpotNotice is how long before taking a spot instance AWS says so. It is also how long
// aws-node-termination-handler drains, by default, before any event that it announces.
const SpotNotice = 2 * time.Minute

var terminationHandlerTaints = []string{
	"aws-node-termination-handler/spot-itn",
	"aws-node-termination-handler/scheduled-maintenance",
	"aws-node-termination-handler/asg-lifecycle-termination",
}

func defaultDrainTaints() []string {
	return append([]string{
		"karpenter.sh/disrupted",
		"karpenter.sh/disruption",
		"ToBeDeletedByClusterAutoscaler",
		"cloud.google.com/impending-node-termination",
		"aws-node-termination-handler/rebalance-recommendation",
	}, terminationHandlerTaints...)
}

// Node is what decisions need to know of a node. It is zero for a node that is gone.
type Node struct {
	Name string
	// Draining is true if the node is cordoned, has a drain taint or has a deadline.
	Draining bool
	// ManualCordon is true if a cordon is the only such sign.
	ManualCordon bool
	// Terminating is true if aws-node-termination-handler has announced the node's end.
	Terminating bool
	// EndsAt is the node's deadline, or zero.
	EndsAt time.Time
	// UnwatchedSpot is true for an AWS spot node with no sentinel, where any drain may be a reclaim.
	UnwatchedSpot bool
	// Released is true if the off switch is on for the node.
	Released bool

	labels map[string]string
	taints []corev1.Taint
}

// DescribeNode reads a node's signs.
func DescribeNode(node *corev1.Node, config Config) Node {
	if node == nil {
		return Node{}
	}
	described := Node{Name: node.Name, UnwatchedSpot: unwatchedSpot(node), Released: Released(node), labels: node.Labels, taints: node.Spec.Taints}
	described.EndsAt, _ = time.Parse(time.RFC3339, node.Annotations[v1alpha1.AnnotationEndsAt])
	tainted := false
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule {
			continue
		}
		if taint.Key == v1alpha1.TaintTerminating {
			tainted = true
			if seconds, err := strconv.ParseUint(taint.Value, 10, 36); err == nil && seconds > 0 {
				described.EndsAt = Earliest(described.EndsAt, time.Unix(int64(seconds), 0))
			}
		}
		tainted = tainted || slices.Contains(config.DrainTaints, taint.Key)
		described.Terminating = described.Terminating || slices.Contains(terminationHandlerTaints, taint.Key)
	}
	tainted = tainted || described.HasDeadline()
	described.Draining = tainted || node.Spec.Unschedulable
	described.ManualCordon = !tainted && node.Spec.Unschedulable
	return described
}

// HasDeadline reports whether the node is going to end whatever is on it.
func (n Node) HasDeadline() bool {
	return n.Terminating || !n.EndsAt.IsZero()
}

// repels reports whether a taint keeps a pod with these tolerations off the node. A cordon is a taint too, within moments.
func (n Node) repels(tolerations []corev1.Toleration) bool {
	return kube.Repels(n.taints, tolerations)
}

// ForeignDeadline returns what a node's ends-at annotation should say, or zero for none.
// aws-node-termination-handler's taints carry no time, so their deadline runs from when they were first seen.
// karpenter is the termination timestamp of the node's NodeClaim, if it has one.
func ForeignDeadline(node *corev1.Node, described Node, karpenter, now time.Time) time.Time {
	if !described.Terminating {
		return karpenter
	}
	noted, _ := time.Parse(time.RFC3339, node.Annotations[v1alpha1.AnnotationEndsAt])
	return Earliest(Earliest(noted, now.Add(SpotNotice)), karpenter)
}

func unwatchedSpot(node *corev1.Node) bool {
	if _, watched := node.Annotations[v1alpha1.AnnotationSentinel]; watched {
		return false
	}
	spot := func(label string) bool { return strings.EqualFold(node.Labels[label], "spot") }
	return spot("eks.amazonaws.com/capacityType") ||
		strings.HasPrefix(node.Spec.ProviderID, "aws://") && (spot("karpenter.sh/capacity-type") || spot("node.kubernetes.io/lifecycle"))
}
