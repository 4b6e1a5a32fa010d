//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A bare ReplicaSet", func() {
	It("has its pod moved like a Deployment's", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", BareReplicaSet(), StartUp(time.Second), Protected())

		web.Move(ctx)
		Expect(web.PodsCreated()).To(Equal(1))
		Expect(web.FewestAvailableReplicas()).To(Equal(1))
	})

	It("gets a new stand-in if its template changes", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", BareReplicaSet(), Protected(Settle(0)))
		drain := cluster.Drain(ctx, "a")
		outdated := web.AwaitStandIn(ctx)

		replicaSet := &appsv1.ReplicaSet{ObjectMeta: cluster.Meta("web")}
		cluster.Update(ctx, replicaSet, func() { replicaSet.Spec.Template.Labels["role"] = "stable" })
		current := web.AwaitStandIn(ctx, outdated)
		current.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(ConsistOf(HaveField("Labels", HaveKeyWithValue("role", "stable"))))
	})
})

var _ = Describe("A stand-in", func() {
	It("is built from the template, so that matchLabelKeys are merged only once", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(0)), Deployment(func(d *appsv1.Deployment) {
			d.Spec.Template.Annotations["team"] = "shop"
			d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
				LabelSelector: d.Spec.Selector, MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
			}}
		}))
		original := web.Original(ctx)

		web.Move(ctx)
		Expect(web.Pods(ctx)).To(ConsistOf(And(
			HaveField("Labels", original.Labels), HaveField("Annotations", original.Annotations),
			HaveField("Spec.TopologySpreadConstraints", original.Spec.TopologySpreadConstraints))))
		Expect(web.Record().Created).To(ConsistOf(HaveField("StandIn", true)))
	})
})
