package main

import (
	"context"
	"errors"
	"strings"

	"github.com/prometheus/procfs"
)

// peakRSS is the operator's since it started, in MiB.
func (l *lab) peakRSS() (float64, error) {
	process, err := procfs.NewProc(l.operator.Replicas()[0].PID())
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}

// cpuSeconds is what the operator has used since it started.
func (l *lab) cpuSeconds() (float64, error) {
	process, err := procfs.NewProc(l.operator.Replicas()[0].PID())
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// effort is what the operator has done since it started. Unlike its CPU time, the bytes allocated do not depend on the machine's load.
type effort struct {
	cpuSeconds, allocated, evictions float64
	// unanswered is the calls that the API server gave up on, and so admitted.
	unanswered float64
}

func (l *lab) effort(ctx context.Context) (effort, error) {
	cpuSeconds, cpuErr := l.cpuSeconds()
	metrics, err := l.own.Scrape(ctx, l.operator.Replicas()[0].MetricsAddress)
	apiServer, apiErr := l.own.Scrape(ctx, strings.TrimPrefix(l.Config.Host, "https://"))
	return effort{
		cpuSeconds: cpuSeconds,
		allocated:  metrics.Sum("go_memstats_alloc_bytes_total"),
		evictions:  metrics.Sum("understudy_eviction_attempts_observed_total"),
		unanswered: apiServer.Sum("apiserver_admission_webhook_fail_open_count"),
	}, errors.Join(cpuErr, err, apiErr)
}
