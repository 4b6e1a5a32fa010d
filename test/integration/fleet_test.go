//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

// followFleet creates a ClusterUnderstudy, and returns a function that reads it again.
func followFleet(ctx context.Context, name string, spec v1alpha1.ClusterUnderstudySpec) func(context.Context) *v1alpha1.ClusterUnderstudy {
	cluster.Create(ctx, &v1alpha1.ClusterUnderstudy{Name: name, Spec: spec})
	return func(ctx context.Context) *v1alpha1.ClusterUnderstudy {
		fleet := &v1alpha1.ClusterUnderstudy{Name: name}
		cluster.Refresh(ctx, fleet)
		return fleet
	}
}

var _ = Describe("A ClusterUnderstudy", Isolated(Proxied()), func() {
	recreate := Deployment(func(deployment *appsv1.Deployment) {
		deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	})
	covering := func(workloads int32) OmegaMatcher { return HaveField("Status.Workloads", workloads) }

	It("protects every small workload that nothing else covers or opts out, and lists those that cannot move", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0))
		large := cluster.Deploy(ctx, "large", Replicas(3), OnNode("b"))
		own := cluster.Deploy(ctx, "own", OnNode("b"), Covered(Mode(v1alpha1.HostageOff)))
		shy := cluster.Deploy(ctx, "shy", OnNode("b"))
		cluster.Deploy(ctx, "db", OnNode("b"), recreate)
		cluster.RunPod(ctx, "lone", "b")
		cluster.Annotate(ctx, shy.Object, v1alpha1.AnnotationEnabled, "false")
		fleet := followFleet(ctx, "fleet", v1alpha1.ClusterUnderstudySpec{MaxReplicas: new(int32(2))})

		Eventually(ctx, fleet).Should(And(covering(2), reportProtected(Saying("1 of 2 workloads. Not for Deployment "+cluster.Namespace+"/db"))))
		Expect(cluster.Metric("understudy_workloads", "protected=true")(ctx)).To(BeEquivalentTo(1))
		Expect(cluster.Metric("understudy_workloads", "protected=false", "reason=NoOverlap")(ctx)).To(BeEquivalentTo(1))
		for _, workload := range []*Workload{large, own, shy} {
			Expect(workload.Original(ctx).Evict(ctx, DryRun)).To(BeAllowed(), workload.Name)
		}

		By("moving one")
		web.Move(ctx)
		Expect(web.FewestReadyEndpoints()).To(Equal(1))
		Eventually(ctx, fleet).Should(HaveField("Status.LastReleaseTime", Not(BeNil())))

		By("taking on a workload that shrinks")
		large.Scale(ctx, 2)
		Eventually(ctx, fleet).Should(covering(3))

		By("giving way to one whose name comes first")
		earlier := followFleet(ctx, "earlier", v1alpha1.ClusterUnderstudySpec{})
		Eventually(ctx, earlier).Should(covering(3))
		Eventually(ctx, fleet).Should(And(covering(0), reportUnprotected(decide.ReasonOutranked, Saying("ClusterUnderstudy earlier"))))

		By("leaving a namespace that opts out")
		cluster.Annotate(ctx, cluster.NamespaceObject(), v1alpha1.AnnotationEnabled, "false")
		Eventually(ctx, earlier).Should(And(covering(0), reportUnprotected(decide.ReasonNoWorkloads)))
		Expect(web.Pods(ctx)[0].Evict(ctx, DryRun)).To(BeAllowed())
		Expect(cluster.Metric("understudy_workloads", "protected=true")(ctx)).To(BeZero())
	})

	It("keeps its status current while namespaces are created all the time", func(ctx SpecContext) {
		cluster.Deploy(ctx, "web")
		fleet := followFleet(ctx, "fleet", v1alpha1.ClusterUnderstudySpec{})
		Eventually(ctx, fleet).Should(covering(1))

		cluster.Deploy(ctx, "api")
		Eventually(ctx, func(ctx context.Context) *v1alpha1.ClusterUnderstudy {
			cluster.Create(ctx, &corev1.Namespace{GenerateName: "preview-"})
			return fleet(ctx)
		}).Should(covering(2))
	})

	It("in mode off changes nothing, and counts what it would have held", func(ctx SpecContext) {
		web, db, game := cluster.Deploy(ctx, "web"), cluster.Deploy(ctx, "db", recreate), cluster.Deploy(ctx, "game", recreate)
		writes := recordWrites()
		trial := followFleet(ctx, "trial", v1alpha1.ClusterUnderstudySpec{
			HostageMode: v1alpha1.HostageOff, EarlyStart: true, Pin: pinOf("app", "game", time.Hour),
		})
		Eventually(ctx, trial).Should(reportUnprotected(decide.ReasonModeOff, Saying("would protect 1 of 3 workloads")))

		web.AllowDipTo(0)
		db.AllowDipTo(0)
		game.AllowDipTo(0)
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())

		Expect(cluster.Metric("understudy_evictions_would_hold_total")(ctx)).To(BeEquivalentTo(2), "a move for web, and a pin for game")
		Expect(cluster.Metric("understudy_evictions_held_total")(ctx)).To(BeZero())
		Expect(cluster.Metric("understudy_workloads", "reason=ModeOff")(ctx)).To(BeEquivalentTo(1))
		Expect(writes()).To(HaveEach(Or(Equal("update clusterunderstudies/trial/status"), HavePrefix("create events"))))
	})
})
