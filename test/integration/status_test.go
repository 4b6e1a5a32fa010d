//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

func reportProtected(more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue, more...)
}

func reportUnprotected(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionFalse, HaveField("Reason", reason), And(more...))
}

func reportObstructed(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionUnobstructed, metav1.ConditionFalse, HaveField("Reason", reason), And(more...))
}

func reportUnobstructed() OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionUnobstructed, metav1.ConditionTrue)
}

// followUnderstudy creates an Understudy, and returns a function that reads it again.
func followUnderstudy(ctx context.Context, name string, spec v1alpha1.UnderstudySpec) func(context.Context) *v1alpha1.Understudy {
	cluster.Create(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta(name), Spec: spec})
	return func(ctx context.Context) *v1alpha1.Understudy {
		understudy := &v1alpha1.Understudy{ObjectMeta: cluster.Meta(name)}
		cluster.Refresh(ctx, understudy)
		return understudy
	}
}

var _ = Describe("An Understudy's status", func() {
	It("follows a move from Idle to Surging and back", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		Eventually(ctx, web.Understudy).Should(And(
			reportProtected(), reportUnobstructed(), HaveCondition(v1alpha1.ConditionTargetSupported, metav1.ConditionTrue),
			HaveField("Status.Phase", v1alpha1.PhaseIdle), HaveField("Status.Mode", "always"), HaveField("Status.Mechanism", v1alpha1.MechanismHold),
			HaveField("Status.Workloads", int32(1)), HaveField("Status.ObservedGeneration", int64(1)), HaveField("Status.LastSurgeTime", BeNil()),
		))

		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Understudy).Should(And(
			HaveField("Status.Phase", v1alpha1.PhaseSurging), HaveField("Status.BlockedSince", Not(BeNil())), HaveField("Status.LastSurgeTime", Not(BeNil())),
		))

		web.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Understudy).Should(And(
			reportProtected(), HaveField("Status.Phase", v1alpha1.PhaseIdle), HaveField("Status.BlockedSince", BeNil()),
			HaveField("Status.LastReleaseTime", Not(BeNil())),
		))
	})

	It("names a missing target, and counts one that is scaled to zero as protected", func(ctx SpecContext) {
		understudy := followUnderstudy(ctx, "web", v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: "web"}})
		Eventually(ctx, understudy).Should(reportUnprotected(decide.ReasonTargetNotFound, Saying("Deployment web")))

		web := cluster.Deploy(ctx, "web")
		Eventually(ctx, understudy).Should(reportProtected())
		Eventually(ctx, cluster.Events).Should(And(HaveEvent("NotProtected", Saying(decide.ReasonTargetNotFound)), HaveEvent("Protected")))

		web.Scale(ctx, 0)
		Eventually(ctx, web.Pods).Should(BeEmpty())
		Consistently(ctx, understudy).Should(And(reportProtected(), HaveField("Status.Workloads", int32(1))))
	})

	It("agrees with the webhook about the off switch", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		for where, annotate := range map[string]func(string){
			"pod web": func(value string) { cluster.Annotate(ctx, web.Original(ctx).Pod, v1alpha1.AnnotationRelease, value) },
			"node ":   func(value string) { cluster.Annotate(ctx, cluster.Node("a"), v1alpha1.AnnotationRelease, value) },
			"its namespace": func(value string) {
				cluster.Annotate(ctx, cluster.NamespaceObject(), v1alpha1.AnnotationRelease, value)
			},
		} {
			annotate("true")
			Eventually(ctx, web.Understudy).Should(reportUnprotected(decide.ReasonOffSwitch, Saying(where)))
			Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeAllowed())

			annotate("")
			Eventually(ctx, web.Understudy).Should(reportProtected())
			Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeld())
		}
	})

	It("names the object that takes precedence, until that is gone", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		everything := followUnderstudy(ctx, "everything", v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{}})
		Eventually(ctx, everything).Should(reportUnprotected(decide.ReasonOutranked, Saying("Understudy web takes precedence")))

		cluster.Delete(ctx, web.Understudy(ctx))
		Eventually(ctx, everything).Should(And(reportProtected(), HaveField("Status.Workloads", int32(1))))
	})

	It("is put back if someone overwrites it", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		Eventually(ctx, web.Understudy).Should(reportProtected())
		wipe := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Relaxed", "conditions": null}}`))
		Expect(cluster.Client.Status().Patch(ctx, web.Understudy(ctx), wipe)).To(Succeed())

		Eventually(ctx, web.Understudy).Should(reportProtected())
	})

	It("warns of anti-affinity until a node is free, and quotes the scheduler meanwhile", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Replicas(3), OnNode("a", "b", "c"), Protected(), apart)
		Eventually(ctx, web.Understudy).Should(And(reportProtected(), reportObstructed(decide.ReasonAntiAffinity)))

		cluster.Drain(ctx, "a")
		Eventually(ctx, web.Understudy).Should(reportObstructed(string(v1alpha1.ReasonUnschedulable), Saying("didn't match pod anti-affinity rules")))

		cluster.AddNode(ctx, "d")
		Eventually(ctx, web.Understudy).Should(reportUnobstructed())
	})

	It("warns of a budget that cannot be met, and quotes the move that it stops", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)), StartUp(0))
		web.AddBudget(ctx, MinAvailable("2"))
		Eventually(ctx, web.Understudy).Should(reportObstructed(decide.ReasonBudgetUnmeetable, Saying("PodDisruptionBudget web")))

		cluster.Drain(ctx, "a")
		Eventually(ctx, web.Understudy).Should(And(
			reportObstructed(string(v1alpha1.ReasonWaitingForBudget), Saying("wants 2 healthy pods")), HaveField("Status.Phase", v1alpha1.PhaseReleasing),
		))
	})

	It("warns of a budget that is shared with unprotected pods, for as long as they are", func(ctx SpecContext) {
		web, api := cluster.Deploy(ctx, "web", Protected()), cluster.Deploy(ctx, "api")
		shared := MinAvailable("2")
		shared.Selector = &metav1.LabelSelector{}
		web.AddBudget(ctx, shared)
		Eventually(ctx, web.Understudy).Should(reportObstructed(decide.ReasonBudgetShared, Saying("Deployment api")))
		Eventually(ctx, cluster.Events).Should(HaveEvent("Obstructed", Saying(decide.ReasonBudgetShared), Saying(" api")))

		api.Cover(ctx)
		Eventually(ctx, web.Understudy).Should(reportUnobstructed())
	})

	It("is Relaxed and unprotected once a hold has run out", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(2*time.Second)))
		web.StartMove(ctx)

		Eventually(ctx, web.Understudy).Should(And(reportUnprotected(decide.ReasonHoldEnded), HaveField("Status.Phase", v1alpha1.PhaseRelaxed)))
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeAllowed())
	})
})
