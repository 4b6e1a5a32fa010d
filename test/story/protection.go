package story

import (
	"context"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy.sh/understudy/api/v1alpha1"
)

// Setting changes an Understudy before it is created. Any function of this shape will do.
type Setting func(*v1alpha1.Understudy)

// Settle sets settleSeconds.
func Settle(d time.Duration) Setting {
	return func(u *v1alpha1.Understudy) { u.Spec.SettleSeconds = new(int32(d.Seconds())) }
}

// Deadline sets readinessDeadlineSeconds.
func Deadline(d time.Duration) Setting {
	return func(u *v1alpha1.Understudy) { u.Spec.ReadinessDeadlineSeconds = new(int32(d.Seconds())) }
}

// MinSurgeTime sets minSurgeTimeSeconds.
func MinSurgeTime(d time.Duration) Setting {
	return func(u *v1alpha1.Understudy) { u.Spec.MinSurgeTimeSeconds = new(int32(d.Seconds())) }
}

// Surge sets surgeReplicas.
func Surge(n int32) Setting { return func(u *v1alpha1.Understudy) { u.Spec.SurgeReplicas = &n } }

// EarlyStart sets earlyStart.
func EarlyStart() Setting { return func(u *v1alpha1.Understudy) { u.Spec.EarlyStart = true } }

// AllowOverlap sets allowOverlap.
func AllowOverlap() Setting { return func(u *v1alpha1.Understudy) { u.Spec.AllowOverlap = true } }

// Mode sets hostageMode.
func Mode(mode v1alpha1.HostageMode) Setting {
	return func(u *v1alpha1.Understudy) { u.Spec.HostageMode = mode }
}

// Mechanism chooses the mechanism by annotation.
func Mechanism(mechanism v1alpha1.Mechanism) Setting {
	return func(u *v1alpha1.Understudy) {
		metav1.SetMetaDataAnnotation(&u.ObjectMeta, v1alpha1.AnnotationEvictionHold, strconv.FormatBool(mechanism == v1alpha1.MechanismHold))
	}
}

// Cover creates an Understudy with the workload's name that targets it. Settings that are not given have the schema's defaults.
func (w *Workload) Cover(ctx context.Context, settings ...Setting) {
	GinkgoHelper()
	kind := must(w.scene.Client.GroupVersionKindFor(w.Object)).Kind
	understudy := &v1alpha1.Understudy{
		ObjectMeta: w.scene.Meta(w.Name),
		Spec:       v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: kind, Name: w.Name}},
	}
	for _, setting := range settings {
		setting(understudy)
	}
	w.scene.Create(ctx, understudy)
}

// AwaitProtected waits until the webhook would hold every pod, or else until the workload's Understudy says that its budget would.
func (w *Workload) AwaitProtected(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		understudy := &v1alpha1.Understudy{}
		if w.scene.Client.Get(ctx, w.key(), understudy) == nil && understudy.Status.Mechanism == v1alpha1.MechanismBudget &&
			meta.IsStatusConditionTrue(understudy.Status.Conditions, v1alpha1.ConditionProtected) {
			return
		}
		for _, pod := range w.Pods(ctx) {
			g.Expect(pod.Evict(ctx, DryRun)).To(BeHeld())
		}
	}).Should(Succeed(), "%s is not protected", w.Name)
}

// Understudy reads the Understudy with the workload's name.
func (w *Workload) Understudy(ctx context.Context) *v1alpha1.Understudy {
	GinkgoHelper()
	understudy := &v1alpha1.Understudy{ObjectMeta: w.scene.Meta(w.Name)}
	w.scene.Refresh(ctx, understudy)
	return understudy
}

// Configure changes the settings of the workload's Understudy. To see a state that a short time would end,
// start with a long one, and shorten it afterwards.
func (w *Workload) Configure(ctx context.Context, settings ...Setting) {
	GinkgoHelper()
	understudy := &v1alpha1.Understudy{ObjectMeta: w.scene.Meta(w.Name)}
	w.scene.Update(ctx, understudy, func() {
		for _, setting := range settings {
			setting(understudy)
		}
	})
}

// StartMove cordons the original's node and asks for its eviction, which has to be held.
// Use it in place of Drain where the pods are counted: on a busy machine a drainer's retry
// may overtake the controller, and the ReplicaSet then makes a short-lived third pod.
func (w *Workload) StartMove(ctx context.Context) {
	GinkgoHelper()
	original := w.Original(ctx)
	w.scene.Cordon(ctx, original.Node())
	Expect(original.Evict(ctx)).To(BeHeld())
	// A webhook that had no time to learn of the cordon records a plain eviction, which a drainer's retry puts right.
	Eventually(ctx, func() bool {
		handovers := w.Handovers(ctx)
		plain := slices.ContainsFunc(handovers, func(handover v1alpha1.Handover) bool {
			return handover.Spec.Trigger == v1alpha1.TriggerEviction && !handover.Status.Phase.Ended()
		})
		if plain {
			original.Evict(ctx)
		}
		return len(handovers) > 0 && !plain
	}).Should(BeTrue(), "the drain is not on record")
}

// AwaitMoved waits until a stand-in has taken the original's place.
func (w *Workload) AwaitMoved(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, w.Handover).Should(HavePhase(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver))
	Expect(w.Original(ctx)).To(HaveLeft())
}

// Move is StartMove and AwaitMoved, for a workload with a StartUp.
func (w *Workload) Move(ctx context.Context) {
	GinkgoHelper()
	w.StartMove(ctx)
	w.AwaitMoved(ctx)
}

// MinAvailable describes a budget, by a number or a percentage.
func MinAvailable(value string) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse(value))}
}

// MaxUnavailable describes a budget, by a number or a percentage.
func MaxUnavailable(value string) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.Parse(value))}
}

// AddBudget creates a user's budget, over the workload unless it has a selector, and waits until it has a status.
func (w *Workload) AddBudget(ctx context.Context, spec policyv1.PodDisruptionBudgetSpec) *policyv1.PodDisruptionBudget {
	GinkgoHelper()
	if spec.Selector == nil {
		spec.Selector = &metav1.LabelSelector{MatchLabels: w.Labels()}
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: w.scene.Meta(w.Name), Spec: spec}
	w.scene.Create(ctx, budget)
	Eventually(ctx, func() int64 {
		w.scene.Refresh(ctx, budget)
		return budget.Status.ObservedGeneration
	}).Should(BeNumerically(">", 0))
	return budget
}
