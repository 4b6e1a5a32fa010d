//go:build e2e

package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/e2e/rig"
	"understudy.sh/understudy/test/e2e/traffic"
)

var _ = Describe("Draining the node of a one-replica Deployment under 50 requests a second", func() {
	// Without this, the other specs' zero could mean that the load sees nothing.
	It("loses requests when it is unprotected", func(ctx SpecContext) {
		Expect(drainUnderLoad(ctx, lab.Deploy(ctx, lab.Nodes[0])).Lost).NotTo(BeZero())
	})

	It("loses none when it is protected, with one new pod and no write to the Deployment", func(ctx SpecContext) {
		node := lab.Nodes[0]
		web := lab.Deploy(ctx, node).Protect(ctx)
		record := web.Record(ctx)

		tally := drainUnderLoad(ctx, web)

		standIn, history := web.AwaitOnlyPod(ctx), record()
		available := history.Pods[standIn.Name].Ready.Add(v1alpha1.DefaultSettleSeconds * time.Second)
		AddReportEntry("From the stand-in available to the original terminating", history.Pods[web.Original.Name].Terminating.Sub(available))
		Expect(tally.Lost).To(BeZero(), tally.String())
		Expect(standIn.Spec.NodeName).NotTo(Equal(node))
		Expect(history.Pods).To(HaveLen(2), "only the original and its stand-in should have existed")
		Expect(history.SpecWrites).To(BeZero())
		Expect(history.FewestAvailable).To(BeEquivalentTo(1))
	})

	// The pods are not counted: a retry that comes between two leaders takes the original, and the ReplicaSet makes a third.
	It("loses none when the operator's leader is on that node too", func(ctx SpecContext) {
		leader := lab.Leader(ctx)
		node := leader.Spec.NodeName
		web := lab.Deploy(ctx, node).Protect(ctx)

		tally := drainUnderLoad(ctx, web)

		Expect(tally.Lost).To(BeZero(), tally.String())
		Expect(lab.Leader(ctx).Spec.NodeName).NotTo(Equal(node))
	})
})

// drainUnderLoad drains the original's node under 50 requests a second, which go on until one pod is left.
func drainUnderLoad(ctx context.Context, web *rig.Web) traffic.Tally {
	GinkgoHelper()
	node := web.Original.Spec.NodeName
	load := web.StartLoad(ctx, lab.NodeOtherThan(node), 50)
	AddReportEntry("Drain", lab.Drain(ctx, node))
	web.AwaitOnlyPod(ctx)
	tally := load.Stop(ctx)
	AddReportEntry("Traffic", tally)
	return tally
}
