//go:build integration

package upgrade_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/operator-framework/api/pkg/manifests"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// namespace is not the usual one, since a Subscription can be in any.
const namespace = "operators"

// startEmpty starts a cluster that has nothing of Understudy's.
func startEmpty(ctx context.Context) *cluster.Cluster {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	write(dir, "kustomization.yaml", []byte("resources: [namespace.yaml]"))
	write(dir, "namespace.yaml", []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace+"}"))
	c, err := cluster.Start(ctx, cluster.Options{Kustomization: dir})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(c.Stop)
	return c
}

// installContents does OLM's part for a bundle's plain manifests, rights and Deployment. It returns the objects that go with that version.
func installContents(ctx context.Context, c *cluster.Cluster, bundle *manifests.Bundle) (versioned []client.Object) {
	GinkgoHelper()
	for _, object := range bundle.Objects {
		if object.GetKind() != "ClusterServiceVersion" {
			apply(ctx, c, object.DeepCopy())
		}
	}
	Expect(c.AwaitCRDs(ctx)).To(Succeed())

	manager := managerOf(Default, bundle)
	account := manager.Spec.Template.Spec.ServiceAccountName
	apply(ctx, c, manifestOf(c, &corev1.ServiceAccount{Name: account}))
	// For all namespaces, OLM grants even the namespaced permissions cluster-wide.
	versioned = []client.Object{
		&rbacv1.ClusterRole{Name: bundle.CSV.Name, Rules: operatorRules(bundle.CSV)},
		&rbacv1.ClusterRoleBinding{
			Name:     bundle.CSV.Name,
			RoleRef:  rbacv1.RoleRef{Kind: "ClusterRole", Name: bundle.CSV.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}},
		},
	}
	install(ctx, c, versioned...)
	install(ctx, c, &appsv1.Deployment{Namespace: namespace, Name: manager.Name, Spec: manager.Spec})
	return versioned
}

// webhookOf is the configuration that OLM makes of a bundle's webhook.
func webhookOf(bundle *manifests.Bundle, ca []byte) *admissionv1.ValidatingWebhookConfiguration {
	definition := bundle.CSV.Spec.WebhookDefinitions[0]
	return &admissionv1.ValidatingWebhookConfiguration{
		GenerateName: definition.GenerateName + "-",
		Webhooks:     []admissionv1.ValidatingWebhook{definition.GetValidatingWebhook(namespace, nil, ca)},
	}
}

// installWebhook registers a bundle's webhook as OLM does, and returns the folder with its certificate.
func installWebhook(ctx context.Context, c *cluster.Cluster, bundle *manifests.Bundle) string {
	GinkgoHelper()
	service := managerOf(Default, bundle).Name + "-service"
	certificate, key, err := cert.GenerateSelfSignedCertKey(service+"."+namespace+".svc", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	write(dir, "tls.crt", certificate)
	write(dir, "tls.key", key)
	install(ctx, c, &corev1.Service{Namespace: namespace, Name: service}, webhookOf(bundle, certificate))
	return dir
}

func install(ctx context.Context, c *cluster.Cluster, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(c.Install(ctx, manifestOf(c, object))).To(Succeed())
	}
}

func apply(ctx context.Context, c *cluster.Cluster, manifest *unstructured.Unstructured) {
	GinkgoHelper()
	namespaced, err := c.Client.IsObjectNamespaced(manifest)
	Expect(err).NotTo(HaveOccurred())
	if namespaced {
		manifest.SetNamespace(namespace)
	}
	Expect(c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("olm"))).To(Succeed())
}

func manifestOf(c *cluster.Cluster, object client.Object) *unstructured.Unstructured {
	GinkgoHelper()
	kind, err := c.Client.GroupVersionKindFor(object)
	Expect(err).NotTo(HaveOccurred())
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	Expect(err).NotTo(HaveOccurred())
	manifest := &unstructured.Unstructured{Object: content}
	manifest.SetGroupVersionKind(kind)
	return manifest
}

func write(dir, name string, content []byte) {
	GinkgoHelper()
	Expect(os.WriteFile(filepath.Join(dir, name), content, 0o600)).To(Succeed())
}
