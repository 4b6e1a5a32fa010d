//go:build integration

package integration_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

// mountingClaim creates a bound claim, and returns the option that mounts it.
func mountingClaim(ctx context.Context, mode corev1.PersistentVolumeAccessMode) Option {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{mode}
	cluster.Create(ctx, &corev1.PersistentVolume{Name: cluster.Namespace, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.example", VolumeHandle: cluster.Namespace}},
	}})
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: cluster.Meta("data"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, VolumeName: cluster.Namespace, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}}
	// The scheduler's sign that a claim is bound, which spares the test a volume controller.
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	cluster.Create(ctx, claim)
	return Template(func(template *corev1.PodTemplateSpec) {
		template.Spec.Volumes = []corev1.Volume{
			{Name: "data", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		}
	})
}

func coveredStatefulSet(ctx context.Context, name string) *Workload {
	template := cluster.PodTemplate(name)
	set := &appsv1.StatefulSet{ObjectMeta: cluster.Meta(name), Spec: appsv1.StatefulSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}}
	cluster.Create(ctx, set)
	workload := cluster.Track(ctx, set, 1)
	workload.Cover(ctx)
	return workload
}

var _ = Describe("A pod that cannot move", func() {
	withClaim := func(mode corev1.PersistentVolumeAccessMode) func(context.Context) *Workload {
		return func(ctx context.Context) *Workload {
			return cluster.Deploy(ctx, "web", Covered(), mountingClaim(ctx, mode))
		}
	}
	withStrategy := func(strategy appsv1.DeploymentStrategy) func(context.Context) *Workload {
		return func(ctx context.Context) *Workload {
			return cluster.Deploy(ctx, "web", Covered(), Deployment(func(deployment *appsv1.Deployment) { deployment.Spec.Strategy = strategy }))
		}
	}

	DescribeTable("is named in status beforehand, and drained with no hold and no stand-in",
		func(ctx SpecContext, deploy func(context.Context) *Workload, reason, words string) {
			web := deploy(ctx)
			Eventually(ctx, web.Understudy).Should(And(
				reportUnprotected(reason, Saying(words)),
				HaveCondition(v1alpha1.ConditionTargetSupported, metav1.ConditionFalse, HaveField("Reason", reason)),
				HaveField("Status.Phase", v1alpha1.PhaseUnsupported),
			))

			web.AllowDipTo(0)
			Eventually(cluster.Drain(ctx, web.Original(ctx).Node())).Should(HaveFinished())
			Expect(cluster.Handovers(ctx)).To(BeEmpty())
			web.AwaitReplacement(ctx)
			Expect(web.Record().Created).To(ConsistOf(HaveField("StandIn", false)))
		},
		Entry("a ReadWriteOnce claim", withClaim(corev1.ReadWriteOnce), decide.ReasonExclusiveVolume, "claim data"),
		Entry("a ReadWriteOncePod claim", withClaim(corev1.ReadWriteOncePod), decide.ReasonExclusiveVolume, "ReadWriteOncePod"),
		Entry("a StatefulSet", func(ctx context.Context) *Workload { return coveredStatefulSet(ctx, "web") }, decide.ReasonNoReplicaSet, "StatefulSet web"),
		Entry("Recreate", withStrategy(appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}), decide.ReasonNoOverlap, "Recreate"),
		Entry("maxSurge: 0", withStrategy(appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1)),
		}}), decide.ReasonNoOverlap, "maxSurge: 0"),
	)

	It("does not include one with a ReadWriteMany claim", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)), StartUp(0), mountingClaim(ctx, corev1.ReadWriteMany))
		Eventually(ctx, web.Understudy).Should(reportProtected())

		web.Move(ctx)
		Expect(web.FewestReadyEndpoints()).To(Equal(1))
		Expect(web.PodsCreated()).To(Equal(1))
	})
})
