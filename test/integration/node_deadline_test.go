//go:build integration

package integration_test

import (
	"context"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("On a node with a deadline", func() {
	// untilEviction is what the specs leave of a node's time once the grace period is taken off.
	const untilEviction = 8 * time.Second

	grace := func(d time.Duration) Option {
		return Template(func(pod *corev1.PodTemplateSpec) { pod.Spec.TerminationGracePeriodSeconds = new(int64(d.Seconds())) })
	}
	endIn := func(ctx context.Context, d time.Duration) time.Time {
		end := time.Now().Add(d).Truncate(time.Second)
		cluster.Taint(ctx, "a", corev1.Taint{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(end.Unix(), 10)})
		return end
	}
	expectEvictionAt := func(ctx context.Context, web *Workload, at time.Time) {
		GinkgoHelper()
		Eventually(ctx, web.Original).Should(HaveLeft())
		Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", at))
		Expect(web.Handover(ctx)).To(HaveField("Status.Deadline.Time", BeTemporally("~", at, time.Second)))
	}

	It("a move starts with no drainer, and completes", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		endIn(ctx, 2*time.Minute)
		standIn := web.AwaitStandIn(ctx)
		Expect(web.Original(ctx)).To(BeServing())

		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
		Expect(web.Pods(ctx)).To(ConsistOf(And(BeAdopted(), BeOn("b", "c"))))
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("every replica moves at once, whatever surgeReplicas says", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Replicas(3), Protected(Surge(1)))
		endIn(ctx, 10*time.Minute)
		Eventually(ctx, web.StandIns).Should(HaveLen(3))
	})

	It("the original is evicted in time for its grace period, and a stand-in that is not Ready is kept", func(ctx SpecContext) {
		const period = 112 * time.Second
		web := cluster.Deploy(ctx, "web", OnNode("a"), grace(period), Protected())
		web.AllowDipTo(0)
		endIn(ctx, time.Hour)
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, standIn.Current).Should(HaveField("Status.Phase", corev1.PodRunning))

		end := endIn(ctx, period+untilEviction)
		expectEvictionAt(ctx, web, end.Add(-period))
		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), HaveField("UID", standIn.UID))))
	})

	It("a pod is evicted at once if less than minSurgeTimeSeconds remains", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(MinSurgeTime(time.Hour)))
		web.AllowDipTo(0)
		endIn(ctx, 30*time.Minute)
		Eventually(ctx, web.Original).Should(HaveLeft())
		Expect(web.Handovers(ctx)).To(BeEmpty())
	})

	It("voluntary-only holds no eviction, although it did before", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Mode(v1alpha1.HostageVoluntaryOnly)))
		Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())
		web.AllowDipTo(0)
		endIn(ctx, time.Hour)
		Eventually(ctx, func() Answer { return web.Original(ctx).Evict(ctx) }).Should(BeAllowed())
	})

	It("the original stays if the notice is withdrawn", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		endIn(ctx, time.Hour)
		standIn := web.AwaitStandIn(ctx)
		cluster.Untaint(ctx, "a", v1alpha1.TaintTerminating)
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		Expect(web.Original(ctx)).To(BeServing())
	})

	DescribeTable("aws-node-termination-handler's taint gives two minutes:", func(ctx SpecContext, key string) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		before := time.Now().Truncate(time.Second)
		cluster.Taint(ctx, "a", corev1.Taint{Key: "aws-node-termination-handler/" + key, Value: "event-1"})
		standIn := web.AwaitStandIn(ctx)
		endsAt := readNode("a")(ctx).Annotations[v1alpha1.AnnotationEndsAt]
		Expect(time.Parse(time.RFC3339, endsAt)).To(And(
			BeTemporally(">=", before.Add(2*time.Minute)), BeTemporally("<=", time.Now().Add(2*time.Minute))))

		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Original).Should(HaveLeft())
		cluster.Untaint(ctx, "a", "aws-node-termination-handler/"+key)
	},
		Entry(nil, "spot-itn"), Entry(nil, "scheduled-maintenance"), Entry(nil, "asg-lifecycle-termination"),
	)

	It("the termination timestamp of Karpenter's NodeClaim is one", Isolated(CRDs("test/integration/testdata/nodeclaim_crd.yaml")), func(ctx SpecContext) {
		const period = 5 * time.Minute
		web := cluster.Deploy(ctx, "web", OnNode("a"), grace(period), Protected())
		web.AllowDipTo(0)
		end := time.Now().Add(period + untilEviction).Truncate(time.Second)
		kind := schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodeClaim"}
		claim := &unstructured.Unstructured{}
		claim.SetGroupVersionKind(kind)
		claim.SetName("a")
		claim.SetAnnotations(map[string]string{"karpenter.sh/nodeclaim-termination-timestamp": end.UTC().Format(time.RFC3339)})
		cluster.Create(ctx, claim)
		node := cluster.Node("a")
		cluster.Update(ctx, node, func() { node.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(claim, kind)} })
		cluster.Taint(ctx, "a", corev1.Taint{Key: "karpenter.sh/disrupted"})
		cluster.AllowLeftover(v1alpha1.AnnotationEndsAt) // It lasts as long as the node does.

		web.AwaitStandIn(ctx)
		expectEvictionAt(ctx, web, end.Add(-period))
	})

	Context("which an AWS spot node is not,", func() {
		const period = 2*time.Minute - untilEviction
		BeforeEach(func(ctx SpecContext) { cluster.Label(ctx, cluster.Node("a"), "eks.amazonaws.com/capacityType", "SPOT") })

		It("a drain is held for two minutes less the grace period, and status says so", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", OnNode("a"), grace(period), Protected())
			Eventually(ctx, web.Understudy).Should(HaveField("Status.Conditions", ContainElement(Saying("spot"))))
			Expect(web.Handovers(ctx)).To(BeEmpty())
			web.AllowDipTo(0)
			drain := cluster.Drain(ctx, "a")
			Eventually(drain).Should(HaveFinished())
			Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", drain.Started.Add(untilEviction).Truncate(time.Second)))
		})

		It("a drain gets the whole hold if a sentinel watches the node", func(ctx SpecContext) {
			cluster.Annotate(ctx, cluster.Node("a"), v1alpha1.AnnotationSentinel, "aws")
			web := cluster.Deploy(ctx, "web", OnNode("a"), grace(period), Protected())
			drain := cluster.Drain(ctx, "a")
			Eventually(ctx, web.Handover).Should(HaveField("Status.Deadline.Time", BeTemporally(">", drain.Started.Add(9*time.Minute))))
		})
	})
})
