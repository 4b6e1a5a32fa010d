//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("kubectl understudy plan", func() {
	It("draws a rotation's plan", Isolated(OperatorStopped()), func(ctx SpecContext) {
		Expect(runPlugin(ctx, "plan")).To(exitWith(0, `There is no NodeRotation`))
		rotation := &v1alpha1.NodeRotation{
			Name: "spot",
			Spec: v1alpha1.NodeRotationSpec{Lifetime: metav1.Duration{Duration: 24 * time.Hour}, TimeZone: "Asia/Kolkata"},
		}
		cluster.Create(ctx, rotation)
		in := func(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(d)) }
		rotation.Status = v1alpha1.NodeRotationStatus{
			Nodes: 2, ObservedGeneration: rotation.Generation,
			Plan:      []v1alpha1.PlannedRetirement{{Node: "first", Time: in(5 * time.Hour), Expires: in(9 * time.Hour)}},
			Unplanned: []v1alpha1.UnplannedNode{{Node: "second", Expires: in(20 * time.Hour), Reason: v1alpha1.UnplannedNoRoom, Message: "no room"}},
		}
		Expect(cluster.Client.Status().Update(ctx, rotation)).To(Succeed())

		Expect(runPlugin(ctx, "plan", "spot")).To(exitWith(0, `Asia/Kolkata`, `first .* =+R\.+x\n`, `second +never .* =+x\n`, `second does not fit: no room`))
		Expect(runPlugin(ctx, "plan", "-o", "json")).To(exitWith(0, `"node": "first"`))
		Expect(runPlugin(ctx, "plan", "other")).To(exitWith(plugin.ExitError, `"other" not found`))
	})
})
