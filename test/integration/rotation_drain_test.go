//go:build integration

package integration_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	harness "understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Retiring a node", func() {
	nodeA := readNode("a")

	It("hands over a protected pod, evicts the others and leaves a DaemonSet's", func(ctx SpecContext) {
		plain := cluster.RunPod(ctx, "plain", "a")
		template := cluster.PodTemplate("agent")
		daemonSet := &appsv1.DaemonSet{ObjectMeta: cluster.Meta("agent"), Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		}}
		cluster.Create(ctx, daemonSet)
		agent := cluster.Track(ctx, daemonSet, 3)
		web, standIn := beginHeld(ctx)
		Eventually(ctx, plain.Current).Should(HaveLeft())
		Eventually(ctx, theRotation).Should(beRotating("Retiring", Saying(web.Original(ctx).Name+" is held")))
		Consistently(ctx, nodeA).ShouldNot(beDrained(), "drainTimeout has passed, but a pod is held")

		standIn.BecomeReady(ctx)
		Eventually(ctx, nodeA).Should(beDrained())
		Expect(web.PodsCreated()).To(Equal(1))
		Expect(agent.PodsCreated()).To(BeZero())

		By("lifting the cordon when the NodeRotation is deleted")
		cluster.Delete(ctx, theRotation(ctx))
		Eventually(ctx, nodeA).Should(beUntouched())
	})

	It("evicts every pod although someone's webhook hangs until its timeout", Isolated(), func(ctx SpecContext) {
		var called atomic.Bool
		otherWebhook(ctx, "pods/eviction", func(ctx context.Context, request admission.Request) admission.Response {
			if called.Store(true); !*request.DryRun {
				<-ctx.Done()
			}
			return admission.Allowed("")
		})
		batch := cluster.Deploy(ctx, "batch", Replicas(20))
		Eventually(func() bool { return batch.Original(ctx).Evict(ctx, DryRun).Err == nil && called.Load() }).Should(BeTrue())

		batch.AllowDipTo(0)
		joinPool(ctx, "a")
		rotate(ctx, overdue)
		Eventually(ctx, nodeA).Should(beDrained())
		Expect(batch.Originals(ctx)).To(HaveEach(HaveLeft()))
	})

	It("waits for the handover in budget mode too", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Mechanism(v1alpha1.MechanismBudget)))
		joinPool(ctx, "a")
		rotate(ctx, overdue)
		standIn := web.AwaitStandIn(ctx)
		Consistently(ctx, nodeA, 3*time.Second).ShouldNot(beDrained())
		standIn.BecomeReady(ctx)
		Eventually(ctx, nodeA).Should(beDrained())
		Expect(web.Original(ctx)).To(HaveLeft())
	})

	It("stops when no node replaces it, and goes on when one does", func(ctx SpecContext) {
		joinPool(ctx, "a", "b")
		rotate(ctx, overdue, func(spec *v1alpha1.NodeRotationSpec) { spec.Suspend = true })
		Eventually(ctx, theRotation).Should(HaveField("Status.Nodes", BeEquivalentTo(2)))
		changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.Suspend = false })
		Eventually(ctx, theRotation).Should(haveStopped("CapacityMissing", Saying(cluster.NodeName("a")), Saying("1 nodes are Ready and schedulable, and 2 were")))
		Consistently(ctx, readNode("b")).ShouldNot(beCordoned())

		joinPool(ctx, "c")
		Eventually(ctx, readNode("b")).Should(beDrained())
	})

	It("gives the replacement its time, however long the drain has taken", func(ctx SpecContext) {
		_, standIn := beginHeld(ctx)
		longAgo := fmt.Appendf(nil, `{"status":{"retiring":{"since":%q}}}`, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
		Expect(cluster.Client.Status().Patch(ctx, theRotation(ctx), client.RawPatch(types.MergePatchType, longAgo))).To(Succeed())
		standIn.BecomeReady(ctx)
		Eventually(ctx, theRotation).Should(beRotating("AwaitingReplacement"))
		Consistently(ctx, theRotation).Should(beRotating("AwaitingReplacement"))
	})

	It("goes ahead at drainTimeout over a budget that never opens", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"))
		web.AddBudget(ctx, MaxUnavailable("0"))
		joinPool(ctx, "a")
		rotate(ctx, overdue, func(spec *v1alpha1.NodeRotationSpec) {
			spec.Lifetime, spec.DrainTimeout = duration(5*time.Second), duration(4*time.Second)
		})
		Eventually(ctx, nodeA).Should(beDrained())
		Expect(time.Now()).To(BeTemporally(">=", theRotation(ctx).Status.LastRetirementTime.Add(4*time.Second)))
		Expect(web.Original(ctx)).To(BeServing())
	})

	It("goes on with handovers once the hours have ended, and keeps evictions and its timeout for the next", func(ctx SpecContext) {
		api := cluster.Deploy(ctx, "api", OnNode("a"))
		api.AddBudget(ctx, MaxUnavailable("0"))
		web, standIn := beginHeld(ctx)
		changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.ForbiddenHours = hoursFromNow(-time.Hour, time.Hour) })
		Eventually(ctx, theRotation).Should(beRotating("Retiring", Saying("evictions resume at")))

		cluster.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("api")})
		standIn.BecomeReady(ctx)
		Eventually(ctx, web.Original).Should(HaveLeft())
		Consistently(ctx, api.Original, 3*time.Second).Should(BeServing())
		Expect(nodeA(ctx)).To(And(beCordoned(), Not(beDrained())))

		api.AllowDipTo(0)
		changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.ForbiddenHours = nil })
		Eventually(ctx, nodeA).Should(beDrained())
		Expect(api.Original(ctx)).To(HaveLeft())
	})

	noBudgetController := func(s *Setup) { s.Cluster.ControllerManagerFlags = []string{"--controllers=*,-disruption"} }

	It("asks for every pod, behind many whose budget has a stale status", Isolated(noBudgetController), func(ctx SpecContext) {
		stale := map[string]string{"budget": "stale"}
		for i := range 20 {
			cluster.RunPod(ctx, fmt.Sprint("early-", i), "a", func(pod *corev1.Pod) { pod.Labels = stale })
		}
		last := cluster.RunPod(ctx, "last", "a")
		cluster.Create(ctx, &policyv1.PodDisruptionBudget{
			ObjectMeta: cluster.Meta("stale"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: stale}},
		})
		joinPool(ctx, "a")
		rotate(ctx, overdue)
		Eventually(ctx, last.Current).Should(HaveLeft())
	})

	It("waits for a node that is not tainted, and then drains around a Handover that cannot be written", Isolated(Proxied()), func(ctx SpecContext) {
		const controlPlane = "node-role.kubernetes.io/control-plane"
		web, plain := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(0), Protected(Settle(0))), cluster.RunPod(ctx, "plain", "a")
		cluster.Operator().Intercept(func(_ *harness.Replica, write apiproxy.Write, forward func()) error {
			if write.Resource == "handovers" {
				return apierrors.NewInternalError(errors.New("the disk is full"))
			}
			forward()
			return nil
		})
		for _, node := range []string{"b", "c"} {
			cluster.Taint(ctx, node, corev1.Taint{Key: controlPlane, Effect: corev1.TaintEffectNoSchedule})
		}
		joinPool(ctx, "a")
		rotate(ctx, overdue)
		Eventually(ctx, theRotation).Should(haveStopped("NoOtherNode"))

		cluster.Untaint(ctx, "b", controlPlane)
		Eventually(ctx, plain.Current).Should(HaveLeft())
		Eventually(ctx, theRotation).Should(beRotating("Retiring", Saying(web.Original(ctx).Name+" cannot be handed over"), Saying("the disk is full")))
		Consistently(ctx, nodeA).ShouldNot(beDrained())

		cluster.Operator().Intercept(nil)
		Eventually(ctx, nodeA).Should(beDrained())
	})

	It("writes no new time to the node that waits behind it", func(ctx SpecContext) {
		beginHeld(ctx)
		joinPool(ctx, "b")
		Eventually(ctx, theRotation).Should(HaveField("Status.Plan", ConsistOf(HaveField("Time.Time", BeTemporally("<", time.Now().Add(time.Minute))))))
		plan := theRotation(ctx).Status.Plan
		Consistently(ctx, theRotation, 6*time.Second).Should(HaveField("Status.Plan", plan))
		Expect(readNode("b")(ctx).Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationRotateAt, plan[0].Time.UTC().Format(time.RFC3339)))

		cluster.Delete(ctx, theRotation(ctx)) // Before the Understudy goes, or a last pass could evict the pod.
		Eventually(ctx, nodeA).Should(beUntouched())
	})

	DescribeTable("is called off, with the cordon and the stand-in,", func(ctx SpecContext, change func(context.Context)) {
		web, standIn := beginHeld(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.MinInterval = duration(time.Hour) })
		change(ctx)
		Eventually(ctx, nodeA).Should(And(Not(beCordoned()), HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationRetirement)))))
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		Consistently(ctx, nodeA).ShouldNot(beCordoned())
		Expect(web.Original(ctx)).To(BeServing())
	},
		Entry("by deleting the NodeRotation", func(ctx context.Context) { cluster.Delete(ctx, theRotation(ctx)) }),
		Entry("by suspending it", func(ctx context.Context) {
			changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.Suspend = true })
		}),
		Entry("by lifting the cordon", func(ctx context.Context) { cluster.Uncordon(ctx, "a") }),
	)

	It("leaves a cordon that was there before", func(ctx SpecContext) {
		cluster.Cordon(ctx, "a")
		joinPool(ctx, "a")
		rotate(ctx, overdue)
		Eventually(ctx, nodeA).Should(beDrained())
		cluster.Delete(ctx, theRotation(ctx))
		Eventually(ctx, cluster.Leftovers).Should(BeEmpty())
		Expect(nodeA(ctx)).To(beCordoned())
	})

	It("does not begin without the right to remove the node", func(ctx SpecContext) {
		joinPool(ctx, "a")
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteNode))
		Eventually(ctx, theRotation).Should(haveStopped("CannotRemove", Saying("node-removal component")))
		Consistently(ctx, nodeA).ShouldNot(beCordoned())
	})
})
