//go:build e2e

package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
)

var _ = It("Rotating the node of the leader and a one-replica Deployment loses none of 50 requests a second", func(ctx SpecContext) {
	name := lab.Leader(ctx).Spec.NodeName
	node := readNode(name)
	web := lab.Deploy(ctx, name).Protect(ctx)
	load := web.StartLoad(ctx, lab.NodeOtherThan(name), 50)

	// The node is overdue, and stays in the cluster for the other specs.
	hostname := v1alpha1.LabelValue(node(ctx).Labels[corev1.LabelHostname])
	rotation := &v1alpha1.NodeRotation{GenerateName: "e2e-", Spec: v1alpha1.NodeRotationSpec{
		NodeSelector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{corev1.LabelHostname: hostname}},
		Lifetime:     metav1.Duration{Duration: time.Minute + time.Second},
		DrainTimeout: metav1.Duration{Duration: time.Minute},
	}}
	Expect(lab.Client.Create(ctx, rotation)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) {
		lab.Run(ctx, "delete", "noderotation", rotation.Name)
		Eventually(ctx, node).Should(And(HaveField("Spec.Unschedulable", false), HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationRotation)))))
	})
	Eventually(ctx, node).Should(HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationRetirement, "drained")))
	Expect(web.AwaitOnlyPod(ctx).Spec.NodeName).NotTo(Equal(name))

	tally := load.Stop(ctx)
	AddReportEntry("Retirement", time.Since(rotation.CreationTimestamp.Time))
	AddReportEntry("Traffic", tally)
	Expect(tally.Lost).To(BeZero(), tally.String())
	Expect(lab.Leader(ctx).Spec.NodeName).NotTo(Equal(name))
})

func readNode(name string) func(context.Context) *corev1.Node {
	return func(ctx context.Context) *corev1.Node {
		node := &corev1.Node{}
		Expect(lab.Client.Get(ctx, client.ObjectKey{Name: name}, node)).To(Succeed())
		return node
	}
}
