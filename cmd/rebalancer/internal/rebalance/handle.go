package rebalance

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/descheduler/pkg/descheduler/evictions"
	podutil "sigs.k8s.io/descheduler/pkg/descheduler/pod"
	"sigs.k8s.io/descheduler/pkg/features"
	"sigs.k8s.io/descheduler/pkg/framework/plugins/nodeutilization"
	framework "sigs.k8s.io/descheduler/pkg/framework/types"

	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

// handle is what one strategy sees the cluster through, and its evictor.
type handle struct {
	framework.Handle
	rebalancer *Rebalancer
	args       runtime.Object

	turn
}

// turn is the state of one run of a strategy.
type turn struct {
	outlook
	balancing bool
	quota     *quota
	// relief is set for LowNodeUtilization only.
	relief *relief
	// guarded has the namespaces that have been probed.
	guarded map[string]bool
}

func (h *handle) startTurn(ctx context.Context, nodes []*corev1.Node, point framework.ExtensionPoint) error {
	handovers, err := h.rebalancer.operator.Handovers(ctx)
	if err != nil {
		return err
	}
	pods, err := podutil.ListPodsOnNodes(nodes, h.Handle.GetPodsAssignedToNodeFunc(), nil)
	if err != nil {
		return err
	}
	h.turn = turn{outlook: foresee(handovers, pods), balancing: point == framework.BalanceExtensionPoint, guarded: map[string]bool{}}
	limits := h.rebalancer.limits
	if args, ok := h.args.(*nodeutilization.LowNodeUtilizationArgs); ok {
		if args.EvictionLimits != nil {
			limits.perNode = lower(limits.perNode, args.EvictionLimits.Node)
		}
		h.relief = newRelief(args, nodes, slices.DeleteFunc(pods, h.hasLeft))
	}
	h.quota = newQuota(limits, h.underway)
	return nil
}

func (h *handle) GetPodsAssignedToNodeFunc() podutil.GetPodsAssignedToNodeFunc {
	return func(node string, filter podutil.FilterFunc) ([]*corev1.Pod, error) {
		pods, err := h.Handle.GetPodsAssignedToNodeFunc()(node, func(pod *corev1.Pod) bool { return !h.hasLeft(pod) })
		for i := range pods {
			pods[i] = understudy.WithoutBan(pods[i])
		}
		h.stayersFirst(pods)
		return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return filter != nil && !filter(pod) }), err
	}
}

func (h *handle) Evictor() framework.Evictor { return h }

func (h *handle) Filter(pod *corev1.Pod) bool {
	return h.settled(pod) && h.Handle.Evictor().Filter(pod)
}

func (h *handle) PreEvictionFilter(pod *corev1.Pod) bool {
	return h.Handle.Evictor().PreEvictionFilter(pod)
}

// Evict returns an error for a pod that stays, so that the strategy goes on to another.
func (h *handle) Evict(ctx context.Context, pod *corev1.Pod, options evictions.EvictOptions) error {
	handoverOnly := h.rebalancer.handoverOnly[h.Handle.Evictor()]
	err := h.quota.check(pod)
	if err == nil {
		err = h.objection(ctx, pod, handoverOnly)
	} else if len(h.underway) == 0 {
		err = nil // The descheduler's own count has then reached the limit too, and it reports that in its metrics and events.
	}
	if err != nil {
		klog.V(2).InfoS("Leaving pod in place", "pod", klog.KObj(pod), "strategy", options.StrategyName, "why", err.Error())
		return err
	}
	// The descheduler counts an eviction in background by itself.
	_, background := pod.Annotations[evictions.EvictionRequestAnnotationKey]
	background = background && features.DefaultMutableFeatureGate.Enabled(features.EvictionsInBackground)
	terms := understudy.Terms{HandoverOnly: handoverOnly, StartIsSuccess: !background}
	if err := h.Handle.Evictor().Evict(terms.On(ctx), pod, options); err != nil {
		return err
	}
	h.quota.take(pod)
	if !h.rebalancer.dryRun {
		h.rebalancer.operator.AwaitRecord(ctx, pod.Namespace, pod.Name)
	}
	return nil
}

func (h *handle) objection(ctx context.Context, pod *corev1.Pod, handoverOnly bool) error {
	switch {
	case h.balancing && h.justArrived(pod):
		return skipError("it was rebalanced to this node within the last hour")
	case h.relief != nil && !h.relief.possible(ctx, pod):
		return skipError("it would overload any other node as much as this one")
	case !handoverOnly:
		return nil
	case !h.guards(ctx, pod.Namespace):
		return skipError("Understudy does not answer for its namespace")
	}
	switch answer := h.rebalancer.operator.Ask(ctx, pod.Namespace, pod.Name); {
	case answer.Cause == understudy.CauseHandoverStarted:
		return nil
	case answer.Cause == understudy.CauseTooManyMoves:
		return evictions.NewEvictionTotalLimitError() // It ends the turn: every other pod would get the same answer.
	case answer.Cause != "":
		return skipError(answer.Message)
	case answer.Message != "":
		return errors.New(answer.Message)
	}
	return skipError("Understudy would not hand it over: it is unprotected, released, not Ready or unable to move")
}

// guards asks once a turn, because with the operator down each question about a pod would wait for the webhook's timeout.
func (h *handle) guards(ctx context.Context, namespace string) bool {
	guarded, known := h.guarded[namespace]
	if !known {
		guarded = h.rebalancer.operator.Guards(ctx, namespace)
		h.guarded[namespace] = guarded
		if !guarded {
			klog.InfoS("Understudy does not answer for this namespace, so its pods stay", "namespace", namespace)
		}
	}
	return guarded
}
