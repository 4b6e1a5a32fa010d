// Package nameage is a strategy that evicts pods by name and age. It knows nothing of handovers, and is the model for writing another.
package nameage

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/descheduler/pkg/descheduler/evictions"
	podutil "sigs.k8s.io/descheduler/pkg/descheduler/pod"
	"sigs.k8s.io/descheduler/pkg/framework/pluginregistry"
	framework "sigs.k8s.io/descheduler/pkg/framework/types"
)

// PluginName is the strategy's name in a policy.
const PluginName = "RemovePodsByNameAndAge"

// Register makes the strategy available to policies.
func Register(registry pluginregistry.Registry) {
	validate := func(args runtime.Object) error {
		_, err := parse(args)
		return err
	}
	pluginregistry.Register(PluginName, build, &strategy{}, &Args{}, validate, nil, registry)
}

type strategy struct {
	criteria
	handle framework.Handle
	logger klog.Logger
	clock  clock.PassiveClock
}

func build(ctx context.Context, args runtime.Object, handle framework.Handle) (framework.Plugin, error) {
	criteria, err := parse(args)
	if err != nil {
		return nil, err
	}
	return &strategy{criteria: criteria, handle: handle, logger: klog.FromContext(ctx).WithValues("plugin", PluginName), clock: clock.RealClock{}}, nil
}

func (*strategy) Name() string { return PluginName }

// Deschedule evicts the matching pods, oldest first.
func (s *strategy) Deschedule(ctx context.Context, nodes []*corev1.Node) *framework.Status {
	evictor, now := s.handle.Evictor(), s.clock.Now()
	pods, err := podutil.ListPodsOnNodes(nodes, s.handle.GetPodsAssignedToNodeFunc(), func(pod *corev1.Pod) bool {
		return s.match(pod, now) && evictor.Filter(pod)
	})
	if err != nil {
		return &framework.Status{Err: err}
	}
	podutil.SortPodsBasedOnAge(pods)
	for _, pod := range pods {
		if !evictor.PreEvictionFilter(pod) {
			continue
		}
		err := evictor.Evict(ctx, pod, evictions.EvictOptions{StrategyName: PluginName})
		if _, spent := errors.AsType[*evictions.EvictionTotalLimitError](err); spent {
			break
		}
		if _, nodeSpent := errors.AsType[*evictions.EvictionNodeLimitError](err); err != nil && !nodeSpent {
			s.logger.Error(err, "Eviction failed", "pod", klog.KObj(pod))
		}
	}
	return nil
}

func (c criteria) match(pod *corev1.Pod, now time.Time) bool {
	inScope := (len(c.include) == 0 || c.include.Has(pod.Namespace)) && !c.exclude.Has(pod.Namespace)
	return inScope && now.Sub(pod.CreationTimestamp.Time) > c.maxAge && c.name.MatchString(pod.Name)
}
