// Package rebalance runs the descheduler's strategies, unchanged, against a cluster in which an eviction takes a while.
//
// Each strategy gets a handle that shows it the pods as they will be once the moves under way have finished,
// and that counts those moves against the policy's limits.
package rebalance

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/descheduler/pkg/api"
	"sigs.k8s.io/descheduler/pkg/framework/pluginregistry"
	framework "sigs.k8s.io/descheduler/pkg/framework/types"

	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

// Rebalancer holds what the strategies share. The descheduler runs them one after another.
type Rebalancer struct {
	operator understudy.Client
	dryRun   bool
	limits   limits
	// handoverOnly has the profiles that enable the evictor plugin. A profile is known by the evictor that its plugins share.
	handoverOnly map[framework.Evictor]bool
}

// New adds the evictor plugin to a registry, and wraps every strategy that is in it.
func New(registry pluginregistry.Registry, operator understudy.Client, dryRun bool) *Rebalancer {
	r := &Rebalancer{operator: operator, dryRun: dryRun, handoverOnly: map[framework.Evictor]bool{}}
	for name, entry := range registry {
		switch entry.PluginType.(type) {
		case framework.DeschedulePlugin, framework.BalancePlugin:
			entry.PluginBuilder = r.wrap(entry.PluginBuilder)
			registry[name] = entry
		}
	}
	pluginregistry.Register(PluginName, r.newPlugin, plugin{}, &pluginArgs{}, nil, nil, registry)
	return r
}

// Follow takes the limits from a policy. It refuses one that only seems to be safe.
func (r *Rebalancer) Follow(policy *api.DeschedulerPolicy) error {
	for _, profile := range policy.Profiles {
		configured := slices.ContainsFunc(profile.PluginConfigs, func(config api.PluginConfig) bool { return config.Name == PluginName })
		enabled := slices.Contains(slices.Concat(profile.Plugins.Filter.Enabled, profile.Plugins.PreEvictionFilter.Enabled), PluginName)
		if configured != enabled {
			return fmt.Errorf("in profile %s: %s must be listed in both pluginConfig and plugins.filter.enabled", profile.Name, PluginName)
		}
	}
	r.limits = limits{total: policy.MaxNoOfPodsToEvictTotal, perNode: policy.MaxNoOfPodsToEvictPerNode, perNamespace: policy.MaxNoOfPodsToEvictPerNamespace}
	return nil
}

func (r *Rebalancer) wrap(build pluginregistry.PluginBuilder) pluginregistry.PluginBuilder {
	return func(ctx context.Context, args runtime.Object, stock framework.Handle) (framework.Plugin, error) {
		if !r.dryRun {
			if err := understudy.Intercept(stock.ClientSet()); err != nil {
				return nil, err
			}
		}
		h := &handle{Handle: stock, rebalancer: r, args: args}
		inner, err := build(withoutSkips(ctx), args, h)
		if err != nil {
			return nil, err
		}
		return strategy{inner, h}, nil
	}
}

// strategy starts a turn before its plugin runs. The descheduler calls only the extension points that the plugin itself has.
type strategy struct {
	framework.Plugin
	handle *handle
}

func (s strategy) Deschedule(ctx context.Context, nodes []*corev1.Node) *framework.Status {
	inner, ok := s.Plugin.(framework.DeschedulePlugin)
	if !ok {
		return nil
	}
	if err := s.handle.startTurn(ctx, nodes, framework.DescheduleExtensionPoint); err != nil {
		return &framework.Status{Err: err}
	}
	return inner.Deschedule(ctx, nodes)
}

func (s strategy) Balance(ctx context.Context, nodes []*corev1.Node) *framework.Status {
	inner, ok := s.Plugin.(framework.BalancePlugin)
	if !ok {
		return nil
	}
	if err := s.handle.startTurn(ctx, nodes, framework.BalanceExtensionPoint); err != nil {
		return &framework.Status{Err: err}
	}
	return inner.Balance(ctx, nodes)
}
