//go:build integration

package integration_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/certs"
	"understudy.sh/understudy/test/e2e/rig"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("The webhook's certificate", Isolated(OperatorReplicas(2)), func() {
	secret := func() *corev1.Secret {
		return &corev1.Secret{Namespace: cluster.Operator().Namespace(), Name: certs.DefaultSecret}
	}
	// served shakes hands with every replica as the API server would. Its own open connections would hide a distrusted certificate.
	served := func(ctx context.Context) (signatures []string) {
		GinkgoHelper()
		current, roots := ownWebhookConfiguration(), x509.NewCertPool()
		cluster.Refresh(ctx, current)
		roots.AppendCertsFromPEM(current.Webhooks[0].ClientConfig.CABundle)
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots, ServerName: certs.DefaultService + "." + cluster.Operator().Namespace() + ".svc"}}
		dialer.Config.VerifyConnection = func(state tls.ConnectionState) error {
			signatures = append(signatures, string(state.PeerCertificates[0].Signature))
			return nil
		}
		for _, replica := range cluster.Operator().Replicas() {
			connection, err := dialer.DialContext(ctx, "tcp", replica.WebhookAddress)
			Expect(err).NotTo(HaveOccurred(), "the bundle does not trust %s", replica.Name)
			Expect(connection.Close()).To(Succeed())
		}
		return signatures
	}

	It("is rotated with its CA, and the operator rolled, with no eviction slipping through", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		for _, replica := range cluster.Operator().Replicas() { // Each has a cache of its own.
			cluster.Operator().RouteTo(replica)
			web.AwaitProtected(ctx)
		}
		cluster.Operator().RouteToAll()
		stop := rig.KeepEvicting(ctx, cluster.Connection, client.ObjectKeyFromObject(web.Original(ctx).Pod))

		By("emptying the Secret")
		former := served(ctx)[0]
		emptied := secret()
		cluster.Update(ctx, emptied, func() { emptied.Data = nil })
		Eventually(ctx, served).ShouldNot(ContainElement(former))

		By("deleting the Secret, and rolling the operator in mid-rotation")
		former = served(ctx)[0]
		cluster.Delete(ctx, secret())
		Expect(cluster.Operator().Roll(ctx)).To(Succeed())
		Eventually(ctx, served).ShouldNot(ContainElement(former))

		evictions := stop()
		Expect(evictions.Sent).NotTo(BeZero())
		Expect(evictions.NotHeld).To(BeEmpty())

		By("wiping the CA bundle, as kubectl replace does")
		before, wiped := served(ctx), ownWebhookConfiguration()
		cluster.Update(ctx, wiped, func() { wiped.Webhooks[0].ClientConfig.CABundle = nil })
		Eventually(ctx, func() []byte {
			cluster.Refresh(ctx, wiped)
			return wiped.Webhooks[0].ClientConfig.CABundle
		}).ShouldNot(BeEmpty())
		Expect(served(ctx)).To(Equal(before))
	})
})
