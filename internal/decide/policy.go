package decide

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Policy is the settings in force for a pod, with defaults and the operator's caps applied.
type Policy struct {
	// Source is the Understudy or ClusterUnderstudy that they come from, or nil if nothing covers the pod.
	Source       client.Object
	Mode         v1alpha1.HostageMode
	Mechanism    v1alpha1.Mechanism
	Surge        int
	Deadline     time.Duration
	MinSurgeTime time.Duration
	Settle       time.Duration
	EarlyStart   bool
	AllowOverlap bool
}

// Protects reports whether the policy holds evictions.
func (p Policy) Protects() bool {
	return p.Source != nil && p.Mode != v1alpha1.HostageOff
}

// Coverage is what the Understudies and ClusterUnderstudies, taken together, say about a pod.
type Coverage struct {
	Policy Policy
	// PinFor is the longest of the pins that match the pod, or 0.
	PinFor time.Duration
	// WouldPin is true if the pin of an object in mode off matches the pod.
	WouldPin bool
}

// Covered reports whether any object covers or pins the pod.
func (c Coverage) Covered() bool {
	return c.Policy.Source != nil || c.PinFor > 0
}

// Candidates are the objects that might cover a pod. Ones that do not are harmless.
type Candidates struct {
	Namespace    *corev1.Namespace
	Understudies []*v1alpha1.Understudy
	Cluster      []*v1alpha1.ClusterUnderstudy
}

// precedence orders the objects that cover a pod: the lowest wins, and ties go by name.
type precedence int

const (
	byTargetRef precedence = iota
	bySelector
	byNamespace
	byCluster
	pinsOnly
)

type match struct {
	source     client.Object
	settings   *v1alpha1.Settings
	precedence precedence
}

// Cover finds the policy and the pins of a pod. One policy wins; pins add up and never compete.
func Cover(pod *corev1.Pod, workload Workload, candidates Candidates, config Config) Coverage {
	var coverage Coverage
	best := match{precedence: pinsOnly}
	for _, m := range matches(pod, workload, candidates) {
		if pin := m.settings.Pin; pin != nil && pin.Selector.Matches(pod.Labels) {
			if m.settings.HostageMode == v1alpha1.HostageOff {
				coverage.WouldPin = true
			} else {
				coverage.PinFor = max(coverage.PinFor, min(kube.Seconds(pin.MaxSeconds), config.MaxPin))
			}
		}
		if m.precedence < best.precedence || (best.source != nil && m.precedence == best.precedence && m.source.GetName() < best.source.GetName()) {
			best = m
		}
	}
	coverage.Policy = PolicyOf(best.source, config)
	return coverage
}

func matches(pod *corev1.Pod, workload Workload, candidates Candidates) []match {
	var found []match
	for _, understudy := range candidates.Understudies {
		if rank, ok := matchUnderstudy(&understudy.Spec, pod, workload); ok {
			found = append(found, match{understudy, &understudy.Spec.Settings, rank})
		}
	}
	if len(candidates.Cluster) == 0 || candidates.Namespace == nil || optedOut(pod, workload, candidates.Namespace) {
		return found
	}
	for _, cluster := range candidates.Cluster {
		if !cluster.Spec.NamespaceSelector.Matches(candidates.Namespace.Labels) || !cluster.Spec.Selector.Matches(pod.Labels) {
			continue
		}
		rank := byCluster
		if limit := cluster.Spec.MaxReplicas; limit != nil && workload.Replicas > *limit {
			rank = pinsOnly
		}
		found = append(found, match{cluster, &cluster.Spec.Settings, rank})
	}
	return found
}

func matchUnderstudy(spec *v1alpha1.UnderstudySpec, pod *corev1.Pod, workload Workload) (precedence, bool) {
	switch {
	case spec.TargetRef != nil:
		names := func(owner metav1.OwnerReference) bool {
			return owner.Kind == spec.TargetRef.Kind && owner.Name == spec.TargetRef.Name
		}
		return byTargetRef, names(workload.Ref) || names(kube.Controller(pod))
	case spec.Selector == nil:
		return pinsOnly, true
	case spec.Selector.Empty():
		return byNamespace, true
	}
	return bySelector, spec.Selector.Matches(pod.Labels)
}

// optedOut reads the annotation wherever it can be seen. A Rollout copies its annotations to its ReplicaSets.
func optedOut(pod *corev1.Pod, workload Workload, namespace *corev1.Namespace) bool {
	disabled := func(object metav1.Object) bool {
		enabled, set := kube.Flag(object, v1alpha1.AnnotationEnabled)
		return set && !enabled
	}
	switch {
	case disabled(namespace) || disabled(pod):
		return true
	case workload.Deployment != nil:
		return disabled(workload.Deployment)
	}
	return workload.ReplicaSet != nil && disabled(workload.ReplicaSet)
}

// PolicyOf returns the policy of an Understudy or ClusterUnderstudy, or the defaults for nil.
func PolicyOf(source client.Object, config Config) Policy {
	settings, mechanism := v1alpha1.Settings{}, v1alpha1.MechanismHold
	switch typed := source.(type) {
	case *v1alpha1.Understudy:
		settings, mechanism = typed.Spec.Settings, mechanismOf(typed, config)
	case *v1alpha1.ClusterUnderstudy:
		settings = typed.Spec.Settings
	}
	return Policy{
		Source:       source,
		Mode:         cmp.Or(settings.HostageMode, v1alpha1.HostageAlways),
		Mechanism:    mechanism,
		Surge:        int(surgeReplicas(&settings).value()),
		Deadline:     min(kube.Seconds(readinessDeadline(&settings).value()), config.MaxHold),
		MinSurgeTime: kube.Seconds(minSurgeTime(&settings).value()),
		Settle:       kube.Seconds(ptr.Deref(settings.SettleSeconds, v1alpha1.DefaultSettleSeconds)),
		EarlyStart:   settings.EarlyStart || mechanism == v1alpha1.MechanismBudget,
		AllowOverlap: settings.AllowOverlap,
	}
}

// mechanismOf is always the hold without a targetRef, since a budget needs one workload's selector.
func mechanismOf(understudy *v1alpha1.Understudy, config Config) v1alpha1.Mechanism {
	hold, chosen := kube.Flag(understudy, v1alpha1.AnnotationEvictionHold)
	switch {
	case understudy.Spec.TargetRef == nil || hold:
		return v1alpha1.MechanismHold
	case chosen:
		return v1alpha1.MechanismBudget
	}
	return config.Mechanism
}
