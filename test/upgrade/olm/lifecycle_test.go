//go:build e2e

// Package olm_test takes Understudy through its life under a real OLM v0. Run it with `make test-olm`.
package olm_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/operator-framework/api/pkg/manifests"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/e2e/rig"
	"understudy.sh/understudy/test/story"
	"understudy.sh/understudy/test/v03"
)

var lab *rig.Rig

func TestOLM(t *testing.T) { story.Run(t, "OLM", rig.Patience) }

var _ = Describe("Under OLM, Understudy", Ordered, func() {
	var (
		// watched is asked for every 100 ms, from v0.3 until the uninstall.
		watched      *rig.Web
		stopEvicting func() rig.Evictions
	)

	BeforeAll(func(ctx SpecContext) {
		lab = rig.Connect(ctx)
		Expect(operators.AddToScheme(lab.Client.Scheme())).To(Succeed())
		Expect(operatorsv1.AddToScheme(lab.Client.Scheme())).To(Succeed())
		Expect(installedVersions(ctx)).Error().NotTo(HaveOccurred(), "the cluster needs OLM v0")
		Expect(lab.Run(ctx, "get", "crds", "--output=name")).NotTo(ContainSubstring(v1alpha1.GroupVersion.Group), "the cluster must not have Understudy")

		lab.Run(ctx, "create", "--filename", cluster.Path("config/base/namespace.yaml"))
		DeferCleanup(removeEverything)
		subscribe(ctx, serveCatalog(ctx, lab.Nodes[0]), versionIn("bin/olm/v0.3.0"))
		approve(ctx, versionIn("bin/olm/v0.3.0"))

		watched = lab.Deploy(ctx, lab.Nodes[0])
		Expect(v03.Protect(ctx, lab.Client, v03.Understudy(watched.Deployment))).Error().NotTo(HaveOccurred())
		stopEvicting = rig.KeepEvicting(ctx, lab.Connection, client.ObjectKeyFromObject(watched.Original))
	})

	JustAfterEach(func(ctx SpecContext) {
		if CurrentSpecReport().Failed() {
			lab.DescribeOperator(ctx)
			lab.Run(ctx, "describe", "subscriptions.operators.coreos.com,catalogsources", "--namespace", named.Namespace)
			lab.Run(ctx, "get", "installplans,clusterserviceversions", "--namespace", named.Namespace)
		}
	})

	It("takes over from v0.3", func(ctx SpecContext) {
		approve(ctx, versionIn("bundle"))
		awaitMechanism(ctx, watched, v1alpha1.MechanismHold)
	})

	It("takes the components that a bundle cannot carry", func(ctx SpecContext) {
		for _, component := range components {
			lab.Run(ctx, "apply", "--kustomize", cluster.Path(component))
		}
	})

	It("finishes a move that is in flight during the next upgrade", func(ctx SpecContext) {
		web, drain, handover := startMove(ctx, lab.Nodes[1])
		history, standIn := web.Record(ctx), handover.Status.StandIn.Name

		approve(ctx, versionIn("bin/olm/next"))
		Expect(drain.Ended()).To(BeFalse(), drain.Output())
		Expect(refreshed(web.Original)(ctx)).To(Satisfy(cluster.Serving))

		patch(ctx, v03.Understudy(web.Deployment), `{"spec": {"settleSeconds": 0}}`)
		Expect(drain.Wait()).To(Succeed(), drain.Output())
		Expect(web.AwaitOnlyPod(ctx)).To(HaveField("Name", standIn))
		Expect(history()).To(And(HaveField("Pods", HaveLen(2)), HaveField("FewestAvailable", BeEquivalentTo(1))))
	})

	It("takes its mechanism from the Subscription", func(ctx SpecContext) {
		for _, mechanism := range []v1alpha1.Mechanism{v1alpha1.MechanismBudget, v1alpha1.MechanismHold} {
			patch(ctx, &operators.Subscription{ObjectMeta: named},
				fmt.Sprintf(`{"spec": {"config": {"env": [{"name": "UNDERSTUDY_MECHANISM", "value": %q}]}}}`, mechanism))
			Eventually(ctx, lab.OperatorPods).Should(HaveEach(HaveField("Spec.Containers", ConsistOf(
				HaveField("Env", ContainElement(corev1.EnvVar{Name: "UNDERSTUDY_MECHANISM", Value: string(mechanism)}))))))
			awaitOnly(ctx, versionIn("bin/olm/next"))
			awaitMechanism(ctx, watched, mechanism)
		}
	})

	It("has let no eviction through", func() {
		evictions := stopEvicting()
		AddReportEntry("Evictions", fmt.Sprintf("%d sent: %d held by the webhook, %d refused otherwise, %d not refused", evictions.Sent,
			evictions.Sent-len(evictions.NotHeld), len(evictions.NotHeld)-len(evictions.NotRefused), len(evictions.NotRefused)))
		Expect(evictions.Sent).NotTo(BeZero())
		Expect(evictions.NotRefused).To(BeEmpty())
	})

	It("blocks no drain once it is uninstalled, and leaves no pod once its CRDs are deleted", func(ctx SpecContext) {
		web, drain, _ := startMove(ctx, lab.Nodes[1])

		unsubscribe(ctx)
		Expect(drain.Wait()).To(Succeed(), drain.Output())
		Expect(lab.Evict(ctx, client.ObjectKeyFromObject(watched.Original), cluster.Eviction{DryRunInQuery: true}).Err).To(Succeed())

		lab.Run(ctx, "delete", "--kustomize", cluster.Path("config/crd"))
		web.AwaitOnlyPod(ctx)
	})
})

