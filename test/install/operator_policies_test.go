//go:build integration

package install_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

const (
	operatorUser = "system:serviceaccount:understudy-system:understudy-manager"
	failsafeUser = "system:serviceaccount:understudy-system:understudy-failsafe"
	owner        = `{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web","uid":"1","controller":true}`
)

// refusedBy matches the refusal of one of our policies, as opposed to that of RBAC or validation.
func refusedBy(policy string) types.GomegaMatcher {
	return And(MatchError(apierrors.IsForbidden, "IsForbidden"), MatchError(ContainSubstring("ValidatingAdmissionPolicy '"+policy+"'")),
		Not(MatchError(ContainSubstring("resulted in error"))))
}

// dryRunAs has every right, so that only a policy can refuse it.
func dryRunAs(user string) client.Client { return client.NewDryRunClient(as(user, "system:masters")) }

// expectOutcome retries, since policies and roles take a moment to load.
func expectOutcome(ctx context.Context, outcome types.GomegaMatcher, write func() error) {
	GinkgoHelper()
	Eventually(ctx, write).Should(outcome)
}

func patch(ctx context.Context, c client.Client, object client.Object, change string) func() error {
	return func() error { return c.Patch(ctx, object, client.RawPatch(apitypes.MergePatchType, []byte(change))) }
}

func controller(apiVersion, kind string) *metav1.OwnerReference {
	return &metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: "web", UID: "1", Controller: new(true)}
}

func newPod(namespace string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		Namespace: namespace, GenerateName: "web-", Labels: labels,
		Spec: cluster.NewDeployment(namespace, "web").Spec.Template.Spec,
	}
}

