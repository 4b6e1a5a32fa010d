package operator

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastHeadroom is how much garbage may gather between two collections, however small the heap. The manifests set a low GOGC,
// which suits a large cache. A small one would then be collected every hundred evictions, and that shows in their latency.
const leastHeadroom = 16 << 20

// keepHeadroom raises GOGC while the heap is small, since Go has no setting for that. It looks again after each collection.
func keepHeadroom() {
	configured := debug.SetGCPercent(-1)
	var adjust func(struct{})
	adjust = func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(configured, live[0].Value.Uint64()))
		runtime.AddCleanup(new(*int), adjust, struct{}{})
	}
	adjust(struct{}{})
}

func gcPercent(configured int, liveBytes uint64) int {
	if configured < 0 { // GOGC=off
		return configured
	}
	return max(configured, int(100*leastHeadroom/max(liveBytes, leastHeadroom/2)))
}
