//go:build integration

package integration_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Rebalancing with", func() {
	Describe("PodLifeTime", func() {
		It("moves a pod only once it is too old", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", movedAtOnce()...)

			rebalancing{strategy: "PodLifeTime", args: `{maxPodLifeTimeSeconds: 3600}`}.pass(ctx)
			Expect(web.Handovers(ctx)).To(BeEmpty())

			awaitAge(ctx, web.Original(ctx), 2*time.Second)
			log := rebalancing{strategy: "PodLifeTime", args: `{maxPodLifeTimeSeconds: 1}`}.pass(ctx)

			Expect(log).To(And(ContainSubstring("totalEvicted=1 "), Not(ContainSubstring("Error evicting"))))
			Eventually(ctx, web.Handovers).Should(haveCompleted(1))
			Eventually(ctx, web.Pods).Should(ConsistOf(And(BeServing(), BeOn("b", "c"))))
		})

		It("replaces replicas that are all too old one at a time, oldest first", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
			byAge := web.Originals(ctx)
			for replicas := int32(2); replicas <= 3; replicas++ {
				awaitAge(ctx, byAge[len(byAge)-1], time.Second)
				web.Scale(ctx, replicas)
				pod := web.AwaitReplacement(ctx, byAge...)
				pod.BecomeReady(ctx)
				byAge = append(byAge, pod)
			}
			web.AwaitProtected(ctx)
			awaitAge(ctx, byAge[2], 2*time.Second)
			web.AllowDipTo(3)

			rebalancing{strategy: "PodLifeTime", args: `{maxPodLifeTimeSeconds: 1}`}.pass(ctx)

			for i, original := range byAge {
				standIn := web.AwaitStandIn(ctx)
				Consistently(ctx, web.StandIns).WithTimeout(300 * time.Millisecond).Should(HaveLen(1))
				standIn.BecomeReady(ctx)
				Eventually(ctx, original.Current).Should(HaveLeft())
				Eventually(ctx, standIn.Current).Should(BeAdopted())
				for _, younger := range byAge[i+1:] {
					Expect(younger.Current(ctx)).To(BeServing())
				}
			}
		})
	})

	Describe("RemoveDuplicates", func() {
		duplicates := rebalancing{strategy: "RemoveDuplicates"}

		It("spreads a workload, takes no stand-in for a duplicate, and leaves a balanced workload alone", func(ctx SpecContext) {
			cluster.Taint(ctx, "c", corev1.Taint{Key: "story.test/later", Effect: corev1.TaintEffectPreferNoSchedule})
			web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "a", "b"), Protected(Settle(0)))
			balanced := cluster.Deploy(ctx, "balanced", movedAtOnce(Replicas(4), OnNode("a", "b", "c"))...)

			loop := duplicates.loop(ctx)

			standIn := web.AwaitStandIn(ctx)
			Eventually(ctx, standIn.Current).Should(BeOn("b"))
			loop.awaitPasses(ctx, 3)
			Expect(web.Handovers(ctx)).To(HaveLen(1))
			Expect(web.StandIns(ctx)).To(ConsistOf(HaveField("UID", standIn.UID)))

			By("the one duplicate that is left moving on")
			cluster.Untaint(ctx, "c", "story.test/later")
			standIn.BecomeReady(ctx)
			Eventually(ctx, standIn.Current).Should(BeAdopted())
			web.AwaitStandIn(ctx).BecomeReady(ctx)
			Eventually(ctx, web.Pods).Should(ConsistOf(BeOn("a"), BeOn("b"), BeOn("c")))
			loop.awaitPasses(ctx, 3)
			Expect(web.PodsCreated()).To(Equal(2))
			Expect(balanced.Handovers(ctx)).To(BeEmpty())
		})

		It("moves the sibling of a pinned duplicate, at the first pass", func(ctx SpecContext) {
			workloads := cluster.DeployMany(ctx, 5, "web", Replicas(2), OnNode("a"), Protected(func(u *v1alpha1.Understudy) {
				u.Spec.Pin = &v1alpha1.Pin{Selector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"busy": "true"}}, MaxSeconds: 3600}
			}))
			for i, web := range workloads {
				busy := web.Originals(ctx)[i%2]
				cluster.Label(ctx, busy.Pod, "busy", "true")
				Eventually(ctx, busy.Current).Should(HaveField("Annotations", HaveKey(v1alpha1.AnnotationPinnedAt)))
			}

			duplicates.pass(ctx)

			Eventually(ctx, cluster.Handovers).Should(HaveLen(len(workloads)))
		})

		It("takes no pods with differing images for duplicates, nor those of an excluded kind of owner", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web", movedAtOnce(Replicas(2))...)
			mixed := cluster.Deploy(ctx, "mixed", movedAtOnce(Replicas(2))...)
			odd := mixed.Original(ctx).Pod
			cluster.Update(ctx, odd, func() { odd.Spec.Containers[0].Image += "-debug" })

			rebalancing{strategy: "RemoveDuplicates", args: `{excludeOwnerKinds: [ReplicaSet]}`}.pass(ctx)
			Expect(cluster.Handovers(ctx)).To(BeEmpty())

			duplicates.pass(ctx)
			Eventually(ctx, web.Handovers).Should(haveCompleted(1))
			Expect(mixed.Handovers(ctx)).To(BeEmpty())
		})

		It("in the sample policy, moves a pod back to the node that it was drained from", func(ctx SpecContext) {
			cluster.Delete(ctx, cluster.Node("c"))
			web := cluster.Deploy(ctx, "web", movedAtOnce(Replicas(2))...)
			cluster.Cordon(ctx, "a")
			for _, pod := range web.Originals(ctx) {
				pod.Evict(ctx) // Once only: a retry could take the pod first, and the ReplicaSet's own replacement would do.
			}
			Eventually(ctx, web.Handovers).Should(haveCompleted(2))
			cluster.Uncordon(ctx, "a")

			samplePolicy().loop(ctx)

			Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeOn("a")), And(BeAdopted(), BeOn("b"))))
		})
	})

	Describe("LowNodeUtilization", func() {
		utilization := func(args string) rebalancing { return rebalancing{strategy: "LowNodeUtilization", args: args} }
		BeforeEach(func(ctx SpecContext) { sizeNodes(ctx, corev1.ResourceCPU, "10") })

		It("moves what brings a node down to its target and no more, with the memory and pod thresholds omitted", func(ctx SpecContext) {
			workloads := cluster.DeployMany(ctx, 4, "web", requesting(corev1.ResourceCPU, "2"), ShutDown(time.Minute), Protected(Settle(0)))

			loop := utilization(`{thresholds: {cpu: 20}, targetThresholds: {cpu: 50}}`).loop(ctx)

			Eventually(ctx, cluster.Handovers).Should(HaveLen(2))
			loop.awaitPasses(ctx, 3)
			Expect(cluster.Handovers(ctx)).To(HaveLen(2), "while the stand-ins start")
			for _, web := range workloads {
				if len(web.Handovers(ctx)) > 0 {
					web.AwaitStandIn(ctx).BecomeReady(ctx)
				}
			}
			Eventually(ctx, cluster.Handovers).Should(haveCompleted(2))
			loop.awaitPasses(ctx, 3)
			Expect(cluster.Handovers(ctx)).To(HaveLen(2), "while the originals terminate")
		})

		It("goes by deviation from the mean, and logs the values that it assessed", func(ctx SpecContext) {
			cluster.DeployMany(ctx, 3, "web", movedAtOnce(requesting(corev1.ResourceCPU, "2"))...)

			log := utilization(`{useDeviationThresholds: true, thresholds: {cpu: 5}, targetThresholds: {cpu: 5}}`).pass(ctx)

			Expect(log).To(MatchRegexp(`category="overutilized" node="%s".* usagePercentage=\{"cpu":60\}`, cluster.NodeName("a")))
			Expect(log).To(MatchRegexp(`"Assessed average usage".* cpu="20.00%"`))
			Eventually(ctx, cluster.Handovers).Should(haveCompleted(2))
		})

		It("keeps to its limit for a node, on later passes too", func(ctx SpecContext) {
			cluster.DeployMany(ctx, 4, "web", requesting(corev1.ResourceCPU, "2"), Protected())

			utilization(`{thresholds: {cpu: 20}, targetThresholds: {cpu: 30}, evictionLimits: {node: 1}}`).loop(ctx).awaitPasses(ctx, 3)

			Expect(cluster.Handovers(ctx)).To(HaveLen(1))
		})

		preferring := func(nodes ...string) Option {
			return Template(func(template *corev1.PodTemplateSpec) {
				preferred := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
				for _, node := range nodes {
					preferred.Values = append(preferred.Values, cluster.NodeName(node))
				}
				template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
					PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
						{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{preferred}}},
					},
				}}
			})
		}

		DescribeTable("plays no ping-pong over ten passes with a pod that prefers its overloaded node",
			func(ctx SpecContext, loaded, preferred []string, endsOn string, moves int) {
				cluster.Deploy(ctx, "ballast", Replicas(int32(len(loaded))), OnNode(loaded...), requesting(corev1.ResourceCPU, "2500m"))
				web := cluster.Deploy(ctx, "web", movedAtOnce(requesting(corev1.ResourceCPU, "3"), preferring(preferred...))...)

				loop := utilization(`{thresholds: {cpu: 25}, targetThresholds: {cpu: 50}}`).loop(ctx)

				Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeOn(endsOn))))
				loop.awaitPasses(ctx, 10)
				Expect(web.Handovers(ctx)).To(HaveLen(moves))
			},
			Entry("and fits better elsewhere", []string{"a", "b"}, []string{"a"}, "c", 1),
			Entry("and would overload any other as much", []string{"a", "b", "c"}, []string{"a"}, "a", 0),
			Entry("and another that it overloads too", []string{"a", "b"}, []string{"a", "b"}, "b", 1),
		)
	})

	It("HighNodeUtilization moves only the pods that request the thresholded resource", func(ctx SpecContext) {
		const gpu = "example.com/gpu"
		sizeNodes(ctx, gpu, "8")
		training := cluster.Deploy(ctx, "training", movedAtOnce(OnNode("b"), requesting(gpu, "4"))...)
		inference := cluster.Deploy(ctx, "inference", movedAtOnce(requesting(gpu, "1"))...)
		web := cluster.Deploy(ctx, "web", movedAtOnce()...)
		cluster.Cordon(ctx, "c") // The strategy counts on a scheduler that packs.

		rebalancing{strategy: "HighNodeUtilization", args: `{thresholds: {example.com/gpu: 25}, evictionModes: [OnlyThresholdingResources]}`}.pass(ctx)

		Eventually(ctx, inference.Pods).Should(ConsistOf(And(BeAdopted(), BeOn("b"))))
		Expect(slices.Concat(web.Handovers(ctx), training.Handovers(ctx))).To(BeEmpty())
	})

	It("RemovePodsByNameAndAge moves the pods that match in name, age and namespace", func(ctx SpecContext) {
		cache := cluster.Deploy(ctx, "cache", movedAtOnce()...)
		cluster.Deploy(ctx, "web", movedAtOnce()...)
		pass := func(maxAge, scope string) {
			args := fmt.Sprintf(`{regex: ^cache-, maxAge: %s, namespaces: {%s: [%s]}}`, maxAge, scope, cluster.Namespace)
			rebalancing{strategy: "RemovePodsByNameAndAge", args: args}.pass(ctx)
		}

		pass("1h", "include")
		pass("1ms", "exclude")
		Expect(cluster.Handovers(ctx)).To(BeEmpty())

		pass("1ms", "include")
		Eventually(ctx, cluster.Handovers).Should(haveCompleted(1))
		Expect(cache.Handover(ctx).Spec.Request).To(And(
			HaveField("Trigger", v1alpha1.TriggerDescheduler), HaveField("Reason", ContainSubstring("tidy/RemovePodsByNameAndAge"))))
	})
})

func awaitAge(ctx SpecContext, pod *Pod, age time.Duration) {
	GinkgoHelper()
	Eventually(ctx, func() time.Duration { return time.Since(pod.CreationTimestamp.Time) }).Should(BeNumerically(">", age))
}
