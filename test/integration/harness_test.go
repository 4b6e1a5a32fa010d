//go:build integration

package integration_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

// The other specs are only as good as what they stand on.
var _ = Describe("The watcher", func() {
	It("fails a spec in which an unprotected pod is drained", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"))
		Expect(cluster.Violations(ctx)).To(Succeed())

		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())

		Eventually(web.FewestAvailableReplicas).Should(BeZero())
		Eventually(func() time.Duration { return web.Record().Downtime(time.Now()) }).Should(BeNumerically(">", 0))
		web.AwaitReplacement(ctx).BecomeReady(ctx)
		Expect(web.PodsCreated()).To(Equal(1))
		cluster.ExpectViolations(MatchError(ContainSubstring("web fell to 0 ready endpoints, below 1")))
	})

	It("notices the briefest flap, and excuses only the dip that was allowed", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a", "b"), Replicas(2))
		pods := web.Originals(ctx)
		Expect(pods).To(HaveExactElements(BeOn("a"), BeOn("b")))
		web.AllowDipTo(1)
		pods[0].BecomeUnready(ctx)
		Expect(cluster.Violations(ctx)).To(Succeed())

		pods[1].BecomeUnready(ctx)
		pods[1].BecomeReady(ctx)

		web.AllowDipTo(0)
		Expect(web.FewestReadyEndpoints()).To(BeZero())
		cluster.ExpectViolations(MatchError(ContainSubstring("web fell to 0 ready endpoints, below 1")))
	})

	DescribeTable("fails a spec in which the operator writes a workload, even if the user then undoes it",
		func(ctx SpecContext, scaleUp func(context.Context, client.Client, client.Object) error) {
			web := cluster.Deploy(ctx, "web")
			web.Scale(ctx, 2)
			Expect(cluster.Violations(ctx)).To(Succeed())

			Expect(scaleUp(ctx, client.WithFieldOwner(cluster.Client, "manager"), web.Object)).To(Succeed())
			web.Scale(ctx, 2)

			Expect(web.Record().SpecWrites).To(Equal(3))
			cluster.ExpectViolations(MatchError(ContainSubstring("web was written by manager")))
		},
		Entry("directly", func(ctx context.Context, operator client.Client, web client.Object) error {
			return operator.Patch(ctx, web, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":3}}`)))
		}),
		Entry("through its scale", func(ctx context.Context, operator client.Client, web client.Object) error {
			scale := &autoscalingv1.Scale{ObjectMeta: cluster.Meta("web"), Spec: autoscalingv1.ScaleSpec{Replicas: 3}}
			return operator.SubResource("scale").Update(ctx, web, client.WithSubResourceBody(scale))
		}),
	)

	It("finds every kind of leftover", Isolated(OperatorStopped()), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		Expect(cluster.Leftovers(ctx)).To(BeEmpty())

		stray := cluster.RunPod(ctx, "stray", "b", func(pod *corev1.Pod) { pod.Labels[v1alpha1.LabelHandover] = "gone" })
		original, node, budget := web.Original(ctx), cluster.Node("a"), web.AddBudget(ctx, MaxUnavailable("0"))
		cluster.Update(ctx, original.Pod, func() {
			original.Annotations[corev1.PodDeletionCost], original.Annotations["karpenter.sh/do-not-disrupt"] = "-2147483648", "true"
		})
		cluster.Update(ctx, budget, func() { budget.Labels = map[string]string{v1alpha1.LabelOwned: "true"} })
		cluster.Update(ctx, node, func() {
			node.Spec.Taints = []corev1.Taint{{Key: v1alpha1.TaintTerminating, Effect: corev1.TaintEffectNoSchedule}}
		})

		Expect(cluster.Leftovers(ctx)).To(ConsistOf(
			"pod stray is the stand-in of no move",
			"pod stray has "+v1alpha1.LabelHandover,
			"pod "+original.Name+" is marked as the original of no move",
			"pod "+original.Name+" has karpenter.sh/do-not-disrupt",
			"budget web has "+v1alpha1.LabelOwned,
			"node "+node.Name+" has "+v1alpha1.TaintTerminating,
		))

		web.AllowDipTo(0)
		for _, object := range []client.Object{stray.Pod, original.Pod, budget, node} {
			cluster.Delete(ctx, object)
		}
	})
})

var _ = Describe("A simulated pod", func() {
	It("keeps to its start-up time, however often it is written to", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(2*time.Second))
		asked := time.Now()
		web.Scale(ctx, 2)
		pod := web.AwaitReplacement(ctx)

		Eventually(ctx, func() *Pod {
			cluster.Annotate(ctx, pod.Pod, "written", time.Now().String())
			return pod
		}).WithPolling(500 * time.Millisecond).Should(BeServing())

		Expect(web.Record().Created[0].Ready).To(BeTemporally(">=", asked.Add(2*time.Second)))
	})

	It("is Ready only while its gates are open", func(ctx SpecContext) {
		const gate = "example.com/registered"
		web := cluster.Deploy(ctx, "web", Template(func(pod *corev1.PodTemplateSpec) {
			pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: gate}}
		}))
		web.AllowDipTo(0)

		web.Original(ctx).SetGate(ctx, gate, false)
		Eventually(ctx, web.Original).ShouldNot(BeServing())
		web.Original(ctx).SetGate(ctx, gate, true)
		Eventually(ctx, web.Original).Should(BeServing())
	})

	It("lingers when deleted, but not past its grace period", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", ShutDown(time.Hour))
		web.AllowDipTo(0)
		deleted := time.Now()

		cluster.Delete(ctx, web.Original(ctx).Pod, client.GracePeriodSeconds(2))

		Eventually(ctx, web.Original).Should(HaveField("Gone", true))
		Expect(web.Record().Originals[0].Gone).To(BeTemporally(">=", deleted.Add(2*time.Second)))
	})
})

var _ = Describe("The operator's harness", Isolated(Proxied()), func() {
	It("fails writes, kills the operator after one, and cuts the webhook off", func(ctx SpecContext) {
		operator := cluster.Operator()
		web := cluster.Deploy(ctx, "web", Protected())
		original := web.Original(ctx)

		operator.RouteTo()
		Eventually(ctx, original.Evict).WithArguments(DryRun).Should(BeAllowed())
		operator.RouteToAll()
		Expect(original.Evict(ctx, DryRun)).To(BeHeld())

		refused := make(chan apiproxy.Write, 1000)
		operator.Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if write.Resource != "pods" || write.Housekeeping() {
				forward()
				return nil
			}
			refused <- write
			return errors.New("injected")
		})
		Expect(original.Evict(ctx)).To(BeHeld())
		Eventually(refused).Should(Receive(Equal(apiproxy.Write{Verb: "create", Resource: "pods", Namespace: cluster.Namespace})))
		Expect(web.PodsCreated()).To(BeZero())

		Eventually(operator.KillAfter(1)).Should(BeClosed())
		Expect(operator.Replicas()).To(BeEmpty())
		operator.Options.Flags = []string{"--leader-elect=false"} // The dead replica still has the Lease.
		Expect(operator.Start(ctx)).To(Succeed())
		web.AwaitStandIn(ctx)
	})
})
