package eviction

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/store"
)

func (w *Webhook) decide(ctx context.Context, request request) (*decide.Facts, decide.Verdict, error) {
	facts, err := w.gather(ctx, request)
	if err != nil {
		return nil, decide.Verdict{}, err
	}
	verdict, err := w.answer(ctx, w.Cache, request, facts)
	if err == nil && w.refresh(ctx, request, facts, verdict) {
		verdict, err = w.answer(ctx, w.Cache, request, facts)
	}
	return facts, verdict, err
}

// gather returns the facts of the request's pod, which may be gone, or newer than this cache.
func (w *Webhook) gather(ctx context.Context, request request) (*decide.Facts, error) {
	for _, reader := range []client.Reader{w.Cache.Reader, w.API} {
		pod, err := gather.Get[corev1.Pod](ctx, reader, request.pod.Namespace, request.pod.Name)
		if err != nil {
			return nil, err
		}
		if request.isFor(pod) {
			return w.Cache.Pod(ctx, pod)
		}
	}
	return &decide.Facts{}, nil
}

// answer adds what else is moving, and decides.
func (w *Webhook) answer(ctx context.Context, from gather.Gatherer, request request, facts *decide.Facts) (decide.Verdict, error) {
	if !facts.Policy.Protects() {
		return decide.Answer(facts, request.Eviction, w.Clock.Now()), nil
	}
	namespace, workload := facts.Pod.Namespace, store.OwnedBy(facts.Workload.Ref.UID)
	capped, cappedErr := from.Handovers(ctx, "", store.Capped)
	siblings, err := from.OtherHandovers(ctx, facts.Handover, namespace, workload)
	request.CappedMoves, request.Siblings = len(capped), siblings
	if err == nil && facts.Policy.Mechanism == v1alpha1.MechanismBudget {
		request.ReplicaSets, err = from.ReplicaSets(ctx, namespace, workload)
	}
	return decide.Answer(facts, request.Eviction, w.Clock.Now()), errors.Join(cappedErr, err)
}

// refresh reads past the cache where a verdict rests on something that may just have changed, and reports whether it had.
func (w *Webhook) refresh(ctx context.Context, request request, facts *decide.Facts, verdict decide.Verdict) bool {
	switch {
	// A pod that turned Ready a moment ago may already be the only one that serves.
	case verdict.Allowed == decide.AllowNotReady || verdict.Allowed == decide.AllowStandIn:
		if pod, changed := w.reread(ctx, facts.Pod); changed && pod != nil {
			if fresh, err := w.Cache.Pod(ctx, pod); err == nil {
				*facts = *fresh
				return true
			}
		}
	// If the controller has not finished with a stand-in, it may know better, or this cache may be as far behind as it is.
	case verdict.Allowed == decide.AllowStandInAvailable && (request.awaited || !verdict.Imminent):
		if standIn, changed := w.reread(ctx, facts.StandIn); changed {
			facts.StandIn = standIn
			return true
		}
	// A drainer evicts straight after its cordon.
	case (verdict.Record != nil || verdict.Cause == v1alpha1.CauseTooManyMoves) && !facts.Node.Draining && !request.Descheduler && !request.dryRun:
		ctx, cancel := request.briefly(ctx)
		defer cancel()
		if node, _ := (gather.Gatherer{Reader: w.API, Config: w.Cache.Config}).Node(ctx, facts.Pod.Spec.NodeName); node.Draining {
			facts.Node = node
			return true
		}
	}
	return false
}

// reread returns a pod as it is now, which is nil if it is gone. One that cannot be read counts as unchanged.
func (w *Webhook) reread(ctx context.Context, cached *corev1.Pod) (pod *corev1.Pod, changed bool) {
	pod, err := gather.Get[corev1.Pod](ctx, w.API, cached.Namespace, cached.Name)
	return pod, err == nil && (pod == nil || pod.ResourceVersion != cached.ResourceVersion)
}
