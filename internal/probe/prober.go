// Package probe finds out whether the API server reaches the webhook. A failed call admits the eviction without a word,
// so every replica tries the whole path with a dry run.
package probe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:namespace=understudy-system,groups="",resources=services,verbs=get

// Prober keeps the State up to date. Its methods may be called at any time, from any goroutine.
type Prober struct {
	Client client.Client
	Cache  gather.Gatherer
	API    client.Reader
	Clock  clock.PassiveClock

	state atomic.Pointer[State]

	mu          sync.Mutex
	subscribers []func()
}

// State returns what is known now.
func (p *Prober) State() State {
	return ptr.Deref(p.state.Load(), State{})
}

// Changes is for a controller's WatchesRawSource. It enqueues the requests that affected returns
// whenever the State's fault, reach or proof changes.
func (p *Prober) Changes(affected func(context.Context) []ctrl.Request) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.subscribers = append(p.subscribers, func() {
			for _, request := range affected(ctx) {
				queue.Add(request)
			}
		})
		return nil
	})
}

// Reconcile probes once.
func (p *Prober) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	attempt, err := p.attempt(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	before := p.State()
	after := before.after(attempt, p.Clock.Now())
	p.state.Store(&after)
	if after.differs(before) {
		p.announce(ctx, before, after)
	}
	return ctrl.Result{RequeueAfter: after.interval()}, nil
}

func (p *Prober) announce(ctx context.Context, before, after State) {
	switch log := ctrl.LoggerFrom(ctx); {
	case after.Reachable() && !before.Reachable():
		metrics.WebhookReachable.WithLabelValues().Set(1)
		log.Info("The API server reaches the webhook")
	case after.Fault != before.Fault:
		metrics.WebhookReachable.WithLabelValues().Set(0)
		log.Error(nil, "Evictions may not be held", "reason", after.Fault.Reason, "cause", after.Fault.Message)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, notify := range p.subscribers {
		notify()
	}
}

// SetupWithManager starts probing, leader or not.
func (p *Prober) SetupWithManager(mgr ctrl.Manager) error {
	options := wake.Options(1)
	options.NeedLeaderElection = new(false)
	options.ReconciliationTimeout = time.Minute // The API server may wait 30 s for a webhook.
	probe := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	return ctrl.NewControllerManagedBy(mgr).
		Named("probe").
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue.Add(ctrl.Request{})
			return nil
		})).
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, probe, builder.WithPredicates(predicate.Or(hasWebhook(), lostWebhook()))).
		Watches(&corev1.Pod{}, probe, builder.WithPredicates(p.servingChanged())).
		WithOptions(options).
		Complete(p)
}

func hasWebhook() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(object client.Object) bool {
		configuration, ok := object.(*admissionv1.ValidatingWebhookConfiguration)
		return ok && len(WebhooksIn(*configuration)) > 0
	})
}

func lostWebhook() predicate.Predicate {
	changed := predicate.NewPredicateFuncs(func(client.Object) bool { return false })
	changed.UpdateFunc = func(e event.UpdateEvent) bool { return hasWebhook().Generic(event.GenericEvent{Object: e.ObjectOld}) }
	return changed
}

// servingChanged passes pods beside the operator that start or stop serving, so that an upgrade ends the proof at once.
func (p *Prober) servingChanged() predicate.Predicate {
	relevant := func(object client.Object) bool {
		pod, ok := object.(*corev1.Pod)
		return ok && pod.Namespace == p.Cache.Config.Namespace && serving(pod)
	}
	changed := predicate.NewPredicateFuncs(relevant)
	changed.UpdateFunc = func(e event.UpdateEvent) bool { return relevant(e.ObjectOld) != relevant(e.ObjectNew) }
	return changed
}
