package rebalance

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/descheduler/pkg/descheduler/evictions"
)

// limits are a policy's. Nil is no limit.
type limits struct {
	total, perNode, perNamespace *uint
}

func lower(a, b *uint) *uint {
	if a == nil || (b != nil && *b < *a) {
		return b
	}
	return a
}

// quota bounds the moves that are under way at once. The descheduler bounds only those that one pass starts.
type quota struct {
	limits              limits
	total               uint
	byNode, byNamespace map[string]uint
}

func newQuota(limits limits, underway []*corev1.Pod) *quota {
	q := &quota{limits: limits, byNode: map[string]uint{}, byNamespace: map[string]uint{}}
	for _, pod := range underway {
		q.take(pod)
	}
	return q
}

func (q *quota) take(pod *corev1.Pod) {
	q.total++
	q.byNode[pod.Spec.NodeName]++
	q.byNamespace[pod.Namespace]++
}

// check returns the descheduler's own errors, since their types tell a strategy where to go on.
func (q *quota) check(pod *corev1.Pod) error {
	reached := func(limit *uint, count uint) bool { return limit != nil && count >= *limit }
	switch {
	case reached(q.limits.total, q.total):
		return evictions.NewEvictionTotalLimitError()
	case reached(q.limits.perNode, q.byNode[pod.Spec.NodeName]):
		return evictions.NewEvictionNodeLimitError(pod.Spec.NodeName)
	case reached(q.limits.perNamespace, q.byNamespace[pod.Namespace]):
		return evictions.NewEvictionNamespaceLimitError(pod.Namespace)
	}
	return nil
}
