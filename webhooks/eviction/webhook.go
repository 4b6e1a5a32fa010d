// Package eviction is the webhook that holds evictions. Every replica serves it, from its own cache.
package eviction

import (
	"context"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/store"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:webhook:name=eviction-hold.understudy.sh,path=/observe-eviction,mutating=false,failurePolicy=ignore,sideEffects=NoneOnDryRun,timeoutSeconds=5,groups="",versions=v1,resources=pods/eviction,verbs=create,admissionReviewVersions=v1

const (
	// patience is the longest that a refusal is kept waiting. One that came too late would let the eviction through.
	patience = 500 * time.Millisecond
	// lastResort is just under the webhook's timeout.
	lastResort = 4 * time.Second
)

// Webhook answers evictions.
type Webhook struct {
	// Client's reads wait until the cache has its own writes.
	Client client.Client
	// Cache's reads do not wait, and API's go to the API server.
	Cache gather.Gatherer
	API   client.Reader
	Clock clock.Clock
	// Identity is the operator's own user name.
	Identity string

	departures departures
	// capped lines up the records that count against --max-optional-handovers.
	capped sync.Mutex
	// unrecorded has a failure for the UID of each pod whose latest record did not land.
	unrecorded *cache.Expiring
}

// SetupWithManager serves the webhook, leader or not.
func (w *Webhook) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	w.unrecorded = cache.NewExpiringWithClock(w.Clock)
	// A recovered panic would be a refusal with code 500, which fails a drain. Unrecovered, it fails the call, which is ignored.
	mgr.GetWebhookServer().Register(v1alpha1.WebhookPath, &admission.Webhook{Handler: w, RecoverPanic: new(false)})
	return w.departures.watch(ctx, mgr.GetCache())
}

// Handle answers one eviction. Whatever goes wrong in here, it is allowed, as it would be without Understudy.
func (w *Webhook) Handle(ctx context.Context, review admission.Request) admission.Response {
	request, err := parse(review, w.Identity)
	if err != nil {
		return failOpen(ctx, err)
	}
	if request.pod.Name == v1alpha1.ProbePodName {
		return respond(decide.Verdict{Cause: v1alpha1.CauseProbe, Message: "this name is reserved for Understudy's probe of its own webhook"}, request)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	facts, verdict, err := w.decide(ctx, request)
	if err != nil {
		return failOpen(ctx, err)
	}
	if request.dryRun || verdict.Allowed == decide.AllowFinishing {
		return respond(verdict, request)
	}
	verdict = w.recordInTime(ctx, request, facts, verdict)
	if verdict.Imminent {
		verdict = w.awaitAdoption(ctx, request, verdict)
	}
	count(facts, verdict)
	return respond(verdict, request)
}

func (w *Webhook) decide(ctx context.Context, request request) (*decide.Facts, decide.Verdict, error) {
	facts, err := w.Cache.Named(ctx, request.pod.Namespace, request.pod.Name)
	if err != nil {
		return nil, decide.Verdict{}, err
	}
	if !request.isFor(facts.Pod) {
		return facts, decide.Verdict{Allowed: decide.AllowGone}, nil
	}
	verdict, err := w.answer(ctx, w.Cache, request, facts)
	if err == nil && w.refresh(ctx, request, facts, verdict) {
		verdict, err = w.answer(ctx, w.Cache, request, facts)
	}
	return facts, verdict, err
}

func (w *Webhook) answer(ctx context.Context, counter gather.Gatherer, request request, facts *decide.Facts) (decide.Verdict, error) {
	if facts.Policy.Protects() {
		capped, err := counter.Handovers(ctx, "", store.Capped)
		if err != nil {
			return decide.Verdict{}, err
		}
		request.CappedMoves = len(capped)
		if request.Siblings, err = counter.OtherHandovers(ctx, facts.Handover, facts.Pod.Namespace, store.OwnedBy(facts.Workload.Ref.UID)); err != nil {
			return decide.Verdict{}, err
		}
	}
	return decide.Answer(facts, request.Eviction, w.Clock.Now()), nil
}

// refresh reads past the cache where a verdict rests on something that has often just changed, and reports whether it had.
// A pod that turned Ready a moment ago may already be the only one that serves, and a drainer evicts straight after its cordon.
func (w *Webhook) refresh(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) bool {
	live := gather.Gatherer{Reader: w.API, Config: w.Cache.Config}
	switch {
	case verdict.Allowed == decide.AllowNotReady || verdict.Allowed == decide.AllowStandIn:
		// Giving up on this read allows the eviction, as answering too late would, so it is worth more than the usual patience.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastResort)
		defer cancel()
		pod, _ := gather.Get[corev1.Pod](ctx, live.Reader, facts.Pod.Namespace, facts.Pod.Name)
		if pod == nil || pod.ResourceVersion == facts.Pod.ResourceVersion {
			return false
		}
		if fresh, err := w.Cache.Pod(ctx, pod); err == nil {
			*facts = *fresh
			return true
		}
	case (verdict.Record != nil || verdict.Cause == v1alpha1.CauseTooManyMoves) && !facts.Node.Draining && !request.Descheduler && !request.dryRun:
		if node, _ := live.Node(ctx, facts.Pod.Spec.NodeName); node.Draining {
			facts.Node = node
			return true
		}
	}
	return false
}

// awaitAdoption lets the controller finish first, since the ReplicaSet would answer this eviction with a third pod.
// It then decides again: the stand-in may have been lost meanwhile.
func (w *Webhook) awaitAdoption(ctx context.Context, request request, verdict decide.Verdict) decide.Verdict {
	w.departures.await(ctx, w.Cache.Reader, request.pod)
	if _, fresh, err := w.decide(context.WithoutCancel(ctx), request); err == nil {
		return fresh
	}
	return verdict
}

func count(facts *decide.Facts, verdict decide.Verdict) {
	metrics.EvictionsObserved.WithLabelValues(strconv.FormatBool(facts.Policy.Protects() || verdict.Held())).Inc()
	if verdict.Held() {
		metrics.EvictionsHeld.Inc()
	}
	if verdict.WouldHold {
		metrics.EvictionsWouldHold.Inc()
	}
}
