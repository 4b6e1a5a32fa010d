// Package eviction is the webhook that holds evictions. Every replica serves it, from its own cache.
package eviction

import (
	"context"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/metrics"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;patch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:webhook:name=eviction-hold.understudy.sh,path=/observe-eviction,mutating=false,failurePolicy=ignore,sideEffects=NoneOnDryRun,timeoutSeconds=8,groups="",versions=v1,resources=pods/eviction,verbs=create,admissionReviewVersions=v1

const (
	// patience is the longest that a refusal is kept waiting. One that came too late would let the eviction through.
	patience = 500 * time.Millisecond
	// lastResort is how long the reads may take in all that could still turn an allowance into a refusal.
	// Giving up on them allows the eviction, as answering too late would, so they are worth most of the webhook's timeout.
	lastResort = 6 * time.Second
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
	request.due = time.Now().Add(patience)
	ctx, cancel := context.WithTimeout(ctx, lastResort)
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

// awaitAdoption lets the controller finish first, since the ReplicaSet would answer this eviction with a third pod.
// It then decides again: the stand-in may have been lost meanwhile.
func (w *Webhook) awaitAdoption(ctx context.Context, request request, verdict decide.Verdict) decide.Verdict {
	briefly, cancel := request.briefly(ctx)
	defer cancel()
	w.departures.await(briefly, w.Cache.Reader, request.pod)
	request.awaited = true
	if _, fresh, err := w.decide(ctx, request); err == nil {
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
