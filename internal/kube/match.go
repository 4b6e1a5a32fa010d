package kube

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// Compile makes a selector that is nil, or not valid, match nothing.
func Compile(selector *metav1.LabelSelector) labels.Selector {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return compiled
}

// Selects reports whether a selector matches a set of labels, by the same rule.
func Selects(selector *metav1.LabelSelector, set labels.Set) bool {
	return Compile(selector).Matches(set)
}

// Repels reports whether one of a node's taints keeps off a pod with these tolerations.
func Repels(taints []corev1.Taint, tolerations []corev1.Toleration) bool {
	return slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, true)
	})
}
