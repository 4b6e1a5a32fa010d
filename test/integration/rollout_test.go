//go:build integration

package integration_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A rollout in mid-move", func() {
	var (
		web     *Workload
		standIn *Pod
	)

	BeforeEach(func(ctx SpecContext) {
		web = cluster.Deploy(ctx, "web", Protected(Settle(0)))
		web.StartMove(ctx)
		standIn = web.AwaitStandIn(ctx)
	})

	It("replaces the original by itself, and leaves no spare of the old version", func(ctx SpecContext) {
		push(ctx, web, "web:2")
		web.AwaitReplacement(ctx).BecomeReady(ctx)

		Eventually(ctx, web.Pods).Should(ConsistOf(running("web:2")))
		Eventually(ctx, web.Handover).Should(HaveField("Status.Reason", v1alpha1.ReasonOriginalGone))
	})

	It("does not stop the move if its image is bad", func(ctx SpecContext) {
		awaitAge(ctx, web.Original(ctx), time.Second)
		push(ctx, web, "web:bad")
		web.AwaitReplacement(ctx)
		standIn.BecomeReady(ctx)

		web.AwaitMoved(ctx)
		Consistently(ctx, standIn.Current).Should(And(BeServing(), BeAdopted()))
		Expect(web.FewestAvailableReplicas()).To(Equal(1))
	})

	It("keeps the good version through two quick pushes", func(ctx SpecContext) {
		awaitAge(ctx, web.Original(ctx), time.Second)
		push(ctx, web, "web:bad")
		web.AwaitReplacement(ctx)
		standIn.BecomeReady(ctx)
		push(ctx, web, "web:worse")

		Eventually(ctx, web.Pods).Should(ConsistOf(running("web:worse"), And(HaveField("Name", standIn.Name), BeServing(), BeAdopted())))
	})

	It("moves the old version while it is paused", func(ctx SpecContext) {
		web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Paused, d.Spec.Template.Spec.Containers[0].Image = true, "web:2" })
		standIn.BecomeReady(ctx)

		Eventually(ctx, web.Pods).Should(ConsistOf(And(HaveField("Name", standIn.Name), BeAdopted())))
		Expect(web.ReplicaSets(ctx)).To(HaveLen(1))
	})
})

var _ = It("keeps the good version through a bad rollback and a quick push", func(ctx SpecContext) {
	web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
	// A ReplicaSet that has once counted two available pods goes on saying so, as it does while the controller manager is busy.
	var caughtUp atomic.Bool
	otherWebhook(ctx, "replicasets/status", func(_ context.Context, request admission.Request) admission.Response {
		var before appsv1.ReplicaSet
		err := json.Unmarshal(request.OldObject.Raw, &before)
		return admission.ValidationResponse(err != nil || before.Status.AvailableReplicas < 2 || caughtUp.Load(), "busy")
	})
	first := web.Original(ctx)
	awaitAge(ctx, first, time.Second)
	push(ctx, web, "web:good")
	good := web.AwaitReplacement(ctx)
	good.BecomeReady(ctx)
	// A Deployment that still counted the first pod as available would give up the good one at the rollback.
	Eventually(ctx, func() appsv1.DeploymentStatus {
		deployment := &appsv1.Deployment{ObjectMeta: cluster.Meta(web.Name)}
		cluster.Refresh(ctx, deployment)
		return deployment.Status
	}).Should(And(HaveField("ObservedGeneration", int64(2)), HaveField("Replicas", int32(1)), HaveField("UpdatedReplicas", int32(1))))
	push(ctx, web, first.Spec.Containers[0].Image)
	web.AwaitReplacement(ctx, good)

	cluster.Cordon(ctx, good.Current(ctx).Node())
	Expect(good.Evict(ctx)).To(BeHeld())
	standIn := web.AwaitStandIn(ctx)
	standIn.BecomeReady(ctx)
	Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver))
	push(ctx, web, "web:worse")
	Eventually(ctx, web.Pods).Should(ContainElement(running("web:worse")))
	caughtUp.Store(true)

	Eventually(ctx, web.Pods).Should(ConsistOf(running("web:worse"), And(HaveField("Name", standIn.Name), BeServing(), BeAdopted())))
})

// push starts a rollout. A Deployment orders its versions by the second of their creation, so a spec that depends on that waits first.
func push(ctx context.Context, web *Workload, image string) {
	GinkgoHelper()
	web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = image })
}

func running(image string) OmegaMatcher {
	return HaveField("Spec.Containers", ConsistOf(HaveField("Image", image)))
}
