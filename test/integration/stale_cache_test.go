//go:build integration

package integration_test

import (
	"context"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/standin"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
	"understudy.sh/understudy/test/v03"
)

var _ = Describe("With a cache that is behind", Isolated(Proxied()), func() {
	DescribeTable("a pod that the cache has yet to hear of is held, recorded once, and moved", func(ctx SpecContext, change func(context.Context, *Workload)) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		var creates atomic.Int32
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if write.Verb == "create" && write.Resource == "handovers" {
				creates.Add(1)
			}
			forward()
			return nil
		})
		thaw := cluster.Operator().FreezeCaches()
		DeferCleanup(thaw)
		change(ctx, web)
		newcomer := web.AwaitReplacement(ctx)
		newcomer.BecomeReady(ctx)

		for range 3 {
			Expect(newcomer.Evict(ctx)).To(BeHeld())
		}

		thaw()
		web.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(ctx, newcomer.Current).Should(HaveLeft())
		Expect(creates.Load()).To(BeEquivalentTo(1))
	},
		Entry("after scaling", func(ctx context.Context, web *Workload) { web.Scale(ctx, 2) }),
		Entry("after a rollout", func(ctx context.Context, web *Workload) {
			web.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "web:2" })
		}),
	)

	It("a pod that the cache knows only as unscheduled is moved off its cordoned node", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		cluster.Cordon(ctx, "a", "b", "c")
		cluster.AwaitScheduler(ctx)
		web.Scale(ctx, 2)
		newcomer := web.AwaitReplacement(ctx)
		Consistently(ctx, newcomer.Current).Should(HaveField("Spec.NodeName", BeEmpty()))
		thaw := cluster.Operator().FreezeCaches("pods")
		DeferCleanup(thaw)
		cluster.Uncordon(ctx, "b")
		newcomer.BecomeReady(ctx)
		cluster.Cordon(ctx, "b")
		cluster.Uncordon(ctx, "c")

		Expect(newcomer.Evict(ctx)).To(BeHeld())

		standIn := web.AwaitStandIn(ctx)
		thaw()
		standIn.BecomeReady(ctx)
		Eventually(ctx, newcomer.Current).Should(HaveLeft())
	})

	It("a cordon gets its early start although the cache has yet to hear that the last one was called off", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(EarlyStart(), Settle(0)))
		cluster.Cordon(ctx, "a")
		first := web.AwaitStandIn(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable))
		Consistently(ctx, web.StandIns).Should(HaveLen(1))
		thaw := cluster.Operator().FreezeCaches("handovers")
		DeferCleanup(thaw)
		cluster.Uncordon(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDrainEnded))
		cluster.Cordon(ctx, "a")
		Consistently(ctx, web.Original).Should(BeServing())

		thaw()
		web.AwaitStandIn(ctx, first)
	})

	It("a Deployment that the cache has yet to hear of is protected according to its strategy", func(ctx SpecContext) {
		cluster.Deploy(ctx, "first", Protected(func(u *v1alpha1.Understudy) { u.Spec.TargetRef, u.Spec.Selector = nil, &v1alpha1.LabelSelector{} }))
		DeferCleanup(cluster.Operator().FreezeCaches())
		web := cluster.Deploy(ctx, "web")
		db := cluster.Deploy(ctx, "db", Deployment(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }))

		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeld())
		Expect(db.Original(ctx).Evict(ctx, DryRun)).To(And(BeAllowed(), HaveField("Warnings", ContainElement(ContainSubstring("Recreate")))))
	})

	DescribeTable("a restored budget stays if the cache hears of it", func(ctx SpecContext, late string) {
		thaw := cluster.Operator().FreezeCaches(late)
		DeferCleanup(thaw)
		web := cluster.Deploy(ctx, "web")
		understudy := v03.Understudy(web.Object)
		byBudget(understudy)
		budget, err := v03.Protect(ctx, cluster.Client, understudy)
		Expect(err).NotTo(HaveOccurred())
		Consistently(ctx, ownBudgets).Should(HaveLen(1))

		thaw()
		Eventually(ctx, ownBudgets).Should(ConsistOf(And(HaveField("UID", budget.UID), HaveField("Spec.MinAvailable", BeNil()))))
	},
		Entry("before its Understudy", "understudies"),
		Entry("before its workload", "replicasets"),
	)

	It("no budget is added beside a user's that the cache has yet to hear of", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		thaw := cluster.Operator().FreezeCaches("poddisruptionbudgets")
		DeferCleanup(thaw)
		users := web.AddBudget(ctx, MaxUnavailable("1"))
		web.Cover(ctx, byBudget)
		web.AwaitProtected(ctx)
		Consistently(ctx, ownBudgets).Should(BeEmpty())

		cluster.Delete(ctx, users)
		thaw()
		awaitBudget(ctx, web.Original(ctx))
	})

	// The admission policies would refuse that deletion too, so they are left out.
	It("a stand-in is not deleted if it has been adopted meanwhile", Isolated(Proxied(), Kustomization("config/base")), func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(EarlyStart(), Settle(0)))
		cluster.Cordon(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable))
		deleting, adopted := make(chan struct{}, 1), make(chan struct{})
		proceed := sync.OnceFunc(func() { close(adopted) })
		DeferCleanup(proceed)
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if write.Verb == "delete" && write.Resource == "pods" && len(deleting) == 0 {
				deleting <- struct{}{}
				<-adopted
			}
			forward()
			return nil
		})
		cluster.Uncordon(ctx, "a")
		Eventually(deleting).Should(HaveLen(1))

		By("letting an earlier adoption land just before the deletion")
		original, pod := web.Original(ctx), standIn.Current(ctx).Pod
		doomed := original.DeepCopy()
		doomed.Annotations[corev1.PodDeletionCost] = "-1"
		Expect(cluster.Client.Patch(ctx, doomed, client.MergeFrom(original.Pod))).To(Succeed())
		Expect(cluster.Client.Patch(ctx, standin.Adopted(pod, &web.ReplicaSets(ctx)[0]), client.StrategicMergeFrom(pod))).To(Succeed())
		Eventually(ctx, original.Current).Should(HaveLeft())
		proceed()

		Consistently(ctx, standIn.Current).Should(And(BeServing(), BeAdopted()))
	})
})
