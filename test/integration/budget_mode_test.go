//go:build integration

package integration_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

var byBudget = Mechanism(v1alpha1.MechanismBudget)

func ownBudgets(ctx context.Context) []policyv1.PodDisruptionBudget {
	GinkgoHelper()
	var list policyv1.PodDisruptionBudgetList
	Expect(cluster.Client.List(ctx, &list, client.InNamespace(cluster.Namespace), client.HasLabels{v1alpha1.LabelOwned})).To(Succeed())
	return list.Items
}

// awaitBudget waits until the scene has one budget of Understudy's, and it is that which refuses the pod.
func awaitBudget(ctx context.Context, pod *Pod) policyv1.PodDisruptionBudget {
	GinkgoHelper()
	Eventually(ctx, answerFor(pod)).Should(HaveField("Cause()", policyv1.DisruptionBudgetCause))
	var budget policyv1.PodDisruptionBudget
	Eventually(ctx, ownBudgets).Should(And(HaveLen(1), ContainElement(Not(BeZero()), &budget)))
	return budget
}

// deployBehindBudget deploys web in budget mode.
func deployBehindBudget(ctx context.Context, options ...Option) *Workload {
	GinkgoHelper()
	web := cluster.Deploy(ctx, "web", append([]Option{Covered(byBudget, Settle(0))}, options...)...)
	awaitBudget(ctx, web.Original(ctx))
	return web
}

func chooseHold(ctx context.Context, web *Workload, hold bool) {
	GinkgoHelper()
	cluster.Annotate(ctx, web.Understudy(ctx), v1alpha1.AnnotationEvictionHold, strconv.FormatBool(hold))
}

// keepAsking sends a dry-run eviction every few milliseconds. The function that it returns stops that, and fails the spec unless each got 429.
func keepAsking(ctx context.Context, pod *Pod) (expectAllRefused func()) {
	asking, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	var (
		done       sync.WaitGroup
		asked      int
		notRefused []string
	)
	connection, key := cluster.Connection, client.ObjectKeyFromObject(pod.Pod)
	done.Go(func() {
		for ; asking.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if answer := connection.Evict(ctx, key, DryRun); !apierrors.IsTooManyRequests(answer.Err) {
				notRefused = append(notRefused, answer.String())
			}
			asked++
		}
	})
	return func() {
		GinkgoHelper()
		stop()
		done.Wait()
		AddReportEntry("dry-run evictions", asked)
		Expect(asked).To(BeNumerically(">", 1))
		Expect(notRefused).To(BeEmpty())
	}
}

