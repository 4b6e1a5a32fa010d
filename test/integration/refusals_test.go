//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

// limitPods sets a quota on the scene's pods, and waits until it is enforced.
func limitPods(ctx context.Context, pods string) {
	GinkgoHelper()
	quota := &corev1.ResourceQuota{
		ObjectMeta: cluster.Meta("pods"),
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pods)}},
	}
	cluster.Create(ctx, quota)
	Eventually(ctx, func() corev1.ResourceList {
		cluster.Refresh(ctx, quota)
		return quota.Status.Used
	}).ShouldNot(BeEmpty())
}

var _ = Describe("A stand-in that is refused", func() {
	It("ends the hold at once, quoting the policy", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		otherWebhook(ctx, "pods", func(context.Context, admission.Request) admission.Response {
			return admission.Denied("images must be signed")
		})
		Eventually(ctx, func() error { _, err := tryPod(ctx); return err }).Should(MatchError(ContainSubstring("signed")))

		web.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		Expect(web.Handover(ctx)).To(And(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonStandInRefused), saying("images must be signed")))
	})

	It("ends the hold at once, quoting the quota", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected())
		limitPods(ctx, "1")
		Eventually(ctx, func() error { _, err := tryPod(ctx); return err }).Should(MatchError(ContainSubstring("exceeded quota")))

		web.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		Expect(web.Handover(ctx)).To(And(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonStandInRefused), saying("exceeded quota")))
	})

	It("waits for a quota that other stand-ins are using", func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 3, "web", StartUp(time.Second), ShutDown(time.Second), Protected(Settle(0)))
		limitPods(ctx, "4")

		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		for _, workload := range workloads {
			Eventually(ctx, workload.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
		}
	})

	It("takes the quota from another workload's stand-in that no eviction has claimed", func(ctx SpecContext) {
		idle := cluster.Deploy(ctx, "idle", OnNode("b"), StartUp(0), Protected(EarlyStart(), Settle(0), Deadline(time.Minute)))
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		limitPods(ctx, "3")
		cluster.Cordon(ctx, "b")
		Eventually(ctx, idle.Handover).Should(HavePhase(v1alpha1.HandoverAvailable))

		drain := cluster.Drain(ctx, "a")
		web.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Expect(idle.Handover(ctx).Status.Phase.Ended()).To(BeFalse(), "it gave way before its own deadline")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
	})

	It("gives way to a rollout that needs its quota", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		limitPods(ctx, "2")
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)

		web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "web:2" })
		replacement := web.AwaitReplacement(ctx)
		Expect(standIn.Current(ctx)).To(HaveLeft())
		Consistently(drain).ShouldNot(HaveFinished())

		replacement.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
	})
})
