package eviction

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/record"
)

const (
	// writeTimeout is how long a write goes on after the answer has been given without it.
	writeTimeout = 10 * time.Second
	// longestRetry is more than any drainer leaves between two tries.
	longestRetry = 6 * time.Minute
)

// failure is a run of failed attempts to record one pod's eviction.
type failure struct {
	since time.Time
	last  error
}

// recordInTime starts the write that a verdict needs. If that is slow the verdict stands, and the write goes on behind it.
func (w *Webhook) recordInTime(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) decide.Verdict {
	if verdict.Record == nil && (verdict.Cause != v1alpha1.CausePinned || facts.Pod.Annotations[v1alpha1.AnnotationPinnedAt] != "") {
		return verdict
	}
	recorded := make(chan decide.Verdict, 1)
	go func(verdict decide.Verdict) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		verdict, err := w.record(ctx, request, facts, verdict)
		w.noteOutcome(ctx, facts, err)
		recorded <- verdict
	}(verdict)
	briefly, cancel := request.briefly(ctx)
	defer cancel()
	select {
	case verdict = <-recorded:
	case <-briefly.Done():
	}
	// With no record there is no clock, and the hold would never end. What is kept in memory here can only shorten one.
	if failed, ok := w.failure(facts); ok && verdict.Held() && (definite(failed.last) || w.Clock.Since(failed.since) >= facts.Policy.Deadline) {
		return decide.Verdict{Allowed: decide.AllowCannotMove, Message: fmt.Sprintf("Understudy cannot hold this eviction: %v", failed.last)}
	}
	return verdict
}

func (w *Webhook) record(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) (decide.Verdict, error) {
	if verdict.Record == nil { // A pin that has no clock yet: no leader, or one that is about to start it.
		return verdict, kube.Annotate(ctx, w.Client, facts.Pod, facts.PinAnnotations(w.Clock.Now()))
	}
	if decide.Capped(verdict.Record.Spec.Trigger) && !decide.Underway(facts.Handover) {
		// Count again, this time with what this replica has just recorded.
		w.capped.Lock()
		defer w.capped.Unlock()
		if again, err := w.answer(ctx, gather.Gatherer{Reader: w.Client}, request, facts); err == nil && again.Record == nil {
			return again, nil
		}
	}
	return verdict, record.Writer{Client: w.Client, API: w.API}.Write(ctx, facts, verdict.Record)
}

func (w *Webhook) noteOutcome(ctx context.Context, facts *decide.Facts, err error) {
	if err == nil || apierrors.IsConflict(err) {
		w.unrecorded.Delete(facts.Pod.UID)
		return
	}
	ctrl.LoggerFrom(ctx).Error(err, "Recording an eviction")
	failed, ongoing := w.failure(facts)
	if !ongoing {
		failed.since = w.Clock.Now()
	}
	w.unrecorded.Set(facts.Pod.UID, failure{failed.since, err}, longestRetry)
}

func (w *Webhook) failure(facts *decide.Facts) (failure, bool) {
	entry, _ := w.unrecorded.Get(facts.Pod.UID)
	failed, ok := entry.(failure)
	return failed, ok
}

// definite is true for a refusal that the next try would meet too: a policy, missing rights, or a kind that is gone.
func definite(err error) bool {
	return decide.Refusal(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsUnauthorized(err) || meta.IsNoMatchError(err)
}
