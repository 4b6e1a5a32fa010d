//go:build integration

package integration_test

import (
	"context"
	"net"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/internal/probe"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("When the API server does not reach the webhook", Isolated(), func() {
	reachable := cluster.Metric("understudy_webhook_reachable")
	reconfigure := func(ctx context.Context, change func(*admissionv1.ValidatingWebhook)) {
		object := ownWebhookConfiguration()
		cluster.Update(ctx, object, func() { change(&object.Webhooks[0]) })
	}

	It("drains go on, and status says so until it does again", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(), StartUp(0))
		Eventually(ctx, web.Understudy).Should(reportProtected())

		cluster.Operator().RouteTo()
		Eventually(ctx, web.Understudy).Should(reportUnprotected(probe.ReasonUnreachable, Saying("no ready endpoint")))
		Expect(reachable(ctx)).To(BeZero())
		web.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())

		cluster.Operator().RouteToAll()
		Eventually(ctx, web.Understudy).Should(reportProtected())
		Expect(reachable(ctx)).To(BeEquivalentTo(1))

		By("going on too when every replica is down")
		replacement := web.AwaitReplacement(ctx)
		Eventually(ctx, replacement.Current).Should(BeServing())
		cluster.Operator().Kill()
		Eventually(cluster.Drain(ctx, replacement.Current(ctx).Node())).Should(HaveFinished())
	})

	It("status tells a namespace out of reach from a firewall, and finds the configuration under any name", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())

		// The probe has to leave the operator's own namespace too.
		reconfigure(ctx, func(webhook *admissionv1.ValidatingWebhook) {
			webhook.NamespaceSelector.MatchLabels = map[string]string{"kubernetes.io/metadata.name": "default"}
		})
		Eventually(ctx, web.Understudy).Should(reportUnprotected(probe.ReasonOutOfReach, Saying(cluster.Namespace)))
		Expect(reachable(ctx)).To(BeEquivalentTo(1))

		By("timing out")
		working := ownWebhookConfiguration()
		cluster.Refresh(ctx, working)
		silent, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		reconfigure(ctx, func(webhook *admissionv1.ValidatingWebhook) {
			webhook.ClientConfig.Service.Port, webhook.TimeoutSeconds = new(int32(netip.MustParseAddrPort(silent.Addr().String()).Port())), new(int32(1))
		})
		Eventually(ctx, web.Understudy).Should(reportUnprotected(probe.ReasonTimedOut, Saying("firewall")))

		By("having no configuration")
		cluster.Delete(ctx, ownWebhookConfiguration())
		Eventually(ctx, web.Understudy).Should(reportUnprotected(probe.ReasonNotConfigured))

		By("having one that OLM has named")
		working.ObjectMeta, working.Webhooks[0].NamespaceSelector = metav1.ObjectMeta{GenerateName: "eviction-hold.understudy.sh-"}, nil
		cluster.Create(ctx, working)
		Eventually(ctx, web.Understudy).Should(reportProtected())
	})
})
