package watcher

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// Pod is one pod's life. Each time is when the watcher first saw it so, and is zero until then.
type Pod struct {
	Name, Node string
	// StandIn is true if the pod began as one.
	StandIn                                               bool
	Created, Scheduled, Ready, Adopted, Terminating, Gone time.Time

	serving bool
	// ended is how it came to terminate.
	ended string
}

// Sample is a number of ready endpoints, and since when.
type Sample struct {
	At    time.Time
	Ready int
}

// Record is what has happened to a workload since Begin.
type Record struct {
	// Originals are the pods that were there at the start, and Created those that came later, oldest first.
	Originals, Created []Pod
	// Endpoints has every change in the Service's ready endpoints, after the starting number.
	Endpoints []Sample
	// FewestReadyEndpoints also counts dips in serving pods that were too brief to reach the Service.
	FewestReadyEndpoints int
	// FewestAvailableReplicas is the lowest in the workload's status.
	FewestAvailableReplicas int
	// SpecWrites counts changes to the workload's spec, by anyone.
	SpecWrites int
}

// Downtime is how long the Service has had no ready endpoint.
func (r Record) Downtime(until time.Time) (total time.Duration) {
	for _, sample := range slices.Backward(r.Endpoints) {
		if sample.At.Before(until) {
			if sample.Ready == 0 {
				total += until.Sub(sample.At)
			}
			until = sample.At
		}
	}
	return total
}

// Workload is the watcher's view of one workload.
type Workload struct {
	key client.ObjectKey
	mu  *sync.Mutex

	pods                          map[types.UID]*Pod
	order                         []*Pod
	slices                        map[types.UID]int
	serving, endpoints, available int
	generation                    int64
	strangers                     []string

	began    time.Time
	floor    int
	writable bool
	dips     []error
	record   Record
}

// Begin waits until the workload has this many ready endpoints, and as many available replicas if it reports any.
// From then on it records, and fewer ready endpoints are a violation.
func (w *Workload) Begin(ctx context.Context, replicas int) error {
	var state string
	if err := poll(ctx, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		state = fmt.Sprintf("%d serving pods, %d ready endpoints and %d available replicas", w.serving, w.endpoints, w.available)
		if w.serving != replicas || w.endpoints != replicas || w.generation > 0 && w.available != replicas {
			return false
		}
		w.began, w.floor = time.Now(), replicas
		w.record = Record{Endpoints: []Sample{{w.began, replicas}}, FewestReadyEndpoints: replicas, FewestAvailableReplicas: w.available}
		return true
	}); err != nil {
		return fmt.Errorf("%s has %s, not %d: %w", w.key, state, replicas, err)
	}
	return nil
}

// SetFloor sets the fewest ready endpoints that are no violation from now on. Before raising it, call Watcher.Sync.
func (w *Workload) SetFloor(floor int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.floor = floor
}

// Floor is the fewest ready endpoints that are no violation.
func (w *Workload) Floor() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.floor
}

// Record returns what the watcher has seen so far.
func (w *Workload) Record() Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	record := w.record
	record.Endpoints = slices.Clone(record.Endpoints)
	for _, pod := range w.order {
		if pod.Created.After(w.began) {
			record.Created = append(record.Created, *pod)
		} else if pod.Gone.IsZero() || pod.Gone.After(w.began) {
			record.Originals = append(record.Originals, *pod)
		}
	}
	return record
}

func (w *Workload) observePod(pod *corev1.Pod, deleted bool) {
	now := time.Now()
	_, labelled := pod.Labels[v1alpha1.LabelHandover]
	life := w.pods[pod.UID]
	if life == nil {
		life = &Pod{Name: pod.Name, StandIn: labelled, Created: now}
		w.pods[pod.UID], w.order = life, append(w.order, life)
	}
	note := func(moment *time.Time, reached bool) {
		if reached && moment.IsZero() {
			*moment = now
		}
	}
	life.Node = pod.Spec.NodeName
	note(&life.Scheduled, life.Node != "")
	note(&life.Ready, cluster.Ready(pod))
	note(&life.Adopted, life.StandIn && replicaSetOf(pod) != "")
	note(&life.Terminating, pod.DeletionTimestamp != nil || deleted)
	note(&life.Gone, deleted)
	if evicted(pod) {
		life.ended = "evicted"
	}

	switch serving := cluster.Serving(pod) && !deleted; {
	case serving && !life.serving:
		life.serving = true
		w.serving++
	case !serving && life.serving:
		life.serving = false
		w.serving--
		w.fellTo(w.serving, "pod "+pod.Name+" stopped serving: "+whyNotServing(pod, deleted))
	}
}

func evicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool { return condition.Type == corev1.DisruptionTarget })
}

func whyNotServing(pod *corev1.Pod, deleted bool) string {
	switch {
	case evicted(pod):
		return "it was evicted"
	case pod.DeletionTimestamp == nil && !deleted:
		return "it is not Ready"
	case hasLowestCost(pod):
		return "it was deleted in favour of a stand-in"
	case pod.Labels[v1alpha1.LabelHandover] != "":
		return "it was a stand-in, and was deleted"
	}
	return "it was deleted"
}

func (w *Workload) observeSlice(slice *discoveryv1.EndpointSlice, deleted bool) {
	ready := 0
	for _, endpoint := range slice.Endpoints {
		if !deleted && endpoint.Conditions.Ready != nil && *endpoint.Conditions.Ready {
			ready++
		}
	}
	change := ready - w.slices[slice.UID]
	w.slices[slice.UID] = ready
	w.endpoints += change
	if change != 0 {
		w.record.Endpoints = append(w.record.Endpoints, Sample{time.Now(), w.endpoints})
	}
	if change < 0 {
		w.fellTo(w.endpoints, "its Service lost an endpoint")
	}
}

func (w *Workload) fellTo(ready int, cause string) {
	w.record.FewestReadyEndpoints = min(w.record.FewestReadyEndpoints, ready)
	if ready < w.floor {
		w.dips = append(w.dips, fmt.Errorf("%s fell to %d ready endpoints, below %d, at %s: %s%s",
			w.key, ready, w.floor, time.Now().Format(timeOfDay), cause, w.latestPods()))
	}
}

const timeOfDay = "15:04:05.000"

// latestPods tells the lives of the workload's last few pods, a line each.
func (w *Workload) latestPods() string {
	var text strings.Builder
	for _, pod := range w.order[max(0, len(w.order)-w.floor-5):] {
		fmt.Fprintf(&text, "\n  %s on %s:", pod.Name, pod.Node)
		for i, at := range []time.Time{pod.Created, pod.Ready, pod.Adopted, pod.Terminating} {
			if !at.IsZero() {
				fmt.Fprintf(&text, " %s %s", []string{"created", "Ready", "adopted", cmp.Or(pod.ended, "deleted")}[i], at.Format(timeOfDay))
			}
		}
	}
	return text.String()
}

func (w *Workload) observeController(object client.Object, available int32) {
	w.available = int(available)
	w.record.FewestAvailableReplicas = min(w.record.FewestAvailableReplicas, w.available)
	if object.GetGeneration() > w.generation && object.GetDeletionTimestamp() == nil {
		w.record.SpecWrites++
	}
	w.generation = object.GetGeneration()
	w.observeWriters(object)
}

// The field managers that may write a workload's spec, by prefix. Whoever else does is taken for the operator.
var users = []string{cluster.UserAgent, "kubectl", "kube-controller-manager", "rollouts-controller"}

func (w *Workload) observeWriters(object client.Object) {
	for _, entry := range object.GetManagedFields() {
		user := slices.ContainsFunc(users, func(prefix string) bool { return strings.HasPrefix(entry.Manager, prefix) })
		if !user && !slices.Contains(w.strangers, entry.Manager) && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			w.strangers = append(w.strangers, entry.Manager)
		}
	}
}

// AllowSpecWrites stops counting a write to the workload's spec as a violation, whoever makes it.
func (w *Workload) AllowSpecWrites() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writable = true
}

func (w *Workload) violations() []error {
	errs := slices.Clone(w.dips)
	if len(w.strangers) > 0 && !w.writable {
		errs = append(errs, fmt.Errorf("the spec of %s was written by %s", w.key, strings.Join(w.strangers, " and ")))
	}
	return errs
}
