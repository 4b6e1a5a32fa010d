// Package drain acts for the pods of a draining node before their evictions come: it starts stand-ins early,
// and on a node with a deadline it starts moves and evicts in time.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/record"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/wake"
)

// parallelWrites is how many of one node's pods are written for at a time.
const parallelWrites = 16

// Reconciler reconciles Nodes.
type Reconciler struct {
	Client client.Client
	Cache  gather.Gatherer
	API    client.Reader
	Events events.Recorder
	Clock  clock.PassiveClock

	// drains has the progress of each draining node, by its name. A new leader works it out afresh.
	drains sync.Map
}

type progress struct {
	drain decide.Drain
	// announced is true once the node has had its event.
	announced bool
}

// Reconcile looks after one node.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	node, err := gather.Get[corev1.Node](ctx, r.Client, "", request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !decide.DescribeNode(node, r.Cache.Config).Draining { // A noted deadline makes a node draining, so there is none to remove.
		r.drains.Delete(request.Name)
		return ctrl.Result{}, nil
	}
	pods, err := r.gather(ctx, node.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	recheckAt, deadlineErr := r.noteDeadline(ctx, node, pods)
	wakeAt, err := r.anticipate(ctx, node, pods)
	if err := errors.Join(deadlineErr, err); err != nil {
		return wake.AfterError(err)
	}
	return wake.At(decide.Earliest(recheckAt, wakeAt), r.Clock.Now()), nil
}

func (r *Reconciler) anticipate(ctx context.Context, node *corev1.Node, pods []*decide.Facts) (wakeAt time.Time, err error) {
	now := r.Clock.Now()
	stored, _ := r.drains.Load(node.Name)
	known, _ := stored.(progress)
	drain := known.drain.Next(pods, now)
	r.drains.Store(node.Name, progress{drain, known.announced || r.announce(node, pods, drain.Held, now)})

	var writes errgroup.Group
	writes.SetLimit(parallelWrites)
	for _, facts := range pods {
		initiative := decide.Anticipate(facts, drain, now)
		wakeAt = decide.Earliest(wakeAt, initiative.WakeAt)
		writes.Go(func() error { return r.act(ctx, facts, initiative, now) })
	}
	return wakeAt, writes.Wait()
}

func (r *Reconciler) gather(ctx context.Context, node string) ([]*decide.Facts, error) {
	pods, err := r.Cache.Pods(ctx, "", store.OnNode(node))
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !kube.Active(&pod) })
	all := make([]*decide.Facts, len(pods))
	for i := range pods {
		if all[i], err = r.Cache.Pod(ctx, &pods[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (r *Reconciler) act(ctx context.Context, facts *decide.Facts, initiative decide.Initiative, now time.Time) (err error) {
	if initiative.Evict {
		if err = kube.Evict(ctx, r.Client, facts.Pod, nil); err == nil {
			r.Events.Publish(facts.Pod, nil, events.EvictedInTime(facts.Node.Name, facts.Node.EndsAt))
		}
	} else if initiative.Request.Trigger != "" {
		err = r.start(ctx, facts, initiative.Request, now)
	}
	if err == nil || apierrors.IsTooManyRequests(err) { // A budget's refusal; the initiative's own time brings another try.
		return nil
	}
	return fmt.Errorf("pod %s/%s: %w", facts.Pod.Namespace, facts.Pod.Name, err)
}

func (r *Reconciler) start(ctx context.Context, facts *decide.Facts, request v1alpha1.Request, now time.Time) error {
	wanted := facts.Record(request, now)
	if wanted == nil {
		return nil
	}
	return record.Writer{Client: r.Client, API: r.API}.Write(ctx, facts, wanted)
}

// announce leaves an event on a node whose drain is held, or would be by a pin.
// A pin brings it forward to the cordon, so it also names the pods whose evictions have yet to come.
func (r *Reconciler) announce(node *corev1.Node, pods []*decide.Facts, drainHeld bool, now time.Time) (announced bool) {
	var held []string
	due := drainHeld
	for _, facts := range pods {
		name := facts.Pod.Namespace + "/" + facts.Pod.Name
		if until, pinned := facts.PinnedUntil(now); pinned {
			due = true
			held = append(held, fmt.Sprintf("%s (pinned until %s)", name, until.UTC().Format(time.RFC3339)))
		} else if facts.HoldsDrain() || decide.Answer(facts, decide.Eviction{}, now).Held() {
			held = append(held, name+" (until its stand-in is available)")
		}
	}
	if due {
		slices.Sort(held)
		r.Events.Publish(node, nil, events.DrainHeld(node.Name, held))
	}
	return due
}
