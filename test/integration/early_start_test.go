//go:build integration

package integration_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("An early start", func() {
	It("begins at each drain taint, and at no other", func(ctx SpecContext) {
		taints := []corev1.Taint{{Key: "dedicated"}, {Key: "DeletionCandidateOfClusterAutoscaler", Effect: corev1.TaintEffectPreferNoSchedule}}
		ignored := len(taints)
		for _, key := range decide.DefaultConfig().DrainTaints {
			taints = append(taints, corev1.Taint{Key: key})
		}
		var workloads []*Workload
		for i := range taints {
			name := fmt.Sprint("n", i)
			cluster.AddNode(ctx, name)
			workloads = append(workloads, cluster.Deploy(ctx, name, OnNode(name), Protected(EarlyStart())))
			cluster.Fill(ctx, name)
		}
		for i, taint := range taints {
			cluster.Taint(ctx, fmt.Sprint("n", i), taint)
		}

		for _, workload := range workloads[ignored:] {
			workload.AwaitStandIn(ctx)
		}
		for i, workload := range workloads {
			Expect(workload.PodsCreated()).To(Equal(map[bool]int{true: 0, false: 1}[i < ignored]), taints[i].Key)
			Expect(workload.Original(ctx)).To(BeServing())
		}

		for i, workload := range workloads {
			cluster.Untaint(ctx, fmt.Sprint("n", i), taints[i].Key)
			Eventually(ctx, workload.StandIns).Should(BeEmpty())
		}
	})

	ownTaints := OperatorFlags("--drain-taints", " example.com/retiring, example.com/patching")
	It("follows the taints that the operator is given", Isolated(ownTaints), func(ctx SpecContext) {
		web, api := cluster.Deploy(ctx, "web", Protected(EarlyStart())), cluster.Deploy(ctx, "api", OnNode("b"), Protected(EarlyStart()))
		cluster.Taint(ctx, "b", corev1.Taint{Key: "karpenter.sh/disrupted"})
		cluster.Taint(ctx, "a", corev1.Taint{Key: "example.com/patching"})

		web.AwaitStandIn(ctx)
		Expect(api.Handovers(ctx)).To(BeEmpty())
	})

	It("is not made at a cordon unless asked for", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		cluster.Cordon(ctx, "a")
		Consistently(ctx, web.Handovers).Should(BeEmpty())
	})

	It("is called off if no eviction comes, runs once for each cordon, and leaves a later eviction a full hold", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(EarlyStart(), Settle(0)))
		cluster.Cordon(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable))
		web.Configure(ctx, Deadline(time.Second))

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonUnclaimed))
		Eventually(ctx, web.StandIns).Should(BeEmpty())
		Consistently(ctx, web.Pods).Should(ConsistOf(BeOn("a")))
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeldFor(v1alpha1.CauseHandoverStarted))

		web.Configure(ctx, Deadline(time.Hour))
		cluster.Uncordon(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff, v1alpha1.ReasonDrainEnded))
		cluster.Cordon(ctx, "a")
		Eventually(web.PodsCreated).Should(Equal(2))
	})

	It("is claimed by the eviction, which then passes at the first try", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(EarlyStart(), Settle(0)))
		cluster.Cordon(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForEviction))

		if answer := web.Original(ctx).Evict(ctx); answer.Held() {
			Expect(standIn.Current(ctx)).To(BeAdopted(), "only a ReplicaSet that is slow to remove the original may cause a hold")
		} else {
			Expect(client.IgnoreNotFound(answer.Err)).To(Succeed())
		}

		Eventually(ctx, web.Handover).Should(And(HavePhase(v1alpha1.HandoverCompleted), HaveField("Spec.Trigger", v1alpha1.TriggerDrain)))
		Eventually(ctx, web.Pods).Should(ConsistOf(HaveField("Name", standIn.Name)))
	})

	It("is made for every protected pod of a node at its first held eviction", func(ctx SpecContext) {
		first := cluster.Deploy(ctx, "first", Protected(Settle(0)))
		others := cluster.DeployMany(ctx, 24, "web", StartUp(0), Protected(Settle(0))) // More than kubectl evicts at once.
		first.StartMove(ctx)

		for _, other := range others {
			Eventually(ctx, other.Handover).Should(HavePhase(v1alpha1.HandoverAvailable, v1alpha1.ReasonWaitingForEviction))
			Expect(other.Original(ctx)).To(BeServing())
		}
		first.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(ctx, first.Original).Should(HaveLeft())
	})

	It("gives up its turn to a pod of the same workload that is really being evicted", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(2), OnNode("a", "b"), Protected(EarlyStart(), Settle(0), Deadline(40*time.Second)))
		cluster.Fill(ctx, "a") // Or its drain could evict the idle stand-in.
		cluster.Cordon(ctx, "b")
		idle := web.AwaitStandIn(ctx)

		drain := cluster.Drain(ctx, "a")
		web.AwaitStandIn(ctx, idle).BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Expect(web.Originals(ctx)).To(HaveExactElements(HaveLeft(), BeServing()))
	})
})
