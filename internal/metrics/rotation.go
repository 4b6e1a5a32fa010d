package metrics

import "github.com/prometheus/client_golang/prometheus"

// Retirements is counted by the leader.
var Retirements = factory.NewCounterVec(prometheus.CounterOpts{
	Name: "understudy_node_retirements_total",
	Help: "Retirements of nodes that have ended, by outcome: retired, timed_out (with pods still there) or called_off.",
}, []string{"outcome"})
