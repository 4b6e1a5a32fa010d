//go:build integration

package integration_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	harness "understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/cluster/apiproxy"
	"understudy.sh/understudy/test/metadata"
	. "understudy.sh/understudy/test/story"
)

const labelPool = "story.test/pool"

type rotationEdit func(*v1alpha1.NodeRotationSpec)

func duration(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }

// newRotation selects the nodes that joinPool has labelled.
func newRotation(edits ...rotationEdit) *v1alpha1.NodeRotation {
	rotation := &v1alpha1.NodeRotation{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}, Spec: v1alpha1.NodeRotationSpec{
		NodeSelector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{labelPool: v1alpha1.LabelValue(cluster.Namespace)}},
		Lifetime:     duration(24 * time.Hour),
	}}
	for _, edit := range edits {
		edit(&rotation.Spec)
	}
	return rotation
}

// joinPool first lets nodes reach the age at which they count as overdue, since one that is not yet would go before those that are.
func joinPool(ctx context.Context, nodes ...string) {
	for _, node := range nodes {
		time.Sleep(time.Until(readNode(node)(ctx).CreationTimestamp.Add(2 * time.Second)))
		cluster.Label(ctx, cluster.Node(node), labelPool, cluster.Namespace)
	}
}

func rotate(ctx context.Context, edits ...rotationEdit) {
	GinkgoHelper()
	cluster.Create(ctx, newRotation(edits...))
}

func theRotation(ctx context.Context) *v1alpha1.NodeRotation {
	rotation := &v1alpha1.NodeRotation{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}}
	cluster.Refresh(ctx, rotation)
	return rotation
}

func changeRotation(ctx context.Context, edit rotationEdit) {
	rotation := theRotation(ctx)
	cluster.Update(ctx, rotation, func() { edit(&rotation.Spec) })
}

// overdue makes every node so within moments, since a node's age cannot be set.
func overdue(spec *v1alpha1.NodeRotationSpec) {
	spec.Lifetime, spec.DrainTimeout, spec.MinInterval = duration(2*time.Second), duration(time.Second), duration(time.Second)
}

func removal(how v1alpha1.Removal) rotationEdit {
	return func(spec *v1alpha1.NodeRotationSpec) { spec.Removal = how }
}

// hoursFromNow is a range of the day in UTC, which the API's default zone is.
func hoursFromNow(from, to time.Duration) []v1alpha1.Hours {
	now := time.Now().UTC()
	return []v1alpha1.Hours{v1alpha1.Hours(now.Add(from).Format("15:04") + " - " + now.Add(to).Format("15:04"))}
}

func beRotating(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionRotating, metav1.ConditionTrue, append(more, HaveField("Reason", reason))...)
}

func haveStopped(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionRotating, metav1.ConditionFalse, append(more, HaveField("Reason", reason))...)
}

func beCordoned() OmegaMatcher { return HaveField("Spec.Unschedulable", true) }

func beDrained() OmegaMatcher {
	return And(beCordoned(), HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationRetirement, "drained")))
}

func beUntouched() OmegaMatcher {
	return And(Not(beCordoned()), HaveField("Annotations", Not(HaveKey(HavePrefix("understudy.sh/")))))
}

func nodeIsGone(name string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		node := cluster.Node(name)
		return apierrors.IsNotFound(cluster.Client.Get(ctx, client.ObjectKeyFromObject(node), node))
	}
}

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
		Eventually(ctx, theRotation).Should(And(HaveCondition(v1alpha1.ConditionPlanned, metav1.ConditionTrue), beRotating("Waiting")))
		plan := theRotation(ctx).Status.Plan
		Expect(plan).To(HaveLen(3))
		Expect(plan[2].Time.Sub(plan[0].Time.Time)).To(Equal(4 * time.Hour))
		Expect(rotateAt(ctx, "c")).To(Equal(plan[2].Time.UTC().Format(time.RFC3339)))

		cluster.AddNode(ctx, "d")
		joinPool(ctx, "d")
		Eventually(ctx, theRotation).Should(HaveCondition(v1alpha1.ConditionPlanned, metav1.ConditionFalse, Saying(cluster.NodeName("d")), Saying("minInterval (2h")))
		Expect(theRotation(ctx).Status).To(And(HaveField("Plan", plan), HaveField("Unplanned", ConsistOf(HaveField("Reason", v1alpha1.UnplannedNoRoom)))))

		By("giving it the place of one that leaves")
		cluster.Label(ctx, cluster.Node("b"), labelPool, "")
		Eventually(ctx, theRotation).Should(HaveField("Status.Plan", ConsistOf(plan[0], HaveField("Node", cluster.NodeName("d")), plan[2])))
		Eventually(ctx, readNode("b")).Should(beUntouched())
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