var components = []string{"config/components/admission-policies", "config/components/failsafe"}

// startMove drains a new workload's node, and returns when its stand-in is Ready. The move then lasts until settleSeconds is lowered.
func startMove(ctx context.Context, node string) (*rig.Web, *drainer.Drain, *v1alpha1.Handover) {
	GinkgoHelper()
	web := lab.Deploy(ctx, node).Protect(ctx, func(u *v1alpha1.Understudy) { u.Spec.SettleSeconds = new(int32(3600)) })
	DeferCleanup(func(ctx SpecContext) { lab.Run(ctx, "uncordon", node) })
	drain := drainer.Kubectl(ctx, lab.Connection, node, "--timeout", (2 * rig.Patience).String(),
		"--pod-selector", "app.kubernetes.io/name in (understudy,understudy-e2e)")
	DeferCleanup(drain.Stop)

	var handovers v1alpha1.HandoverList
	Eventually(ctx, func(g Gomega) {
		g.Expect(lab.Client.List(ctx, &handovers, client.InNamespace(web.Deployment.Namespace))).To(Succeed())
		g.Expect(handovers.Items).To(ConsistOf(And(
			HaveField("Spec.Trigger", v1alpha1.TriggerDrain), HaveField("Status.Reason", v1alpha1.ReasonSettling))))
	}).Should(Succeed())
	return web, drain, &handovers.Items[0]
}

// awaitMechanism waits until a workload is protected by one mechanism, and no longer by the other.
func awaitMechanism(ctx context.Context, web *rig.Web, mechanism v1alpha1.Mechanism) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(refreshed(v03.Understudy(web.Deployment))(ctx)).To(And(
			HaveField("Status.Mechanism", mechanism),
			story.HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue),
		))
		var budgets policyv1.PodDisruptionBudgetList
		g.Expect(lab.Client.List(ctx, &budgets, client.InNamespace(web.Deployment.Namespace))).To(Succeed())
		g.Expect(budgets.Items).To(HaveLen(map[v1alpha1.Mechanism]int{v1alpha1.MechanismHold: 0, v1alpha1.MechanismBudget: 1}[mechanism]))
	}).Should(Succeed())
}

func removeEverything(ctx SpecContext) {
	unsubscribe(ctx)
	for _, kustomization := range append(components, "config/crd") {
		lab.Run(ctx, "delete", "--ignore-not-found", "--kustomize", cluster.Path(kustomization))
	}
	lab.Run(ctx, "delete", "priorityclasses,clusterroles", "--selector=app.kubernetes.io/name=understudy")
	lab.Run(ctx, "delete", "namespace", named.Namespace)
}

func versionIn(dir string) string {
	GinkgoHelper()
	bundle, err := manifests.GetBundleFromDir(cluster.Path(dir))
	Expect(err).NotTo(HaveOccurred())
	return bundle.CSV.Name
}