var _ = Describe("Budget mode", func() {
	It("keeps a closed budget over the workload, and moves a drained pod with one stand-in", func(ctx SpecContext) {
		web := deployBehindBudget(ctx)
		Expect(ownBudgets(ctx)).To(ConsistOf(And(
			HaveField("Name", "understudy-web"),
			HaveField("OwnerReferences", ConsistOf(HaveField("UID", web.Understudy(ctx).UID))),
			HaveField("Spec", policyv1.PodDisruptionBudgetSpec{
				Selector:       &metav1.LabelSelector{MatchLabels: web.Labels()},
				MaxUnavailable: new(intstr.FromInt32(0)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
			}))))
		before := ownBudgets(ctx)[0]

		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		standIn.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())

		Expect(web.StandInsCreated()).To(Equal(1))
		Expect(awaitBudget(ctx, standIn).UID).To(Equal(before.UID), "a move needs no lifting")
	})

	It("says which nodes a drainer that skips closed budgets will leave alone, where the hold lets it drain them", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, StartUp(0))
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Status.DisruptionsAllowed", BeZero())))
		Eventually(ctx, web.Understudy).Should(HaveCondition(v1alpha1.ConditionUnobstructed, metav1.ConditionFalse, Saying(cluster.NodeName("a"))))

		chooseHold(ctx, web, true)
		Eventually(ctx, ownBudgets).Should(BeEmpty())
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	It("switches either way, idle or in mid-move, with no eviction let through", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		expectAllRefused := keepAsking(ctx, web.Original(ctx))
		thereAndBack := func() {
			chooseHold(ctx, web, false)
			awaitBudget(ctx, web.Original(ctx))
			chooseHold(ctx, web, true)
			Eventually(ctx, ownBudgets).Should(BeEmpty())
		}

		thereAndBack()
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		thereAndBack()
		chooseHold(ctx, web, false)
		awaitBudget(ctx, web.Original(ctx))
		expectAllRefused()

		standIn.BecomeReady(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, standIn.Current).Should(BeAdopted())
	})

	It("holds a pod itself while a sibling's stand-in could open the budget", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, Replicas(2))
		cluster.Cordon(ctx, "a")
		web.AwaitStandIn(ctx)
		for _, original := range web.Originals(ctx) {
			Eventually(ctx, answerFor(original)).Should(BeHeld())
		}
		cluster.Uncordon(ctx, "a")
	})

	It("names the budget of an Understudy with the longest name", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Covered(byBudget, func(u *v1alpha1.Understudy) { u.Name = strings.Repeat("n", 253) }))
		budget := awaitBudget(ctx, web.Original(ctx))

		cluster.Delete(ctx, &budget)
		Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("UID", Not(Equal(budget.UID)))), "a deleted budget comes back")
	})

	It("covers a bare ReplicaSet", func(ctx SpecContext) {
		deployBehindBudget(ctx, BareReplicaSet(), StartUp(0))
		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
	})

	Describe("never puts two budgets on a pod", func() {
		It("when the user has one first, until that is deleted", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web")
			users := web.AddBudget(ctx, MaxUnavailable("1"))
			web.Cover(ctx, byBudget)
			Eventually(ctx, answerFor(web.Original(ctx))).Should(BeHeld())
			Consistently(ctx, ownBudgets).Should(BeEmpty())

			cluster.Delete(ctx, users)
			awaitBudget(ctx, web.Original(ctx))
		})

		It("when the user adds one later", func(ctx SpecContext) {
			web := deployBehindBudget(ctx, StartUp(0))
			web.AddBudget(ctx, policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(1))})

			Eventually(ctx, ownBudgets).Should(BeEmpty())
			Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeHeld())
			Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		})

		It("when two Understudies have one target", func(ctx SpecContext) {
			web := deployBehindBudget(ctx)
			expectAllRefused := keepAsking(ctx, web.Original(ctx))

			web.Cover(ctx, byBudget, func(u *v1alpha1.Understudy) { u.Name = "first" })
			Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Name", "understudy-first")))
			expectAllRefused()

			cluster.Delete(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("first")})
			Eventually(ctx, ownBudgets).Should(ConsistOf(HaveField("Name", "understudy-web")))
		})

		It("and leaves alone a user's budget that has its name", func(ctx SpecContext) {
			web := cluster.Deploy(ctx, "web")
			users := &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("understudy-web"), Spec: MinAvailable("7")}
			cluster.Create(ctx, users)
			web.Cover(ctx, byBudget)

			Eventually(ctx, answerFor(web.Original(ctx))).Should(BeHeld())
			Consistently(ctx, ownBudgets).Should(BeEmpty())
			cluster.Refresh(ctx, users)
			Expect(users.Spec).To(Equal(MinAvailable("7")))
		})
	})

	Describe("has no budget", func() {
		DescribeTable("while it protects nothing", func(ctx SpecContext, set func(context.Context, *Workload, bool)) {
			web := deployBehindBudget(ctx)
			set(ctx, web, true)
			Eventually(ctx, answerFor(web.Original(ctx))).Should(BeAllowed())
			Expect(ownBudgets(ctx)).To(BeEmpty())

			set(ctx, web, false)
			awaitBudget(ctx, web.Original(ctx))
		},
			Entry("in mode off", func(ctx context.Context, web *Workload, on bool) {
				web.Configure(ctx, Mode(map[bool]v1alpha1.HostageMode{true: v1alpha1.HostageOff, false: v1alpha1.HostageAlways}[on]))
			}),
			Entry("in a released namespace", func(ctx context.Context, _ *Workload, on bool) {
				cluster.Annotate(ctx, cluster.NamespaceObject(), v1alpha1.AnnotationRelease, strconv.FormatBool(on))
			}),
			Entry("for a workload that cannot be handed over", func(ctx context.Context, web *Workload, on bool) {
				web.Change(ctx, func(deployment *appsv1.Deployment) {
					if deployment.Spec.Strategy = (appsv1.DeploymentStrategy{}); on {
						deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
					}
				})
			}),
		)

		It("while its selector matches another workload's pod", func(ctx SpecContext) {
			web := deployBehindBudget(ctx)
			migration := cluster.RunPod(ctx, "migration", "b", func(pod *corev1.Pod) {
				pod.Labels = web.Labels()
			})
			Eventually(ctx, ownBudgets).Should(BeEmpty())
			// Not sooner: a stranger that turns Ready opens any budget, a moment before the webhook can know.
			expectAllRefused := keepAsking(ctx, web.Original(ctx))
			Expect(migration.Evict(ctx)).To(BeAllowed())

			awaitBudget(ctx, web.Original(ctx))
			expectAllRefused()
		})
	})

	Describe("lifts the budget for one pod, holds its sibling meanwhile, and puts the budget back", func() {
		DescribeTable("when", func(ctx SpecContext, setting Setting, cause func(context.Context, *Pod)) {
			web := deployBehindBudget(ctx, Replicas(2), OnNode("a", "b"), Covered(byBudget, setting))
			leaving, sibling := web.Originals(ctx)[0], web.Originals(ctx)[1]
			expectAllRefused := keepAsking(ctx, sibling)
			web.AllowDipTo(1)

			cause(ctx, leaving)
			Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())

			awaitBudget(ctx, sibling)
			expectAllRefused()
		},
			Entry("its hold has ended", Deadline(2*time.Second), func(context.Context, *Pod) {}),
			Entry("it is released", Settle(0), func(ctx context.Context, pod *Pod) {
				cluster.Annotate(ctx, pod.Pod, v1alpha1.AnnotationRelease, "true")
			}),
			Entry("its node is released", Settle(0), func(ctx context.Context, _ *Pod) {
				cluster.Annotate(ctx, cluster.Node("a"), v1alpha1.AnnotationRelease, "true")
			}),
			Entry("its node has a deadline, and the mode is voluntary-only", Mode(v1alpha1.HostageVoluntaryOnly), func(ctx context.Context, _ *Pod) {
				cluster.Taint(ctx, "a", corev1.Taint{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)})
			}),
			Entry("its node has no time left", MinSurgeTime(2*time.Hour), func(ctx context.Context, _ *Pod) {
				cluster.Taint(ctx, "a", corev1.Taint{Key: v1alpha1.TaintTerminating, Value: strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)})
			}),
		)
	})

	It("lifts a budget that an unready sibling keeps shut, once the stand-in is available", func(ctx SpecContext) {
		web := deployBehindBudget(ctx, Replicas(2), OnNode("a", "b"))
		web.AllowDipTo(1)
		web.Originals(ctx)[1].BecomeUnready(ctx)

		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)
		Consistently(ctx, ownBudgets, time.Second).Should(HaveLen(1))
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, standIn.Current).Should(BeAdopted())
		awaitBudget(ctx, standIn)
	})

	It("writes nothing when idle, scaled or restarted, and obeys the operator's off switch", Isolated(Proxied(), OperatorFlags("--mechanism=budget")),
		func(ctx SpecContext) {
			workloads := cluster.DeployMany(ctx, 3, "web", Covered(), StartUp(0))
			Eventually(ctx, ownBudgets).Should(HaveLen(3))
			writes := recordWrites()

			workloads[0].Scale(ctx, 0)
			workloads[1].Scale(ctx, 3)
			Expect(cluster.Operator().Roll(ctx)).To(Succeed())
			Expect(cluster.Operator().Leader(ctx)).Error().NotTo(HaveOccurred())
			Consistently(writes, 4*time.Second).ShouldNot(ContainElement(ContainSubstring("poddisruptionbudgets")))

			own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Operator().Namespace()}}
			cluster.Annotate(ctx, own, v1alpha1.AnnotationRelease, "true")
			Eventually(ctx, ownBudgets).Should(BeEmpty())
			Eventually(ctx, cluster.Events).Should(HaveEvent(decide.ReasonBudgetLifted, Saying("Released")))
		})
})
