// Package budget keeps the PodDisruptionBudget of each Understudy in budget mode, and removes it without a gap.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/probe"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=create;patch;delete

// Reconciler reconciles the budgets of Understudies.
type Reconciler struct {
	// Client's reads wait until the cache has its own writes, and Cache's do not.
	Client client.Client
	Cache  gather.Gatherer
	API    client.Reader
	Prober *probe.Prober
	Events events.Recorder
	Clock  clock.PassiveClock

	informers cache.Informers
	indexing  sync.Once
	// inUse is false until the first budget is met, so that a cluster with none pays for neither the label index nor pod events.
	inUse atomic.Bool
}

// Reconcile looks after one Understudy's budget.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	guard, err := r.gather(ctx, request.NamespacedName)
	if guard == nil {
		return ctrl.Result{}, err
	}
	step := decide.NextForBudget(guard, r.Clock.Now())
	switch {
	case step.Delete && step.Why.Reason == decide.ReasonSwitchedToHold && r.holdJustBroke(ctx, request.Namespace):
		return ctrl.Result{RequeueAfter: time.Second}, nil
	case step.Delete:
		err = r.remove(ctx, guard, step.Why)
	case step.Write == nil:
	case guard.Budget == nil:
		err = r.create(ctx, guard, step.Write)
	case !equality.Semantic.DeepEqual(guard.Budget, step.Write):
		err = r.Client.Patch(ctx, step.Write, client.MergeFromWithOptions(guard.Budget, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return wake.AfterError(err)
	}
	return wake.At(step.WakeAt, r.Clock.Now()), nil
}

// holdJustBroke asks once more, since the proof may be some seconds old and a budget that has gone is not put back.
func (r *Reconciler) holdJustBroke(ctx context.Context, namespace string) bool {
	reached, err := probe.Send(ctx, r.Client, namespace)
	return !reached && !decide.Refusal(err) // A tenant's policy that refuses the probe says nothing of the webhook.
}

// create first looks for a user's budget that the cache has yet to hear of, as when one manifest has both that and the Understudy.
// It leaves out those with our label, of which a namespace may have thousands.
func (r *Reconciler) create(ctx context.Context, guard *decide.Guard, budget *policyv1.PodDisruptionBudget) error {
	notOurs, err := labels.Parse("!" + v1alpha1.LabelOwned)
	if err != nil {
		return err
	}
	var users policyv1.PodDisruptionBudgetList
	if err := r.API.List(ctx, &users, client.InNamespace(budget.Namespace), client.MatchingLabelsSelector{Selector: notOurs}); err != nil {
		return fmt.Errorf("reading the namespace's budgets: %w", err)
	}
	for i := range users.Items {
		if slices.ContainsFunc(guard.Pods, func(pod *decide.Facts) bool { return kube.Selects(users.Items[i].Spec.Selector, pod.Pod.Labels) }) {
			return apierrors.NewConflict(policyv1.Resource("poddisruptionbudgets"), users.Items[i].Name, errors.New("it selects the same pods"))
		}
	}
	return r.Client.Create(ctx, budget)
}

func (r *Reconciler) remove(ctx context.Context, guard *decide.Guard, why decide.Finding) error {
	if err := kube.Delete(ctx, r.Client, guard.Budget.DeepCopy()); err != nil {
		return fmt.Errorf("deleting the budget: %w", err)
	}
	ctrl.LoggerFrom(ctx).Info("Removed a budget", "budget", guard.Budget.Name, "reason", why.Reason, "detail", why.Message)
	if guard.Understudy != nil {
		r.Events.Publish(guard.Understudy, guard.Budget, events.BudgetRemoved(guard.Budget.Name, why.Reason, why.Message))
	}
	return nil
}
