package main

import "github.com/prometheus/procfs"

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
