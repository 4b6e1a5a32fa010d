//go:build integration

package install_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
)

var _ = Describe("A tenant", func() {
	var (
		tenant    client.Client
		namespace string
		forbidden = MatchError(apierrors.IsForbidden, "IsForbidden")
		refused   = refusedBy("understudy-handovers")
	)
	BeforeEach(func(ctx SpecContext) { tenant, namespace = client.NewDryRunClient(as("tenant")), newNamespace(ctx) })

	move := func(namespace, pod string) *v1alpha1.Handover {
		return &v1alpha1.Handover{Namespace: namespace, Name: "move", Spec: v1alpha1.HandoverSpec{PodName: pod}}
	}
	protect := func(namespace string) *v1alpha1.Understudy {
		return &v1alpha1.Understudy{
			Namespace: namespace, Name: "web",
			Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: "web"}},
		}
	}
	allow := func(ctx context.Context, rule rbacv1.PolicyRule) {
		GinkgoHelper()
		role := &rbacv1.Role{Namespace: namespace, GenerateName: "role-", Rules: []rbacv1.PolicyRule{rule}}
		Expect(installed.Client.Create(ctx, role)).To(Succeed())
		grant(ctx, namespace, "Role", role.Name)
	}

	It("with view reads, and writes nothing", func(ctx SpecContext) {
		grant(ctx, namespace, "ClusterRole", "view")

		expectOutcome(ctx, Succeed(), func() error { return tenant.List(ctx, &v1alpha1.HandoverList{}, client.InNamespace(namespace)) })
		Expect(tenant.List(ctx, &v1alpha1.UnderstudyList{}, client.InNamespace(namespace))).To(Succeed())
		Expect(tenant.Create(ctx, protect(namespace))).To(forbidden)
		Expect(tenant.Create(ctx, move(namespace, "web"))).To(forbidden)
	})

	It("with admin protects and moves pods in that namespace alone", func(ctx SpecContext) {
		grant(ctx, namespace, "ClusterRole", "admin")

		expectOutcome(ctx, Succeed(), func() error { return tenant.Create(ctx, protect(namespace)) })
		expectOutcome(ctx, Succeed(), func() error { return tenant.Create(ctx, move(namespace, "web")) })
		Expect(tenant.Create(ctx, protect("default"))).To(forbidden)
		Expect(tenant.Create(ctx, move("default", "web"))).To(forbidden)
		Expect(tenant.Create(ctx, &v1alpha1.ClusterUnderstudy{Name: "all"})).To(forbidden)
	})

	It("gets no right to Handovers from an installation without the policies", func(ctx SpecContext) {
		Expect(kubectl(ctx, "kustomize", baseWith())).To(And(ContainSubstring("understudy-edit"), Not(ContainSubstring("understudy-move"))))
		grant(ctx, namespace, "ClusterRole", "understudy-edit")

		expectOutcome(ctx, Succeed(), func() error { return tenant.Create(ctx, protect(namespace)) })
		Expect(tenant.Create(ctx, move(namespace, "web"))).To(And(forbidden, Not(refused)))
	})

	Context("with every right to Handovers, who may evict only the pod web,", func() {
		BeforeEach(func(ctx SpecContext) {
			allow(ctx, rbacv1.PolicyRule{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"*"}, Verbs: []string{"*"}})
			allow(ctx, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/eviction"}, ResourceNames: []string{"web"}, Verbs: []string{"create"}})
			expectOutcome(ctx, Succeed(), func() error { return tenant.Create(ctx, move(namespace, "web")) })
		})

		DescribeTable("may create a Handover", func(ctx SpecContext, pod string, request v1alpha1.Request, outcome types.GomegaMatcher) {
			handover := move(namespace, pod)
			handover.Spec.PodUID, handover.Spec.Request = "1", request
			expectOutcome(ctx, outcome, func() error { return tenant.Create(ctx, handover.DeepCopy()) })
		},
			Entry("for that pod, with a reason", "web", v1alpha1.Request{Reason: "noisy neighbour"}, Succeed()),
			Entry("for no other pod", "db", v1alpha1.Request{}, And(refused, MatchError(ContainSubstring("pods/eviction for db")))),
			Entry("with no other trigger", "web", v1alpha1.Request{Trigger: v1alpha1.TriggerNodeDeadline}, refused),
			Entry("with no clock of its own", "web", v1alpha1.Request{RequestedAt: new(metav1.NowMicro())}, refused),
			Entry("in no one else's name", "web", v1alpha1.Request{RequestedBy: "admin"}, refused),
			Entry("with no claim of a cordon", "web", v1alpha1.Request{ManualCordon: true}, refused),
		)

		DescribeTable("may, in a drain's Handover,", func(ctx SpecContext, pod, change string, outcome types.GomegaMatcher) {
			handover := move(namespace, pod)
			handover.Spec.Request = v1alpha1.Request{Trigger: v1alpha1.TriggerDrain, RequestedAt: new(metav1.NowMicro()), RequestedBy: "drainer"}
			Expect(as(operatorUser, "system:masters").Create(ctx, handover)).To(Succeed())
			expectOutcome(ctx, outcome, patch(ctx, tenant, handover, change))
		},
			Entry("change the reason", "web", `{"spec":{"reason":"kernel update"}}`, Succeed()),
			Entry("not do so for another pod", "db", `{"spec":{"reason":"kernel update"}}`, refused),
			Entry("not restart the clock", "web", `{"spec":{"requestedAt":"2099-01-01T00:00:00.000000Z"}}`, refused),
			Entry("not make the move one that never relaxes", "web", `{"spec":{"trigger":"Manual"}}`, refused),
			Entry("not point at another incarnation of the pod", "web", `{"spec":{"podUID":"2"}}`, refused),
			Entry("do what the garbage collector does", "db", `{"metadata":{"finalizers":["orphan"],"ownerReferences":null}}`, Succeed()),
		)

		It("may not write a Handover's status", func(ctx SpecContext) {
			handover := move(namespace, "web")
			Expect(installed.Client.Create(ctx, handover)).To(Succeed())
			expectOutcome(ctx, refused, func() error {
				return tenant.Status().Patch(ctx, handover, client.RawPatch(apitypes.MergePatchType, []byte(`{"status":{"deadline":"2099-01-01T00:00:00Z"}}`)))
			})
		})
	})
})
