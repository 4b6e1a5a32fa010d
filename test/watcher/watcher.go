// Package watcher checks what must hold throughout every move: that no ready endpoint is lost, that nobody but
// the user writes a workload's spec, and that nothing is left behind.
//
// It works from watches, so it sees every state, however brief.
package watcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// Watcher watches a namespace, or all of them.
// A workload is a Deployment or bare ReplicaSet, the Service of its name, and the pods with that name as cluster.LabelApp.
type Watcher struct {
	client    client.WithWatch
	namespace string
	stop      context.CancelFunc

	mu        sync.Mutex
	workloads map[client.ObjectKey]*Workload
	progress  []progress
	failures  []error
}

// progress is how far the watch of one kind has got, in resourceVersions.
type progress struct {
	latest uint64
	live   map[types.UID]uint64
}

func kinds() []client.ObjectList {
	return []client.ObjectList{&corev1.PodList{}, &discoveryv1.EndpointSliceList{}, &appsv1.DeploymentList{}, &appsv1.ReplicaSetList{}}
}

// Start watches until Stop. The context bounds only the start.
func Start(ctx context.Context, c *cluster.Connection, namespace string) (*Watcher, error) {
	w := &Watcher{client: c.Client, namespace: namespace, workloads: map[client.ObjectKey]*Workload{}}
	for range kinds() {
		w.progress = append(w.progress, progress{live: map[types.UID]uint64{}})
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	w.stop = stop
	for kind, list := range kinds() {
		objects, err := w.list(ctx, list)
		if err == nil {
			for _, object := range objects {
				w.observe(kind, object, false)
			}
			err = w.follow(watching, kind, list)
		}
		if err != nil {
			stop()
			return nil, err
		}
	}
	return w, nil
}

// Stop stops watching. What was recorded can still be read.
func (w *Watcher) Stop() { w.stop() }

func (w *Watcher) list(ctx context.Context, list client.ObjectList) (objects []client.Object, err error) {
	if err := w.client.List(ctx, list, client.InNamespace(w.namespace)); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(client.Object); ok {
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}

// follow uses no informer, which would paper over a gap in the watch with a new list.
func (w *Watcher) follow(ctx context.Context, kind int, list client.ObjectList) error {
	events, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.client.Watch(ctx, list, &client.ListOptions{Namespace: w.namespace, Raw: &options})
		},
	})
	if err != nil {
		return err
	}
	go func() {
		for event := range events.ResultChan() {
			if object, ok := event.Object.(client.Object); ok && ctx.Err() == nil {
				w.observe(kind, object, event.Type == watch.Deleted)
			}
		}
		if ctx.Err() == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.failures = append(w.failures, fmt.Errorf("the watch of %T broke off, so a violation may have been missed", list))
		}
	}()
	return nil
}

func (w *Watcher) observe(kind int, object client.Object, deleted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen, at := &w.progress[kind], version(object.GetResourceVersion())
	seen.latest, seen.live[object.GetUID()] = max(seen.latest, at), at
	if deleted {
		delete(seen.live, object.GetUID())
	}
	of := func(name string) *Workload {
		return w.workload(client.ObjectKey{Namespace: object.GetNamespace(), Name: name})
	}
	switch object := object.(type) {
	case *corev1.Pod:
		of(object.Labels[cluster.LabelApp]).observePod(object, deleted)
	case *discoveryv1.EndpointSlice:
		of(object.Labels[discoveryv1.LabelServiceName]).observeSlice(object, deleted)
	case *appsv1.Deployment:
		of(object.Name).observeController(object, object.Status.AvailableReplicas)
	case *appsv1.ReplicaSet:
		if metav1.GetControllerOf(object) == nil {
			of(object.Name).observeController(object, object.Status.AvailableReplicas)
		} else {
			of(object.Spec.Template.Labels[cluster.LabelApp]).observeWriters(object)
		}
	}
}

// Workload returns the record of a workload, which need not exist yet.
func (w *Watcher) Workload(key client.ObjectKey) *Workload {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.workload(key)
}

func (w *Watcher) workload(key client.ObjectKey) *Workload {
	if w.workloads[key] == nil {
		w.workloads[key] = &Workload{key: key, mu: &w.mu, pods: map[types.UID]*Pod{}, slices: map[types.UID]int{}}
	}
	return w.workloads[key]
}

// Sync waits until the watcher has seen everything that happened before the call.
func (w *Watcher) Sync(ctx context.Context) error {
	for kind, list := range kinds() {
		objects, err := w.list(ctx, list)
		if err != nil {
			return err
		}
		if err := poll(ctx, func() bool { return w.caughtUp(kind, objects, version(list.GetResourceVersion())) }); err != nil {
			return fmt.Errorf("waiting for the watch of %T: %w", list, err)
		}
	}
	return nil
}

func (w *Watcher) caughtUp(kind int, listed []client.Object, listedAt uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.progress[kind]
	if seen.latest >= listedAt {
		return true
	}
	// A list's version also moves with other namespaces, which this watch never hears of.
	return len(seen.live) == len(listed) && !slices.ContainsFunc(listed, func(object client.Object) bool {
		return seen.live[object.GetUID()] != version(object.GetResourceVersion())
	})
}

// Err reports every violation so far. Call Sync first.
func (w *Watcher) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	errs := append([]error(nil), w.failures...)
	for _, workload := range w.workloads {
		errs = append(errs, workload.violations()...)
	}
	return errors.Join(errs...)
}

func version(resourceVersion string) uint64 {
	number, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return number
}

func poll(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
}
