//go:build e2e

package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/certs"
	"understudy.sh/understudy/test/e2e/rig"
)

var _ = Describe("Under a dry-run eviction every 100 ms, none gets through", Ordered, ContinueOnFailure, func() {
	var web *rig.Web

	BeforeAll(func(ctx SpecContext) {
		web = lab.Deploy(ctx, lab.Nodes[0]).Protect(ctx)
		// The status speaks only for the leader's cache.
		Eventually(ctx, web.DryRunEviction).MustPassRepeatedly(10).Should(HaveField("Held()", BeTrue()))
	})

	DescribeTable("while", func(ctx SpecContext, disturb func(context.Context)) {
		stop := rig.KeepEvicting(ctx, lab.Connection, client.ObjectKeyFromObject(web.Original))
		disturb(ctx)
		lab.AwaitOperator(ctx)
		lab.Leader(ctx)

		evictions := stop()
		AddReportEntry("Evictions", evictions)
		Expect(evictions.Sent).NotTo(BeZero())
		Expect(evictions.NotHeld).To(BeEmpty())
	},
		Entry("the manifests are applied again", func(ctx context.Context) {
			certificate, bundle := certificateData(ctx), caBundle(ctx)
			lab.Install(ctx, "config/default")
			Expect(certificateData(ctx)).To(Equal(certificate))
			Expect(caBundle(ctx)).To(Equal(bundle))
		}),
		Entry("the operator is rolled", func(ctx context.Context) {
			inOperatorNamespace(ctx, "rollout", "restart", "deployment", rig.OperatorDeployment)
		}),
		Entry("the leader is deleted", func(ctx context.Context) {
			inOperatorNamespace(ctx, "delete", "pod", lab.Leader(ctx).Name)
		}),
		Entry("the leader is deleted by force", func(ctx context.Context) {
			inOperatorNamespace(ctx, "delete", "pod", lab.Leader(ctx).Name, "--force", "--grace-period=0")
		}),
		Entry("the certificate and its CA are rotated", func(ctx context.Context) {
			before := switchesOfCertificate(ctx)
			inOperatorNamespace(ctx, "delete", "secret", certs.DefaultSecret)
			Eventually(ctx, switchesOfCertificate).Should(Equal(before + 2))
			// Open connections would hide a certificate that is not trusted, so have the API server make new ones.
			inOperatorNamespace(ctx, "delete", "pod", lab.Leader(ctx).Name)
		}),
	)
})

var _ = It("drains a node that has both of the operator's replicas, with one other node to go to", func(ctx SpecContext) {
	crowded, spare := lab.Nodes[0], lab.Nodes[1]
	for _, node := range lab.Nodes[1:] {
		lab.Drain(ctx, node)
	}
	lab.AwaitOperator(ctx)
	Expect(lab.OperatorPods(ctx)).To(HaveEach(HaveField("Spec.NodeName", crowded)))
	lab.Run(ctx, "uncordon", spare)
	stop := rig.KeepEvicting(ctx, lab.Connection, rig.Probe)

	lab.Drain(ctx, crowded)
	lab.AwaitOperator(ctx)

	Expect(stop().NotHeld).To(BeEmpty())
	Expect(lab.OperatorPods(ctx)).To(HaveEach(HaveField("Spec.NodeName", spare)))
})

func inOperatorNamespace(ctx context.Context, args ...string) {
	GinkgoHelper()
	lab.Run(ctx, append(args, "--namespace", rig.OperatorNamespace)...)
}

func certificateData(ctx context.Context) map[string][]byte {
	GinkgoHelper()
	var secret corev1.Secret
	Expect(lab.Client.Get(ctx, client.ObjectKey{Namespace: rig.OperatorNamespace, Name: certs.DefaultSecret}, &secret)).To(Succeed())
	return secret.Data
}

func caBundle(ctx context.Context) []byte {
	GinkgoHelper()
	var configuration admissionv1.ValidatingWebhookConfiguration
	Expect(lab.Client.Get(ctx, client.ObjectKey{Name: certs.DefaultConfiguration}, &configuration)).To(Succeed())
	return configuration.Webhooks[0].ClientConfig.CABundle
}

func switchesOfCertificate(ctx context.Context) (switches int) {
	GinkgoHelper()
	pods, err := lab.OperatorPods(ctx)
	Expect(err).NotTo(HaveOccurred())
	for _, pod := range pods {
		log, err := lab.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx)
		Expect(err).NotTo(HaveOccurred())
		switches += strings.Count(string(log), "Serving a certificate")
	}
	return switches
}
