//go:build integration

package integration_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	. "understudy.sh/understudy/test/story"
)

var _ = It("serves metrics only to those bound to understudy-metrics-reader", Isolated(), func(ctx SpecContext) {
	tokenOf := func(name string) string {
		GinkgoHelper()
		account, request := &corev1.ServiceAccount{ObjectMeta: cluster.Meta(name)}, &authenticationv1.TokenRequest{}
		cluster.Create(ctx, account)
		Expect(cluster.Client.SubResource("token").Create(ctx, account, request)).To(Succeed())
		return request.Status.Token
	}
	scrape := func(ctx context.Context, token string) error {
		caller := *cluster.Connection
		caller.Config = &rest.Config{BearerToken: token}
		_, err := caller.Scrape(ctx, cluster.Operator().Replicas()[0].MetricsAddress)
		return err
	}
	cluster.Create(ctx, &rbacv1.ClusterRoleBinding{
		Name:     "scraper",
		RoleRef:  rbacv1.RoleRef{Kind: "ClusterRole", Name: "understudy-metrics-reader"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: cluster.Namespace, Name: "scraper"}},
	})

	Eventually(ctx, scrape).WithArguments(tokenOf("scraper")).Should(Succeed())
	Expect(scrape(ctx, tokenOf("tenant"))).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	Expect(scrape(ctx, "")).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
})
