// Package eviction is the webhook that holds evictions. Every replica serves it, from its own cache.
package eviction

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/record"
	"understudy.sh/understudy/internal/store"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;patch
// +kubebuilder:webhook:name=eviction-hold.understudy.sh,path=/observe-eviction,mutating=false,failurePolicy=ignore,sideEffects=NoneOnDryRun,timeoutSeconds=5,groups="",versions=v1,resources=pods/eviction,verbs=create,admissionReviewVersions=v1

const (
	// patience is the longest that an answer is kept waiting. One that came too late would let the eviction through.
	patience = 500 * time.Millisecond
	// writeTimeout is how long a write goes on after the answer has been given without it.
	writeTimeout = 10 * time.Second
)

// Webhook answers evictions.
type Webhook struct {
	// Client's reads wait until the cache has its own writes.
	Client client.Client
	// Cache's reads do not wait, and API's go to the API server.
	Cache gather.Gatherer
	API   client.Reader
	Clock clock.PassiveClock
	// Identity is the operator's own user name.
	Identity string

	departures departures
	// capped lines up the records that count against --max-optional-handovers.
	capped sync.Mutex
}

// SetupWithManager serves the webhook, leader or not.
func (w *Webhook) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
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

	facts, verdict, err := w.decide(ctx, w.Cache, request)
	if err != nil {
		return failOpen(ctx, err)
	}
	if request.dryRun || verdict.Allowed == decide.AllowFinishing {
		return respond(verdict, request)
	}
	verdict = w.recordInTime(ctx, request, facts, verdict)
	if verdict.Allowed == decide.AllowStandInAvailable && !decide.FinishBlocked(facts.Handover) {
		verdict = w.awaitAdoption(ctx, request, verdict)
	}
	count(facts, verdict)
	return respond(verdict, request)
}

// decide counts capped moves through counter, and reads all else from the cache.
func (w *Webhook) decide(ctx context.Context, counter gather.Gatherer, request request) (*decide.Facts, decide.Verdict, error) {
	facts, err := w.Cache.Named(ctx, request.pod.Namespace, request.pod.Name)
	if err != nil {
		return nil, decide.Verdict{}, err
	}
	if !request.isFor(facts.Pod) {
		return facts, decide.Verdict{Allowed: decide.AllowGone}, nil
	}
	if facts.Policy.Protects() {
		capped, err := counter.Handovers(ctx, "", store.Capped)
		if err != nil {
			return nil, decide.Verdict{}, err
		}
		request.CappedMoves = len(capped)
	}
	verdict := decide.Answer(facts, request.Eviction, w.Clock.Now())
	if (verdict.Allowed == decide.AllowNotReady || verdict.Allowed == decide.AllowStandIn) && w.refresh(ctx, facts) {
		verdict = decide.Answer(facts, request.Eviction, w.Clock.Now())
	}
	return facts, verdict, nil
}

// refresh reads the pod past the cache. A pod that turned Ready a moment ago may already be the only one that serves.
func (w *Webhook) refresh(ctx context.Context, facts *decide.Facts) bool {
	live, _ := gather.Get[corev1.Pod](ctx, w.API, facts.Pod.Namespace, facts.Pod.Name)
	if live == nil || live.ResourceVersion == facts.Pod.ResourceVersion {
		return false
	}
	fresh, err := w.Cache.Pod(ctx, live)
	if err == nil {
		*facts = *fresh
	}
	return err == nil
}

// recordInTime starts the write that a verdict needs. If that is slow the verdict stands, and the write goes on behind it.
func (w *Webhook) recordInTime(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) decide.Verdict {
	if verdict.Record == nil && (verdict.Cause != v1alpha1.CausePinned || facts.Pod.Annotations[v1alpha1.AnnotationPinnedAt] != "") {
		return verdict
	}
	recorded := make(chan decide.Verdict, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		final, err := w.record(ctx, request, facts, verdict)
		if final.Held() && definite(err) {
			// With no record there is no clock, and the hold would never end.
			final = decide.Verdict{Allowed: decide.AllowCannotMove, Message: fmt.Sprintf("Understudy cannot hold this eviction: %v", err)}
		}
		if err != nil && !apierrors.IsConflict(err) {
			ctrl.LoggerFrom(ctx).Error(err, "Recording an eviction", "held", final.Held())
		}
		recorded <- final
	}()
	select {
	case final := <-recorded:
		return final
	case <-ctx.Done():
		return verdict
	}
}

func (w *Webhook) record(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) (decide.Verdict, error) {
	if verdict.Record == nil { // A pin that has no clock yet: no leader, or one that is about to start it.
		return verdict, kube.Annotate(ctx, w.Client, facts.Pod, facts.PinAnnotations(w.Clock.Now()))
	}
	if decide.Capped(verdict.Record.Spec.Trigger) && !decide.Underway(facts.Handover) {
		// Count again, this time with what this replica has just recorded.
		w.capped.Lock()
		defer w.capped.Unlock()
		freshFacts, fresh, err := w.decide(ctx, gather.Gatherer{Reader: w.Client}, request)
		if err != nil {
			return verdict, err
		}
		if facts, verdict = freshFacts, fresh; verdict.Record == nil {
			return verdict, nil
		}
	}
	return verdict, record.Writer{Client: w.Client, API: w.API}.Write(ctx, facts, verdict.Record)
}

// definite is true for a refusal that the next try would meet too: a policy, missing rights, or a kind that is gone.
func definite(err error) bool {
	return decide.Refusal(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsUnauthorized(err) || meta.IsNoMatchError(err)
}

// awaitAdoption lets the controller finish first, since the ReplicaSet would answer this eviction with a third pod.
// It then decides again: the stand-in may have been lost meanwhile.
func (w *Webhook) awaitAdoption(ctx context.Context, request request, verdict decide.Verdict) decide.Verdict {
	w.departures.await(ctx, w.Cache.Reader, request.pod)
	if _, fresh, err := w.decide(context.WithoutCancel(ctx), w.Cache, request); err == nil {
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
