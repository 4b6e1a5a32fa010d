//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A stand-in that cannot become available", func() {
	const deadline = 6 * time.Second

	// awaitRelease checks that the original was held until the deadline, and that users are told why it was let go.
	awaitRelease := func(ctx SpecContext, web *Workload, asked time.Time) {
		GinkgoHelper()
		Eventually(ctx, web.Original).Should(HaveLeft())
		Expect(web.Record().Originals[0].Terminating).To(BeTemporally(">=", asked.Add(deadline).Truncate(time.Second)))
		Eventually(ctx, cluster.Events).Should(ContainElement(And(
			HaveField("Type", corev1.EventTypeWarning), HaveField("Reason", "HoldRelaxed"),
		)))
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded))
	}

	It("takes over after the deadline when it only waits for the original's Lease", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Deadline(deadline)))
		web.AllowDipTo(0)
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)

		awaitRelease(ctx, web, drain.Started)
		Eventually(drain).Should(HaveFinished())

		By("leaving the ReplicaSet one pod, which gets the Lease")
		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeOn("b", "c"))))
		survivor := web.Pods(ctx)[0]
		Expect(survivor.UID).To(Equal(standIn.UID), "the stand-in had a head start on any replacement")
		survivor.BecomeReady(ctx)
		Consistently(ctx, web.Pods).Should(ConsistOf(BeServing()))
	})

	It("does not stand in the way of a pod that fits only the drained node", func(ctx SpecContext) {
		cluster.Label(ctx, cluster.Node("a"), "gpu", "true")
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(0), Protected(Deadline(deadline)),
			Template(func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeSelector["gpu"] = "true" }))
		web.AllowDipTo(0)
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)

		awaitRelease(ctx, web, drain.Started)
		Eventually(drain).Should(HaveFinished())

		By("having the ReplicaSet's own pod wait for the node, with no ban on it")
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		replacement := web.AwaitReplacement(ctx)
		Expect(replacement.Spec.Affinity).To(BeNil())

		cluster.Uncordon(ctx, "a")
		Eventually(ctx, replacement.Current).Should(And(BeServing(), BeOn("a")))
		Expect(web.Pods(ctx)).To(HaveLen(1))
	})
})
