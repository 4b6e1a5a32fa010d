//go:build integration

package integration_test

import (
	"context"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Budget mode", func() {
	Describe("has no budget", func() {
		DescribeTable("while it protects nothing", func(ctx SpecContext, set func(context.Context, *Workload, bool)) {
			web := deployBehindBudget(ctx)
			set(ctx, web, true)
			Eventually(ctx, answerFor(web.Original(ctx))).Should(BeAllowed())
			Expect(ownBudgets(ctx)).To(BeEmpty())

			set(ctx, web, false)
			awaitBudget(ctx, web.Original(ctx))
		},
			Entry("in mode off", func(ctx context.Context, web *Workload, on bool) {
				web.Configure(ctx, Mode(map[bool]v1alpha1.HostageMode{true: v1alpha1.HostageOff, false: v1alpha1.HostageAlways}[on]))
			}),
			Entry("in a released namespace", func(ctx context.Context, _ *Workload, on bool) {
				cluster.Annotate(ctx, cluster.NamespaceObject(), v1alpha1.AnnotationRelease, strconv.FormatBool(on))
			}),
			Entry("for a workload that cannot be handed over", func(ctx context.Context, web *Workload, on bool) {
				web.Change(ctx, func(deployment *appsv1.Deployment) {
					if deployment.Spec.Strategy = (appsv1.DeploymentStrategy{}); on {
						deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
					}
				})
			}),
		)

		It("while its selector matches another workload's pod", func(ctx SpecContext) {
			web := deployBehindBudget(ctx)
			migration := cluster.RunPod(ctx, "migration", "b", func(pod *corev1.Pod) {
				pod.Labels = web.Labels()
			})
			Eventually(ctx, ownBudgets).Should(BeEmpty())
			// Not sooner: a stranger that turns Ready opens any budget, a moment before the webhook can know.
			expectAllRefused := keepAsking(ctx, web.Original(ctx))
			Expect(migration.Evict(ctx)).To(BeAllowed())

			awaitBudget(ctx, web.Original(ctx))
			expectAllRefused()
		})
	})

	Describe("lifts the budget for one pod, holds its sibling meanwhile, and puts the budget back", func() {
		DescribeTable("when", func(ctx SpecContext, setting Setting, cause func(context.Context, *Pod)) {
			web := deployBehindBudget(ctx, Replicas(2), OnNode("a", "b"), Covered(byBudget, setting))
			leaving, sibling := web.Originals(ctx)[0], web.Originals(ctx)[1]
			expectAllRefused := keepAsking(ctx, sibling)
			web.AllowDipTo(1)

			cause(ctx, leaving)
			Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())

			awaitBudget(ctx, sibling)
			expectAllRefused()
		},
			Entry("its hold has ended", Deadline(2*time.Second), func(context.Context, *Pod) {}),
			Entry("it is released", Settle(0), func(ctx context.Context, pod *Pod) {
				cluster.Annotate(ctx, pod.Pod, v1alpha1.AnnotationRelease, "true")
			}),
			Entry("its node is released", Settle(0), func(ctx context.Context, _ *Pod) {
				cluster.Annotate(ctx, cluster.Node("a"), v1alpha1.AnnotationRelease, "true")
			}),
			Entry("its node has a deadline, and the mode is voluntary-only", Mode(v1alpha1.HostageVoluntaryOnly), func(ctx context.Context, _ *Pod) {
				cluster.Taint(ctx, "a", corev1.Taint{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)})
			}),
			Entry("its node has no time left", MinSurgeTime(2*time.Hour), func(ctx context.Context, _ *Pod) {
				cluster.Taint(ctx, "a", corev1.Taint{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)})
			}),
		)
	})

	It("lifts a budget that an unready sibling keeps shut, once the stand-in is available", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, Replicas(2), OnNode("a", "b"))
		web.AllowDipTo(1)
		web.Originals(ctx)[1].BecomeUnready(ctx)

		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Consistently(ctx, ownBudgets, time.Second).Should(HaveLen(1))
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, standIn.Current).Should(BeAdopted())
		awaitBudget(ctx, standIn)
	})
})
