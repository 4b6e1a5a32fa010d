//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A stand-in that cannot become available", func() {
	const deadline = 6 * time.Second

	// outlastHold checks that the original is held until the deadline and that users are told why it is let go. Then it drains the node.
	outlastHold := func(ctx SpecContext, web *Workload) (standIn *Pod) {
		GinkgoHelper()
		asked := time.Now()
		web.StartMove(ctx)
		standIn = web.AwaitStandIn(ctx)
		web.Configure(ctx, Deadline(deadline))

		Eventually(ctx, answerFor(web.Original(ctx))).Should(BeAllowed())
		Expect(time.Now()).To(BeTemporally(">=", asked.Add(deadline)))
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded))
		Eventually(ctx, cluster.Events).Should(HaveEvent("HoldRelaxed", HaveField("Type", corev1.EventTypeWarning)))

		web.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		return standIn
	}

	It("takes over after the deadline when it only waits for the original's Lease", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected())
		standIn := outlastHold(ctx, web)

		By("leaving the ReplicaSet one pod, which gets the Lease")
		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeOn("b", "c"))))
		survivor := web.Pods(ctx)[0]
		Expect(survivor.UID).To(Equal(standIn.UID), "the stand-in had a head start on any replacement")
		survivor.BecomeReady(ctx)
		Consistently(ctx, web.Pods).Should(ConsistOf(BeServing()))
	})

	It("is reported although the drainer took the original before a leader could end the hold", Isolated(Proxied()), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), ShutDown(time.Hour), Protected())
		web.StartMove(ctx)
		standIn := web.AwaitStandIn(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting))
		Eventually(ctx, standIn.Current).Should(HaveField("Spec.NodeName", Not(BeEmpty())))

		By("losing the leader's writes until the original has left")
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if !write.Housekeeping() {
				return apierrors.NewServiceUnavailable("the write was lost")
			}
			forward()
			return nil
		})
		web.AllowDipTo(0)
		web.Configure(ctx, Deadline(time.Second))
		original := web.Original(ctx)
		Eventually(func() Answer { return original.Evict(ctx) }).Should(BeAllowed())
		cluster.Operator().Intercept(nil)

		Eventually(ctx, cluster.Events).Should(HaveEvent("HoldRelaxed"))
		Expect(cluster.Metric("understudy_hold_relaxed_total", "reason=DeadlineExceeded")(ctx)).To(BeEquivalentTo(1))
		Eventually(ctx, standIn.Current).Should(BeAdopted())
	})

	It("does not stand in the way of a pod that fits only the drained node", func(ctx SpecContext) {
		cluster.Label(ctx, cluster.Node("a"), "gpu", "true")
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(0), Protected(),
			Template(func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeSelector["gpu"] = "true" }))
		standIn := outlastHold(ctx, web)

		By("having the ReplicaSet's own pod wait for the node, with no ban on it")
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		replacement := web.AwaitReplacement(ctx)
		Expect(replacement.Spec.Affinity).To(BeNil())

		cluster.Uncordon(ctx, "a")
		Eventually(ctx, replacement.Current).Should(And(BeServing(), BeOn("a")))
		Expect(web.Pods(ctx)).To(HaveLen(1))
	})
})
