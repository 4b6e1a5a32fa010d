package rebalance

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	framework "sigs.k8s.io/descheduler/pkg/framework/types"
)

// PluginName is the evictor plugin. A profile that enables it removes pods by handover or not at all.
const PluginName = "Understudy"

type pluginArgs struct {
	metav1.TypeMeta `json:",inline"`
}

func (a *pluginArgs) DeepCopyObject() runtime.Object { return new(*a) }

// plugin filters only by what a pod shows. Most strategies call both filters for every pod, before their own criteria,
// so the operator is asked later, about the few pods that a strategy picks: see handle.Evict.
type plugin struct{}

func (r *Rebalancer) newPlugin(_ context.Context, _ runtime.Object, stock framework.Handle) (framework.Plugin, error) {
	r.handoverOnly[stock.Evictor()] = true
	return plugin{}, nil
}

func (plugin) Name() string { return PluginName }

func (plugin) Filter(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	return controller != nil && controller.Kind == "ReplicaSet"
}

func (p plugin) PreEvictionFilter(pod *corev1.Pod) bool { return p.Filter(pod) }
