//go:build integration

// Package install_test checks the manifests against a real API server. No operator runs, so specs can act in its name.
package install_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/story"
)

var installed *cluster.Cluster

func TestInstall(t *testing.T) { story.Run(t, "Install", 2*time.Minute) }

var _ = BeforeSuite(func(ctx SpecContext) {
	var err error
	installed, err = cluster.Start(ctx, cluster.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(installed.Stop)
})

func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	output, err := installed.Kubectl(ctx, args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "kubectl %v\n%s", args, output)
	return string(output)
}

// as returns a client that acts as a user.
func as(user string, groups ...string) client.Client {
	GinkgoHelper()
	config := rest.CopyConfig(installed.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	c, err := client.New(config, client.Options{Scheme: installed.Client.Scheme(), Mapper: installed.Client.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return c
}

func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{GenerateName: "tenant-"}
	Expect(installed.Client.Create(ctx, namespace)).To(Succeed())
	Eventually(ctx, func() error {
		return installed.Client.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	}).Should(Succeed())
	return namespace.Name
}

// grant binds the user "tenant" to a role in a namespace.
func grant(ctx context.Context, namespace, kind, role string) {
	GinkgoHelper()
	const user = "tenant"
	Expect(installed.Client.Create(ctx, &rbacv1.RoleBinding{
		Namespace: namespace, GenerateName: user + "-",
		RoleRef:  rbacv1.RoleRef{Kind: kind, Name: role},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})).To(Succeed())
}