var _ = Describe("Retiring a node", func() {
	nodeA := readNode("a")

	// beginHeld leaves node a in mid-drain, behind a stand-in that is not Ready.
	beginHeld := func(ctx context.Context, edits ...rotationEdit) (*Workload, *Pod) {
		GinkgoHelper()
		web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Settle(0)))
		joinPool(ctx, "a")
		rotate(ctx, append([]rotationEdit{overdue}, edits...)...)
		standIn := web.AwaitStandIn(ctx)
		Expect(nodeA(ctx)).To(beCordoned())
		return web, standIn
	}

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
		rotate(ctx, overdue)
		Eventually(ctx, theRotation).Should(haveStopped("CapacityMissing", Saying(cluster.NodeName("a")), Saying("1 nodes are Ready and schedulable, and 2 were")))
		Consistently(ctx, readNode("b")).ShouldNot(beCordoned())

		joinPool(ctx, "c")
		Eventually(ctx, readNode("b")).Should(beDrained())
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

	Context("with the right to remove it", Isolated(OperatorStopped()), func() {
		BeforeEach(func(ctx SpecContext) { install(ctx, "config/components/node-removal/rbac.yaml") })
		startOperator := func(ctx context.Context) { Expect(cluster.Operator().Start(ctx)).To(Succeed()) }

		It("takes five overdue nodes one at a time and an interval apart, through a restart", func(ctx SpecContext) {
			const interval = 4 * time.Second
			old := []string{"a", "b", "c", "d", "e"}
			cluster.AddNode(ctx, "d")
			cluster.AddNode(ctx, "e")
			joinPool(ctx, old...)
			startOperator(ctx)
			rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteNode), func(spec *v1alpha1.NodeRotationSpec) { spec.MinInterval = duration(interval) })

			var last time.Time
			for i, name := range old {
				Eventually(ctx, theRotation).Should(HaveField("Status.AwaitingReplacement", And(Not(BeNil()), HaveField("Node", cluster.NodeName(name)))))
				began := theRotation(ctx).Status.LastRetirementTime.Time
				Expect(began).To(BeTemporally(">=", last.Add(interval)))
				Expect(nodeIsGone(name)(ctx)).To(BeTrue())
				for _, waiting := range old[i+1:] {
					Expect(readNode(waiting)(ctx)).NotTo(beCordoned())
				}
				if last = began; i == 1 {
					Expect(cluster.Operator().Roll(ctx)).To(Succeed())
				}
				if i < len(old)-1 {
					cluster.AddNode(ctx, fmt.Sprint("new-", i))
					joinPool(ctx, fmt.Sprint("new-", i))
				}
			}
		})

		It("neither evicts a pinned pod that lands after the node was chosen, nor removes the node under it", func(ctx SpecContext) {
			startOperator(ctx)
			cluster.Create(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("games"), Spec: v1alpha1.UnderstudySpec{
				Selector: &v1alpha1.LabelSelector{},
				Settings: v1alpha1.Settings{Pin: &v1alpha1.Pin{
					Selector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"busy": "true"}}, MaxSeconds: 3600,
				}},
			}})
			web, standIn := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))
			game := cluster.RunPod(ctx, "game", "a", func(pod *corev1.Pod) { pod.Labels["busy"] = "true" })
			standIn.BecomeReady(ctx)
			Eventually(ctx, web.Original).Should(HaveLeft())

			By("holding even when the webhook cannot be reached")
			cluster.Operator().RouteTo()
			Eventually(ctx, theRotation).Should(beRotating("Retiring", Saying("game is pinned until")))
			Consistently(ctx, game.Current, 6*time.Second).Should(BeServing())
			Expect(nodeIsGone("a")(ctx)).To(BeFalse())

			cluster.Label(ctx, game.Pod, "busy", "")
			Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
		})

		It("hands a protected pod over although the webhook cannot be reached", func(ctx SpecContext) {
			startOperator(ctx)
			web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(time.Second), Protected())
			cluster.Operator().RouteTo()
			joinPool(ctx, "a")
			rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteNode))
			Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
			Expect(web.FewestReadyEndpoints()).To(Equal(1))
		})

		It("evicts the operator's own pod last, and a new leader finishes", func(ctx SpecContext) {
			startOperator(ctx)
			own := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Operator().Namespace(), Name: "leader", Labels: map[string]string{
				"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager",
			}}, Spec: cluster.PodTemplate("leader").Spec}
			// The budget of the operator's Deployment cannot count a pod that only looks the part.
			cluster.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: own.Namespace, Name: "understudy-manager"}})
			own.Spec.NodeName = cluster.NodeName("a")
			cluster.Label(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: own.Namespace}}, "pod-security.kubernetes.io/enforce", "")
			Eventually(ctx, func() error { return cluster.Client.Create(ctx, own) }).Should(Succeed())
			_, standIn := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))

			Expect(cluster.Operator().Roll(ctx)).To(Succeed())
			cluster.Refresh(ctx, own)
			Expect(own.DeletionTimestamp).To(BeNil())
			standIn.BecomeReady(ctx)
			Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
			Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(own), own)).To(MatchError(apierrors.IsNotFound, "be gone"))
		})

		It("is undone by the off switch, and by a deletion while the operator is down", func(ctx SpecContext) {
			startOperator(ctx)
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Operator().Namespace()}}
			web, _ := beginHeld(ctx, removal(v1alpha1.RemovalDeleteNode))
			cluster.Annotate(ctx, namespace, v1alpha1.AnnotationRelease, "true")
			Eventually(ctx, theRotation).Should(haveStopped("Released"))
			Eventually(ctx, nodeA).Should(beUntouched())
			Expect(web.Original(ctx)).To(BeServing())

			cluster.Annotate(ctx, namespace, v1alpha1.AnnotationRelease, "")
			Eventually(ctx, nodeA).Should(beCordoned())
			cluster.Operator().Stop()
			cluster.Delete(ctx, theRotation(ctx))
			startOperator(ctx)
			Eventually(ctx, nodeA).Should(beUntouched())
		})

		It("deletes its Compute Engine instance first, and keeps the Node while that is refused", func(ctx SpecContext) {
			credentials := metadata.Start()
			DeferCleanup(credentials.Stop)
			node := cluster.Node("a")
			cluster.Update(ctx, node, func() { node.Spec.ProviderID = "gce://shop/europe-west1-b/pool-1" })
			var permitted atomic.Bool
			compute := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				defer GinkgoRecover()
				Expect(r.Method + " " + r.RequestURI).To(Equal("DELETE /compute/v1/projects/shop/zones/europe-west1-b/instances/pool-1?requestId=" + string(node.UID)))
				Expect(r.Header.Get("Authorization")).To(Equal("Bearer " + metadata.GoogleToken))
				if !permitted.Load() {
					http.Error(w, `{"error":{"code":403,"message":"Required 'compute.instances.delete' permission"}}`, http.StatusForbidden)
				}
			}))
			DeferCleanup(compute.Close)
			// Google's library looks in these three places, and so finds only the mock.
			cluster.Operator().Options.Env = []string{
				"GOOGLE_APPLICATION_CREDENTIALS=", "HOME=" + GinkgoT().TempDir(), "GCE_METADATA_HOST=" + credentials.URL.Host,
			}
			cluster.Operator().Options.Flags = []string{"--gce-endpoint=" + compute.URL}
			startOperator(ctx)
			joinPool(ctx, "a")
			rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteGCEInstance))

			Eventually(ctx, theRotation).Should(haveStopped("RemovalFailed", Saying("compute.instances.delete")))
			Expect(nodeA(ctx)).To(beCordoned())
			permitted.Store(true)
			Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
		})
	})
})
