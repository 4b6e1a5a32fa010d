package probe

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"understudy.sh/understudy/internal/decide"
)

const (
	calmInterval  = 10 * time.Second
	alertInterval = time.Second

	// A run of like results counts once it has this many, and has lasted for one of the times below.
	convincing = 3
	proofTime  = 2 * time.Second
	// failureTime outlasts a replica's shutdown, since a false alarm rewrites every status twice.
	failureTime = 7 * time.Second
	// doubtTime is for failures that may say nothing of the webhook: those of a replica that has
	// just started and is not yet behind the Service, and those of the API server itself.
	doubtTime = 30 * time.Second
)

// State is what the probes so far have shown. The zero value knows nothing.
type State struct {
	// Known is false until a probe has succeeded, or enough have failed.
	Known bool
	// Fault is the likely cause of the webhook being unreachable, or zero.
	Fault decide.Finding

	webhooks            Webhooks
	successes, failures run
}

// Reachable reports whether the webhook is known to answer.
func (s State) Reachable() bool {
	return s.Known && s.Fault.Reason == ""
}

// FaultIn returns why the webhook holds no eviction in a namespace, or zero if nothing is known to be wrong.
func (s State) FaultIn(namespace *corev1.Namespace) decide.Finding {
	if !s.Reachable() || s.webhooks.Reach(namespace) {
		return s.Fault
	}
	return decide.Finding{
		Reason:  ReasonOutOfReach,
		Message: fmt.Sprintf("the webhook's namespaceSelector leaves out namespace %s", namespace.Name),
	}
}

// Proves reports whether the webhook is sure to hold evictions in a namespace.
func (s State) Proves(namespace *corev1.Namespace) bool {
	return s.proven() && s.webhooks.allReach(namespace)
}

func (s State) proven() bool { return s.successes.lasted(proofTime) }

// after adds one attempt. Proof is slow to come and quick to go; a fault is the other way round.
func (s State) after(attempt attempt, now time.Time) State {
	if attempt.fault.Reason == "" {
		if !equality.Semantic.DeepEqual(s.webhooks, attempt.webhooks) {
			s.successes = run{}
		}
		s = State{Known: true, webhooks: attempt.webhooks, successes: s.successes.add(now)}
		if attempt.mixed {
			s.successes = run{}
		}
		return s
	}
	s.successes, s.failures = run{}, s.failures.add(now)
	patience := failureTime
	if !s.Known || attempt.fault.Reason == ReasonProbeFailed {
		patience = doubtTime
	}
	// The first wording of a cause stays, since an error's text may differ from one try to the next.
	if s.failures.lasted(patience) && s.Fault.Reason != attempt.fault.Reason {
		s.Known, s.Fault = true, attempt.fault
	}
	return s
}

func (s State) differs(other State) bool {
	return s.Known != other.Known || s.Fault != other.Fault || s.proven() != other.proven() ||
		!equality.Semantic.DeepEqual(s.webhooks, other.webhooks)
}

func (s State) interval() time.Duration {
	if s.proven() {
		return calmInterval
	}
	return alertInterval
}

// run is a series of like results.
type run struct {
	count       int
	first, last time.Time
}

func (r run) add(now time.Time) run {
	if r.count == 0 {
		r.first = now
	}
	return run{r.count + 1, r.first, now}
}

func (r run) lasted(duration time.Duration) bool {
	return r.count >= convincing && r.last.Sub(r.first) >= duration
}
