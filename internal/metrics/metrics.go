// Package metrics declares Understudy's metrics. No label's values grow with the number of pods or workloads.
package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/store"
)

// The classes of a surge.
const (
	ClassVoluntary   = "voluntary"
	ClassInvoluntary = "involuntary"
)

var factory = promauto.With(ctrlmetrics.Registry)

// Counted by the replica that answers. Dry runs are not counted.
var (
	EvictionsObserved = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "understudy_eviction_attempts_observed_total",
		Help: "Evictions that reached the webhook, by whether the pod is protected.",
	}, []string{"protected"})
	EvictionsHeld = factory.NewCounter(prometheus.CounterOpts{
		Name: "understudy_evictions_held_total",
		Help: "Evictions answered with 429. Each retry counts.",
	})
	EvictionsWouldHold = factory.NewCounter(prometheus.CounterOpts{
		Name: "understudy_evictions_would_hold_total",
		Help: "Evictions allowed only because hostageMode is off.",
	})
)

// WebhookReachable is set by every replica. It is a vector with no labels, so that it has no value before the probe has one.
var WebhookReachable = factory.NewGaugeVec(prometheus.GaugeOpts{
	Name: "understudy_webhook_reachable",
	Help: "1 if this replica's dry-run evictions reach the webhook through the API server, and 0 if they do not.",
}, nil)

// Kept by the leader.
var (
	Workloads = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "understudy_workloads",
		Help: "Workloads that an Understudy or ClusterUnderstudy covers, by whether their evictions would be held, and how or why not.",
	}, []string{"protected", "reason"})
	Surges = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "understudy_surges_total",
		Help: "Stand-ins created. The class is involuntary on a node with a deadline.",
	}, []string{"class"})
	HoldsRelaxed = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "understudy_hold_relaxed_total",
		Help: "Holds that ended without the move being finished.",
	}, []string{"reason"})
	HandoverDuration = factory.NewHistogram(prometheus.HistogramOpts{
		Name:    "understudy_handover_duration_seconds",
		Help:    "Time from the request for a move to its completion.",
		Buckets: []float64{1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600},
	})
	Retirements = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "understudy_node_retirements_total",
		Help: "Retirements of nodes that have ended, by outcome: retired, timed_out (with pods still there) or called_off.",
	}, []string{"outcome"})
)

// A series that first appears at 1 shows no increase, so an alert would miss the first event.
func init() {
	EvictionsObserved.WithLabelValues("true")
	EvictionsObserved.WithLabelValues("false")
	Surges.WithLabelValues(ClassVoluntary)
	Surges.WithLabelValues(ClassInvoluntary)
	for _, reason := range []v1alpha1.HandoverReason{
		v1alpha1.ReasonDeadlineExceeded, v1alpha1.ReasonNodeDeadline, v1alpha1.ReasonStandInRefused, v1alpha1.ReasonReleased,
	} {
		HoldsRelaxed.WithLabelValues(string(reason))
	}
}

// WatchOldestHold adds the age of the oldest hold, which every replica reads from its cache at each scrape.
func WatchOldestHold(cache gather.Gatherer, clock clock.PassiveClock) {
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "understudy_oldest_blocked_eviction_seconds",
		Help: "How long the oldest eviction that is still held has been held.",
	}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		handovers, _ := cache.Handovers(ctx, "", store.Underway) // None, until the cache has started.
		var oldest time.Duration
		for i := range handovers {
			if decide.Holds(handovers[i].Spec.Trigger) {
				oldest = max(oldest, clock.Since(decide.RequestedAt(&handovers[i])))
			}
		}
		return oldest.Seconds()
	})
}
