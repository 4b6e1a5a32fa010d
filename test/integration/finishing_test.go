//go:build integration

package integration_test

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Finishing a move", func() {
	It("waits for minReadySeconds and then for settleSeconds, afresh after a flap", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(time.Hour)), Deployment(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 2 }))
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonSettling))
		Consistently(drain).ShouldNot(HaveFinished())
		standIn.BecomeUnready(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonStandInStarting))
		web.Configure(ctx, Settle(3*time.Second))

		readyAgain := time.Now()
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", readyAgain.Add(5*time.Second)))
	})

	It("waits for the stand-in's readiness gates", func(ctx SpecContext) {
		const gate = "example.com/in-load-balancer"
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(0)), Template(func(t *corev1.PodTemplateSpec) {
			t.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: gate}}
		}))
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Consistently(drain).ShouldNot(HaveFinished())

		standIn.SetGate(ctx, gate, true)
		Eventually(drain).Should(HaveFinished())
	})

	It("removes the original although the user gave it the highest deletion cost", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(2), OnNode("a", "b"), StartUp(0), Protected(Settle(0)))
		cluster.Annotate(ctx, web.Original(ctx).Pod, corev1.PodDeletionCost, "1000")
		Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())

		Eventually(ctx, web.Originals).Should(HaveExactElements(HaveLeft(), BeServing()))
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("evicts first beside an unready sibling, which the ReplicaSet would otherwise remove in the original's place", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(2), OnNode("a", "b"), Protected(Settle(0)))
		web.AllowDipTo(1)
		web.Originals(ctx)[1].BecomeUnready(ctx)
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(And(HaveLen(2), ContainElement(And(HaveField("Name", standIn.Name), BeAdopted()))))
	})

	DescribeTable("keeps to surgeReplicas", func(ctx SpecContext, surge int32, atOnce int) {
		web := cluster.Deploy(ctx, "web", Replicas(4), Protected(Settle(0), Surge(surge)))
		drain := cluster.Drain(ctx, "a")

		for range 4 / atOnce {
			Eventually(ctx, web.StandIns).Should(HaveLen(atOnce))
			Consistently(ctx, web.StandIns).Should(HaveLen(atOnce))
			batch := web.StandIns(ctx)
			for _, standIn := range batch {
				standIn.BecomeReady(ctx)
			}
			for _, standIn := range batch {
				Eventually(ctx, standIn.Current).Should(BeAdopted())
			}
		}
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(And(HaveLen(4), HaveEach(And(BeAdopted(), BeServing()))))
	}, Entry("of 2", int32(2), 2), Entry("of 0, which is no limit", int32(0), 4))

	It("costs no endpoint where a policy forbids changes to pods, so that nothing can be adopted", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, standIn.Current).Should(HaveField("ControllerKind()", "Handover"))
		otherWebhook(ctx, "pods", func(_ context.Context, request admission.Request) admission.Response {
			return admission.ValidationResponse(request.Operation != "UPDATE", "pods are immutable")
		})
		Eventually(func() error { return cluster.Client.Update(ctx, standIn.Current(ctx).Pod, client.DryRunAll) }).Should(MatchError(ContainSubstring("immutable")))
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		replacement := web.AwaitReplacement(ctx)
		Expect(standIn.Current(ctx)).To(BeServing())
		replacement.BecomeReady(ctx)
		Eventually(ctx, web.Pods).Should(ConsistOf(HaveField("Name", replacement.Name)))
	})

	It("names another webhook's refusal, and tries again with the same stand-in", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())
		var relented atomic.Bool
		otherWebhook(ctx, "pods/eviction", func(context.Context, admission.Request) admission.Response {
			return admission.ValidationResponse(relented.Load(), "a backup is running")
		})
		Eventually(func() string { return web.Original(ctx).Evict(ctx, DryRun).Message() }).Should(ContainSubstring("a backup is running"))
		web.AwaitStandIn(ctx).BecomeReady(ctx)

		Eventually(ctx, web.Handover).Should(And(
			HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonFinishRefused), HaveField("Status.Message", ContainSubstring("a backup is running"))))
		Expect(web.Original(ctx)).To(And(BeServing(), HaveField("Annotations", Not(HaveKey(corev1.PodDeletionCost)))))

		relented.Store(true)
		Eventually(ctx, web.Original).Should(HaveLeft())
		Expect(web.PodsCreated()).To(Equal(1))
	})
})