var _ = Describe("The policies confine the operator", func() {
	var (
		operator  client.Client
		namespace string
		standIn   = map[string]string{v1alpha1.LabelHandover: "move"}
	)
	BeforeEach(func(ctx SpecContext) { operator, namespace = dryRunAs(operatorUser), newNamespace(ctx) })

	Context("on pods:", func() {
		refused := refusedBy("understudy-pods")

		DescribeTable("it may create", func(ctx SpecContext, labels map[string]string, controller *metav1.OwnerReference, outcome types.GomegaMatcher) {
			expectOutcome(ctx, outcome, func() error {
				pod := newPod(namespace, labels)
				if controller != nil {
					pod.OwnerReferences = []metav1.OwnerReference{*controller}
				}
				return operator.Create(ctx, pod)
			})
		},
			Entry("a Deployment's stand-in", standIn, controller("apps/v1", "Deployment"), Succeed()),
			Entry("a Handover's stand-in", standIn, controller("apps.understudy.sh/v1alpha1", "Handover"), Succeed()),
			Entry("no other pod", nil, controller("apps/v1", "Deployment"), refused),
			Entry("no stand-in without a controller", standIn, nil, refused),
			Entry("no stand-in that passes for a DaemonSet's", standIn, controller("apps/v1", "DaemonSet"), refused),
		)

		DescribeTable("it may", func(ctx SpecContext, labels map[string]string, change string, outcome types.GomegaMatcher) {
			pod := newPod(namespace, labels)
			Expect(installed.Client.Create(ctx, pod)).To(Succeed())
			expectOutcome(ctx, outcome, patch(ctx, operator, pod, change))
		},
			Entry("annotate any pod", nil, `{"metadata":{"annotations":{"controller.kubernetes.io/pod-deletion-cost":"-1"}}}`, Succeed()),
			Entry("have a stand-in adopted", standIn, `{"metadata":{"labels":{"understudy.sh/handover":null},"ownerReferences":[`+owner+`]}}`, Succeed()),
			Entry("not change another pod's owner", nil, `{"metadata":{"ownerReferences":[`+owner+`]}}`, refused),
			Entry("not label another pod as a stand-in", nil, `{"metadata":{"labels":{"understudy.sh/handover":"move"}}}`, refused),
			Entry("not change a spec", standIn, `{"spec":{"activeDeadlineSeconds":1}}`, refused),
		)

		DescribeTable("it may delete", func(ctx SpecContext, labels map[string]string, outcome types.GomegaMatcher) {
			pod := newPod(namespace, labels)
			Expect(installed.Client.Create(ctx, pod)).To(Succeed())
			expectOutcome(ctx, outcome, func() error { return operator.Delete(ctx, pod) })
		},
			Entry("a stand-in", standIn, Succeed()),
			Entry("no other pod", nil, refused),
		)
	})

	DescribeTable("on nodes: it may", func(ctx SpecContext, change string, outcome types.GomegaMatcher) {
		node := &corev1.Node{Name: namespace}
		Expect(installed.Client.Create(ctx, node)).To(Succeed())
		DeferCleanup(func(ctx SpecContext) error { return installed.Client.Delete(ctx, node) })
		expectOutcome(ctx, outcome, patch(ctx, operator, node, change))
	},
		Entry("annotate and cordon", `{"metadata":{"annotations":{"understudy.sh/rotate-at":"soon"}},"spec":{"unschedulable":true}}`, Succeed()),
		Entry("not label", `{"metadata":{"labels":{"trusted":"yes"}}}`, refusedBy("understudy-nodes")),
		Entry("not taint", `{"spec":{"taints":[{"key":"out","effect":"NoExecute"}]}}`, refusedBy("understudy-nodes")),
		Entry("not give one an owner", `{"metadata":{"ownerReferences":[`+owner+`]}}`, refusedBy("understudy-nodes")),
	)

	DescribeTable("on budgets:", func(ctx SpecContext, user string) {
		writer, refused := dryRunAs(user), refusedBy("understudy-budgets")
		ours := &policyv1.PodDisruptionBudget{
			Namespace: namespace, Name: "ours", Labels: map[string]string{v1alpha1.LabelOwned: "true"},
		}
		theirs := &policyv1.PodDisruptionBudget{Namespace: namespace, Name: "theirs"}
		expectOutcome(ctx, refused, func() error { return writer.Create(ctx, theirs.DeepCopy()) })
		Expect(writer.Create(ctx, ours.DeepCopy())).To(Succeed())

		Expect(installed.Client.Create(ctx, ours)).To(Succeed())
		Expect(installed.Client.Create(ctx, theirs)).To(Succeed())
		Expect(patch(ctx, writer, ours, `{"spec":{"maxUnavailable":1}}`)()).To(Succeed())
		Expect(patch(ctx, writer, theirs, `{"metadata":{"labels":{"understudy.sh/owned":"true"}}}`)()).To(refused)
		Expect(writer.Delete(ctx, ours)).To(Succeed())
		Expect(writer.Delete(ctx, theirs)).To(refused)
	},
		Entry("it may write only its own", operatorUser),
		Entry("and so may the failsafe", failsafeUser),
	)

	Context("on a Deployment with 3 replicas:", func() {
		refused := refusedBy("understudy-deployments")
		surged := map[string]string{"understudy.sh/base-replicas": "2", "understudy.sh/target-revision": "1", "team": "a"}

		DescribeTable("it may", func(ctx SpecContext, annotations map[string]string, change string, outcome types.GomegaMatcher) {
			deployment := cluster.NewDeployment(namespace, "web")
			deployment.Annotations, deployment.Spec.Replicas = annotations, new(int32(3))
			Expect(installed.Client.Create(ctx, deployment)).To(Succeed())
			expectOutcome(ctx, outcome, patch(ctx, operator, &appsv1.Deployment{ObjectMeta: deployment.ObjectMeta}, change))
		},
			Entry("undo a surge of v0.3", surged,
				`{"metadata":{"annotations":{"understudy.sh/base-replicas":null,"understudy.sh/target-revision":null}},"spec":{"replicas":2}}`, Succeed()),
			Entry("remove a base that is no number", map[string]string{"understudy.sh/base-replicas": "two"},
				`{"metadata":{"annotations":{"understudy.sh/base-replicas":null}}}`, Succeed()),
			Entry("not go below the base", surged, `{"spec":{"replicas":1}}`, refused),
			Entry("not scale up", surged, `{"spec":{"replicas":4}}`, refused),
			Entry("not scale one that v0.3 has not raised", nil, `{"spec":{"replicas":2}}`, refused),
			Entry("not claim that v0.3 has raised one", nil, `{"metadata":{"annotations":{"understudy.sh/base-replicas":"0"}}}`, refused),
			Entry("not lower the base", surged, `{"metadata":{"annotations":{"understudy.sh/base-replicas":"0"}}}`, refused),
			Entry("not remove another annotation", surged, `{"metadata":{"annotations":{"team":null}}}`, refused),
			Entry("not change the template", surged, `{"spec":{"template":{"spec":{"hostPID":true}}}}`, refused),
			Entry("not pause it", surged, `{"spec":{"paused":true}}`, refused),
		)
	})

	DescribeTable("on a ReplicaSet: it may", func(ctx SpecContext, change string, outcome types.GomegaMatcher) {
		model := cluster.NewDeployment(namespace, "web")
		model.Annotations = map[string]string{"understudy.sh/base-replicas": "2", "team": "a"}
		replicaSet := &appsv1.ReplicaSet{ObjectMeta: model.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: model.Spec.Selector, Template: model.Spec.Template}}
		Expect(installed.Client.Create(ctx, replicaSet)).To(Succeed())
		expectOutcome(ctx, outcome, patch(ctx, operator, replicaSet, change))
	},
		Entry("remove v0.3's annotation", `{"metadata":{"annotations":{"understudy.sh/base-replicas":null}}}`, Succeed()),
		Entry("not remove another", `{"metadata":{"annotations":{"team":null}}}`, refusedBy("understudy-replicasets")),
		Entry("not scale it", `{"spec":{"replicas":0}}`, refusedBy("understudy-replicasets")),
	)
})
