package probe

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Webhooks are the registrations of the eviction webhook. There are two during an upgrade under OLM.
type Webhooks []admissionv1.ValidatingWebhook

// WebhooksIn finds them by their own name, since OLM gives their configurations random ones.
func WebhooksIn(configurations ...admissionv1.ValidatingWebhookConfiguration) Webhooks {
	var found Webhooks
	for _, configuration := range configurations {
		for _, webhook := range configuration.Webhooks {
			if webhook.Name == v1alpha1.WebhookName {
				found = append(found, webhook)
			}
		}
	}
	return found
}

// Reach reports whether the API server calls any of them for evictions in a namespace.
func (w Webhooks) Reach(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(w, func(webhook admissionv1.ValidatingWebhook) bool { return selects(&webhook, namespace) })
}

// allReach is for when it matters that the probe cannot tell which of them has answered.
func (w Webhooks) allReach(namespace *corev1.Namespace) bool {
	return len(w) > 0 && !slices.ContainsFunc(w, func(webhook admissionv1.ValidatingWebhook) bool { return !selects(&webhook, namespace) })
}

func selects(webhook *admissionv1.ValidatingWebhook, namespace *corev1.Namespace) bool {
	return webhook.NamespaceSelector == nil || kube.Selects(webhook.NamespaceSelector, namespace.Labels)
}

// probeIn picks a namespace in reach, or "". One that is terminating refuses evictions before any webhook is asked.
func (w Webhooks) probeIn(namespaces []corev1.Namespace) string {
	first := ""
	for i := range namespaces {
		if namespace := &namespaces[i]; (first == "" || namespace.Name < first) && namespace.DeletionTimestamp == nil && w.Reach(namespace) {
			first = namespace.Name
		}
	}
	return first
}
