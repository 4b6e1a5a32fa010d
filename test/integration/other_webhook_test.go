//go:build integration

package integration_test

import (
	"context"
	"encoding/pem"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// otherWebhook runs someone else's admission webhook over writes to a resource in the scene.
// The API server takes a moment to start calling it.
func otherWebhook(ctx context.Context, resource string, handler admission.HandlerFunc) {
	GinkgoHelper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: handler})
	DeferCleanup(server.Close)
	cluster.Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{
		GenerateName: cluster.Namespace + "-",
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "other.example.com",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL:      &server.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations:  []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
				APIGroups:   []string{"*"},
				APIVersions: []string{"*"},
				Resources:   []string{resource},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: cluster.Selector()},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			FailurePolicy:           new(admissionregistrationv1.Ignore),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
}

// tryPod creates a pod in a dry run, to see what admission makes of one.
func tryPod(ctx context.Context) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: cluster.Meta("trial"), Spec: cluster.PodTemplate("trial").Spec}
	return pod, cluster.Client.Create(ctx, pod, client.DryRunAll)
}
