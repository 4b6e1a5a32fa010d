//go:build integration

package integration_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A NodeRotation's plan", func() {
	rotateAt := func(ctx context.Context, node string) string {
		return readNode(node)(ctx).Annotations[v1alpha1.AnnotationRotateAt]
	}
	fiveHours := func(spec *v1alpha1.NodeRotationSpec) {
		spec.AllowedHours, spec.MinInterval = hoursFromNow(15*time.Hour, 20*time.Hour), duration(2*time.Hour)
	}

	It("gives three nodes a time in five hours, and names a fourth that does not fit without moving them", func(ctx SpecContext) {
		joinPool(ctx, "a", "b", "c")
		rotate(ctx, fiveHours)
		Eventually(ctx, theRotation).Should(And(
			HaveCondition(v1alpha1.ConditionPlanned, metav1.ConditionTrue), beRotating("Waiting"), HaveField("Status.Plan", HaveLen(3))))
		plan := theRotation(ctx).Status.Plan
		Expect(plan[2].Time.Sub(plan[0].Time.Time)).To(Equal(4 * time.Hour))
		middle := strings.TrimPrefix(plan[1].Node, cluster.NodeName(""))
		Expect(rotateAt(ctx, middle)).To(Equal(plan[1].Time.UTC().Format(time.RFC3339)))

		cluster.AddNode(ctx, "d")
		joinPool(ctx, "d")
		Eventually(ctx, theRotation).Should(HaveCondition(v1alpha1.ConditionPlanned, metav1.ConditionFalse, Saying(cluster.NodeName("d")), Saying("minInterval (2h")))
		Expect(theRotation(ctx).Status).To(And(HaveField("Plan", plan), HaveField("Unplanned", ConsistOf(HaveField("Reason", v1alpha1.UnplannedNoRoom)))))

		By("giving it the place of one that leaves")
		cluster.Label(ctx, cluster.Node(middle), labelPool, "")
		Eventually(ctx, theRotation).Should(HaveField("Status.Plan", ConsistOf(plan[0], HaveField("Node", cluster.NodeName("d")), plan[2])))
		Eventually(ctx, readNode(middle)).Should(beUntouched())
	})

	It("keeps estafette's time where it fits, while suspended too", func(ctx SpecContext) {
		const state = "estafette.io/gke-preemptible-killer-state"
		fits := time.Now().Add(16 * time.Hour).UTC().Format(time.RFC3339)
		cluster.Annotate(ctx, cluster.Node("a"), state, fits)
		cluster.Annotate(ctx, cluster.Node("b"), state, time.Now().Add(22*time.Hour).UTC().Format(time.RFC3339))
		joinPool(ctx, "a", "b")
		rotate(ctx, fiveHours, func(spec *v1alpha1.NodeRotationSpec) { spec.Suspend = true })
		Eventually(ctx, theRotation).Should(And(haveStopped("Suspended"), HaveField("Status.Plan", HaveLen(2))))
		Expect(rotateAt(ctx, "a")).To(Equal(fits))
		Expect(time.Parse(time.RFC3339, rotateAt(ctx, "b"))).To(BeTemporally("<", time.Now().Add(20*time.Hour)))
	})

	It("says that a drain is cut short, and that hours with no value are any time", func(ctx SpecContext) {
		joinPool(ctx, "a")
		rotate(ctx, func(spec *v1alpha1.NodeRotationSpec) {
			spec.Suspend, spec.MinAge = true, new(duration(24*time.Hour-5*time.Minute))
		})
		Eventually(ctx, theRotation).Should(HaveCondition(v1alpha1.ConditionPlanned, metav1.ConditionTrue,
			Saying("1 of 1 drains have less than drainTimeout"), Saying("at any time of day")))
		Expect(runPlugin(ctx, "plan", cluster.Namespace)).To(exitWith(0, `less than drainTimeout.*at any time of day`))
	})

	It("leaves a node to the first of two that select it, and passes it on when that is deleted", func(ctx SpecContext) {
		joinPool(ctx, "a")
		second := newRotation()
		second.Name += "-second"
		cluster.Create(ctx, second)
		belongTo := func(name string) OmegaMatcher {
			return HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationRotation, name))
		}
		Eventually(ctx, readNode("a")).Should(belongTo(second.Name))
		rotate(ctx)
		Eventually(ctx, readNode("a")).Should(belongTo(cluster.Namespace))
		cluster.Delete(ctx, theRotation(ctx))
		Eventually(ctx, readNode("a")).Should(belongTo(second.Name))
	})

	It("retires no overdue node outside the hours, nor under hours that leave no time", func(ctx SpecContext) {
		joinPool(ctx, "a")
		rotate(ctx, overdue, func(spec *v1alpha1.NodeRotationSpec) { spec.AllowedHours = hoursFromNow(time.Hour, 2*time.Hour) })
		Eventually(ctx, theRotation).Should(HaveField("Status.Plan", ConsistOf(HaveField("Time.Time", BeTemporally(">", time.Now().Add(50*time.Minute))))))

		changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.ForbiddenHours = spec.AllowedHours })
		Eventually(ctx, theRotation).Should(And(haveStopped("InvalidRule", Saying("leaves no time of day")), HaveField("Status.Plan", BeEmpty())))
		Consistently(ctx, readNode("a")).Should(beUntouched())
	})

	It("is refused at apply, with the cause, if a value is bad", func(ctx SpecContext) {
		apply := func(fields string) string {
			command := cluster.Kubectl(ctx, "create", "--dry-run=server", "--filename=-")
			command.Stdin = strings.NewReader(
				"{apiVersion: apps.understudy.sh/v1alpha1, kind: NodeRotation, metadata: {name: n1}, spec: {nodeSelector: {}, " + fields + "}}")
			output, _ := command.CombinedOutput()
			return string(output)
		}
		Expect(apply(`lifetime: 24h, timeZone: America/Sao_Paulo, forbiddenHours: ["9AM to 5:30 pm"],
			allowedHours: ["12:00 - 17:00", "9:00-17:00, 22:00\u201304:00,", "0:00-24:00\r\n1.00-2.00"]`)).To(ContainSubstring("created"))
		for fields, cause := range map[string]string{
			`lifetime: 1d`:                                  "in the units h, m and s",
			`lifetime: 5m`:                                  "drainTimeout (10m by default) must be shorter",
			`lifetime: 24h, minAge: 24h`:                    "minAge must be shorter",
			`lifetime: 24h, minInterval: 0s`:                "from 1s",
			`lifetime: 24h, timeZone: Berlin`:               "IANA time zone",
			`lifetime: 24h, allowedHours: []`:               "an empty list allows no hour",
			`lifetime: 24h, allowedHours: [""]`:             "such as 9:00 - 17:00",
			`lifetime: 24h, forbiddenHours: ["9:00-25:00"]`: "such as 9:00 - 17:00",
		} {
			Expect(apply(fields)).To(ContainSubstring(cause), fields)
		}
	})
})
