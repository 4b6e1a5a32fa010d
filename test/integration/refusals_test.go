//go:build integration

package integration_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

func saying(text string) OmegaMatcher { return HaveField("Status.Message", ContainSubstring(text)) }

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
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(0)))
		limitPods(ctx, "3")
		cluster.Cordon(ctx, "b")
		Eventually(ctx, idle.Handover).Should(HavePhase(v1alpha1.HandoverAvailable))

		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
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

var _ = DescribeTable("An eviction that cannot be recorded is allowed with a warning, since its hold would have no end",
	func(ctx SpecContext, code int32, delay, heldFor time.Duration) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(cmp.Or(heldFor, time.Hour))))
		otherWebhook(ctx, "handovers", func(context.Context, admission.Request) admission.Response {
			time.Sleep(delay)
			return admission.Errored(code, errors.New("no custom resources here"))
		})
		trial := &v1alpha1.Handover{ObjectMeta: cluster.Meta("trial"), Spec: v1alpha1.HandoverSpec{PodName: "none"}}
		Eventually(func() error { return cluster.Client.Create(ctx, trial.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("no custom")))

		web.AllowDipTo(0)
		cluster.Cordon(ctx, "a")
		start := time.Now()
		Eventually(ctx, web.Original(ctx).Evict).Should(And(BeAllowed(), HaveField("Warnings", ConsistOf(ContainSubstring("no custom resources here")))))
		Expect(time.Since(start)).To(BeNumerically(">=", heldFor))
	},
	Entry("at once after a refusal", int32(http.StatusForbidden), time.Duration(0), time.Duration(0)),
	Entry("at the next try after a slow one", int32(http.StatusForbidden), time.Second, time.Duration(0)),
	Entry("at the deadline if the write keeps failing", int32(http.StatusInternalServerError), time.Duration(0), 3*time.Second),
)

var _ = Describe("A stand-in with nowhere to go", func() {
	apart := Deployment(func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: d.Spec.Selector}},
		}}
	})

	It("quotes the scheduler, and a node added in time completes the move", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), StartUp(0), apart, Protected(Settle(0)))
		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(And(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonUnschedulable), saying("anti-affinity")))

		cluster.AddNode(ctx, "d")
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(ConsistOf(BeOn("b"), BeOn("c"), BeOn("d")))
	})

	It("is deleted at the deadline, and the original stays until a drainer takes it", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), apart, Protected())
		web.StartMove(ctx)
		web.AwaitStandIn(ctx)
		web.Configure(ctx, Deadline(4*time.Second))

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded))
		Eventually(ctx, web.StandIns).Should(BeEmpty())
		Consistently(ctx, web.Original, 5*time.Second).Should(BeServing())

		web.AllowDipTo(2)
		Expect(web.Original(ctx).Evict(ctx)).To(BeAllowed(), "the deadline does not restart while the drain goes on")
	})

	It("leaves the pod protected again, one deadline after a drain that was given up", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), apart, Protected(Deadline(2*time.Second)))
		web.StartMove(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed))

		cluster.Uncordon(ctx, "a")
		Eventually(ctx, web.Handovers).Should(BeEmpty())
		web.AwaitProtected(ctx)
	})

	It("holds no longer than --max-hold, whatever the tenant asks for", Isolated(OperatorFlags("--max-hold=3s")), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(24*time.Hour)))
		web.AllowDipTo(0)
		drain := cluster.Drain(ctx, "a")

		Eventually(drain).Should(HaveFinished())
		Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", drain.Started.Add(3*time.Second)))
	})
})
