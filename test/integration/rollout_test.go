//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A rollout in mid-move", func() {
	var (
		web     *Workload
		standIn *Pod
	)
	push := func(ctx context.Context, image string) {
		web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = image })
	}
	running := func(image string) OmegaMatcher {
		return HaveField("Spec.Containers", ConsistOf(HaveField("Image", image)))
	}

	BeforeEach(func(ctx SpecContext) {
		web = cluster.Deploy(ctx, "web", Protected(Settle(0)))
		web.StartMove(ctx)
		standIn = web.AwaitStandIn(ctx)
	})

	It("replaces the original by itself, and leaves no spare of the old version", func(ctx SpecContext) {
		push(ctx, "web:2")
		web.AwaitReplacement(ctx).BecomeReady(ctx)

		Eventually(ctx, web.Pods).Should(ConsistOf(running("web:2")))
		Eventually(ctx, web.Handover).Should(HaveField("Status.Reason", v1alpha1.ReasonOriginalGone))
	})

	It("does not stop the move if its image is bad", func(ctx SpecContext) {
		push(ctx, "web:bad")
		web.AwaitReplacement(ctx)
		standIn.BecomeReady(ctx)

		web.AwaitMoved(ctx)
		Consistently(ctx, standIn.Current).Should(And(BeServing(), BeAdopted()))
		Expect(web.FewestAvailableReplicas()).To(Equal(1))
	})

	It("keeps the good version through two quick pushes", func(ctx SpecContext) {
		push(ctx, "web:bad")
		web.AwaitReplacement(ctx)
		standIn.BecomeReady(ctx)
		push(ctx, "web:worse")

		Eventually(ctx, web.Pods).Should(ConsistOf(running("web:worse"), And(HaveField("Name", standIn.Name), BeServing(), BeAdopted())))
	})

	It("moves the old version while it is paused", func(ctx SpecContext) {
		web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Paused, d.Spec.Template.Spec.Containers[0].Image = true, "web:2" })
		standIn.BecomeReady(ctx)

		Eventually(ctx, web.Pods).Should(ConsistOf(And(HaveField("Name", standIn.Name), BeAdopted())))
		Expect(web.ReplicaSets(ctx)).To(HaveLen(1))
	})
})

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
