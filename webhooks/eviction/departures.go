package eviction

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
)

// departures wakes the requests that wait for a pod to start terminating.
type departures struct {
	mutex sync.Mutex
	// next is closed when any pod leaves. Few requests ever wait, and none for long, so each simply looks again.
	next chan struct{}
}

func (d *departures) watch(ctx context.Context, informers cache.Informers) error {
	informer, err := informers.GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, object any) {
			if pod, _ := object.(*corev1.Pod); !kube.Active(pod) {
				d.signal()
			}
		},
		DeleteFunc: func(any) { d.signal() },
	})
	return err
}

func (d *departures) signal() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.next != nil {
		close(d.next)
		d.next = nil
	}
}

func (d *departures) subscribe() <-chan struct{} {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.next == nil {
		d.next = make(chan struct{})
	}
	return d.next
}

// await returns once a pod is leaving, or the context ends.
func (d *departures) await(ctx context.Context, reader client.Reader, key client.ObjectKey) {
	for {
		next := d.subscribe()
		if pod, _ := gather.Get[corev1.Pod](ctx, reader, key.Namespace, key.Name); !kube.Active(pod) {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
	}
}
