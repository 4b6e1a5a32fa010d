package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

// WebhookReachable is set by every replica. It is a vector with no labels, so that it has no value before the probe has one.
var WebhookReachable = factory.NewGaugeVec(prometheus.GaugeOpts{
	Name: "understudy_webhook_reachable",
	Help: "1 if this replica's dry-run evictions reach the webhook through the API server, and 0 if they do not.",
}, nil)

// Workloads is set by the leader.
var Workloads = factory.NewGaugeVec(prometheus.GaugeOpts{
	Name: "understudy_workloads",
	Help: "Workloads that an Understudy or ClusterUnderstudy covers, by whether their evictions would be held, and how or why not.",
}, []string{"protected", "reason"})
