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

// Where picks the namespace to probe in: the first preferred one that will do, or else the first by name, or "".
// One that is terminating refuses evictions before any webhook is asked.
func Where(namespaces []*corev1.Namespace, inReach func(*corev1.Namespace) bool, preferred ...string) string {
	var usable []string
	for _, namespace := range namespaces {
		if namespace.DeletionTimestamp == nil && inReach(namespace) {
			usable = append(usable, namespace.Name)
		}
	}
	if i := slices.IndexFunc(preferred, func(name string) bool { return slices.Contains(usable, name) }); i >= 0 {
		return preferred[i]
	}
	if len(usable) == 0 {
		return ""
	}
	return slices.Min(usable)
}
