//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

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
		awaitAge(ctx, web.Original(ctx), time.Second) // A Deployment orders its versions by the second of their creation.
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
