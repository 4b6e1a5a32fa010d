//go:build integration

package integration_test

import (
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin/assess"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("kubectl understudy status", func() {
	It("shows what is protected, what is not and why, and what is held", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		web.AddBudget(ctx, MinAvailable("2"))
		cluster.Deploy(ctx, "bare", OnNode("b"))
		cluster.Deploy(ctx, "recreated", OnNode("b"), Covered(), Deployment(func(d *appsv1.Deployment) {
			d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}))
		cluster.Create(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("typo"), Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: "wbe"}}})
		cluster.RunPod(ctx, "game", "b", func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Game", Name: "\x1b[2J\nx", UID: "1", Controller: new(true)}}
		})
		pinApp(ctx, "game", time.Hour)
		cluster.Annotate(ctx, cluster.Node("c"), v1alpha1.AnnotationRelease, "true")
		cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting))

		shown := runPlugin(ctx, "status", "-n", cluster.Namespace)

		Expect(shown).To(exitWith(0,
			`deployment/web +1/1 +yes +understudy/web +PodDisruptionBudget web has minAvailable 2`,
			`deployment/bare +1/1 +no +- +no Understudy covers it`, `deployment/recreated +1/1 +no .*Recreate`, `Protected: 1 of 4 workloads`,
			`/typo applies to no running pod`, `web-\S+ +Starting +in \S+ +Waiting for stand-in`, `game +Pinned +in \d+m`,
			`no +- +pinned for now`, `release node `+cluster.NodeName("c")+` --undo`, regexp.QuoteMeta(`game/\x1b[2J\nx`),
		))
		Expect(shown.Out).NotTo(ContainSubstring("\x1b"))
		var status assess.Status
		Expect(yaml.UnmarshalStrict([]byte(runPlugin(ctx, "status", "-A", "-o", "yaml").Out), &status)).To(Succeed())
		Expect(status.Held).To(ContainElement(HaveField("Handover", web.Handover(ctx).Name)))
	})
})
