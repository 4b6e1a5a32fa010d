package cluster

import (
	"slices"
	"sync"
)

// freeze stalls the watches of some resources, or of all if it names none. The zero value stalls nothing.
type freeze struct {
	resources []string
	thawed    chan struct{}
}

// FreezeCaches keeps the events of these resources, or of all, from the replicas until thaw is called, once or more.
// It needs OperatorOptions.Proxied.
func (o *Operator) FreezeCaches(resources ...string) (thaw func()) {
	if !o.Options.Proxied {
		panic("FreezeCaches needs a proxied operator")
	}
	thawed := make(chan struct{})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.freeze = freeze{resources, thawed}
	return sync.OnceFunc(func() { close(thawed) })
}

func (o *Operator) passWatch(resource string) {
	stall(o.Options.Lag)
	o.mu.Lock()
	frozen := o.freeze
	o.mu.Unlock()
	if frozen.thawed != nil && (len(frozen.resources) == 0 || slices.Contains(frozen.resources, resource)) {
		<-frozen.thawed
	}
}
