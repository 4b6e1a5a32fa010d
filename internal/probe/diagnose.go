package probe

import (
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// Why the webhook holds no evictions.
const (
	ReasonNotConfigured = "WebhookNotConfigured"
	ReasonOutOfReach    = "NamespaceOutOfReach"
	ReasonNoService     = "WebhookServiceMissing"
	ReasonNoCABundle    = "WebhookNotTrusted"
	ReasonTimedOut      = "WebhookTimedOut"
	ReasonUnreachable   = "WebhookUnreachable"
	ReasonProbeFailed   = "ProbeFailed"
)

// observation is what one probe saw.
type observation struct {
	webhooks  Webhooks
	noService bool
	// namespace is where the probe was sent, or "" if there was nowhere.
	namespace string
	reached   bool
	err       error
	took      time.Duration
}

// diagnose names the likely cause of a failure. The API server tells only its own log why it ignored a call.
func (o observation) diagnose() decide.Finding {
	fault := func(reason, message string) decide.Finding { return decide.Finding{Reason: reason, Message: message} }
	switch {
	case o.reached:
		return decide.Finding{}
	case len(o.webhooks) == 0:
		return fault(ReasonNotConfigured, "no ValidatingWebhookConfiguration has the webhook "+v1alpha1.WebhookName+"; apply the installation again")
	case o.namespace == "":
		return fault(ReasonOutOfReach, "the webhook's namespaceSelector matches no namespace")
	case o.err != nil:
		return fault(ReasonProbeFailed, fmt.Sprintf("the operator's dry-run eviction in namespace %s, by which it tests the webhook, failed: %v", o.namespace, o.err))
	case o.noService:
		return fault(ReasonNoService, "the Service that the webhook's configuration names does not exist; apply the installation again")
	case !slices.ContainsFunc(o.webhooks, hasCABundle):
		return fault(ReasonNoCABundle, "the webhook's configuration has no caBundle, so the API server does not trust it; "+
			"see the log of whatever issues its certificate (the operator, cert-manager or OLM)")
	case slices.ContainsFunc(o.webhooks, o.outlasted):
		return fault(ReasonTimedOut, "the API server's calls to the webhook time out; "+
			"a firewall, security group or NetworkPolicy probably keeps the control plane from the operator's webhook port (10250 by default)")
	}
	return fault(ReasonUnreachable, "the API server's calls to the webhook fail at once, or are not made; "+
		"probably its Service has no ready endpoint or the wrong port, or the caBundle does not match its certificate. "+
		`The API server logs the error as "Failed calling webhook"`)
}

func hasCABundle(webhook admissionv1.ValidatingWebhook) bool {
	return len(webhook.ClientConfig.CABundle) > 0
}

func (o observation) outlasted(webhook admissionv1.ValidatingWebhook) bool {
	const defaultTimeoutSeconds = 10
	return o.took >= kube.Seconds(ptr.Deref(webhook.TimeoutSeconds, defaultTimeoutSeconds))
}
