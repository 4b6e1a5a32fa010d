// Package rotation plans the retirements of each NodeRotation's nodes, and carries them out one at a time.
package rotation

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/gce"
	"understudy.sh/understudy/internal/rotation"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups=apps.understudy.sh,resources=noderotations,verbs=list;watch
// +kubebuilder:rbac:groups=apps.understudy.sh,resources=noderotations/status,verbs=update
// +kubebuilder:rbac:groups="",resources=nodes,verbs=patch

const (
	// retryDelay is kubectl's pause before it asks again for a refused eviction. A removal that fails waits as long.
	retryDelay = 5 * time.Second
	// replanDelay is how often a plan that is not being followed is brought up to date.
	replanDelay = time.Minute
	// concurrentWrites bounds the node patches in flight.
	concurrentWrites = 16
)

// Reconciler reconciles NodeRotations.
type Reconciler struct {
	Client client.Client
	Cache  gather.Gatherer
	// API reads past the cache.
	API    client.Reader
	GCE    gce.Client
	Events events.Recorder
	Clock  clock.PassiveClock

	// clientset is what kubectl's drain library takes.
	clientset kubernetes.Interface
	// checks has the last rotation.Check of each NodeRotation, by name.
	checks sync.Map
}

// pass is one reconcile of a NodeRotation that exists.
type pass struct {
	*Reconciler
	pool
	now  time.Time
	rule rotation.Rule
	// plan is what is followed, and shown what is written.
	plan, shown rotation.Plan
	// status is what the NodeRotation's is to become.
	status *v1alpha1.NodeRotationStatus
	// news are published once the status is written.
	news   []news
	wakeAt time.Time
}

// Reconcile takes one step. Each is written to the status before it is acted on, so that a new leader can resume it.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	found, err := r.gather(ctx, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	if found.rotation == nil {
		r.checks.Delete(request.Name)
		return wake.AfterError(r.mark(ctx, found.strays, nil))
	}
	p := &pass{Reconciler: r, pool: found, now: r.Clock.Now(), status: found.rotation.Status.DeepCopy()}
	p.status.ObservedGeneration, p.status.Nodes = p.rotation.Generation, int32(len(p.members))

	stepErr := p.step(ctx)
	if err := errors.Join(stepErr, p.writeStatus(ctx)); err != nil {
		return wake.AfterError(err)
	}
	return wake.At(p.wakeAt, r.Clock.Now()), nil
}

func (p *pass) step(ctx context.Context) error {
	var invalid error
	p.rule, invalid = rotation.RuleOf(&p.rotation.Spec)
	halt, halted := p.halt(invalid)
	if p.status.Retiring != nil {
		if ended, err := p.retire(ctx, halt); ended || err != nil {
			return err
		}
	}
	p.makePlan(invalid)
	marksErr := p.markNodes(ctx)
	switch {
	case halted:
		p.status.AwaitingReplacement = nil
		p.report(halt)
	case p.status.Retiring == nil:
		return errors.Join(marksErr, p.beginNext(ctx))
	}
	return marksErr
}

// halt returns why no node may be retired, if none may.
func (p *pass) halt(invalid error) (state, bool) {
	switch {
	case p.released:
		return released(p.Cache.Config.Namespace), true
	case invalid != nil:
		return invalidRule(invalid), true
	case p.rotation.Spec.Suspend:
		return suspended(), true
	}
	return state{}, false
}

func (p *pass) makePlan(invalid error) {
	if invalid == nil {
		var nodes []rotation.Node
		var last time.Time
		hash := rotation.Hash(&p.rotation.Spec)
		for _, node := range p.members {
			if p.stage(node) == "" && !p.describe(node).HasDeadline() {
				nodes = append(nodes, rotation.NodeOf(node, p.rotation, hash))
			}
		}
		if p.status.LastRetirementTime != nil {
			last = p.status.LastRetirementTime.Time
		}
		p.plan = rotation.Make(p.rule, nodes, last, p.now)
		p.shown = p.plan.Shown(nodes, p.now)
	}
	p.status.Plan, p.status.Unplanned = p.shown.Status(p.rule)
	p.report(planned(p.plan, p.status.Unplanned, invalid).with(p.plan.ShortDrains(p.rule), anyTime(&p.rotation.Spec)))

	// A node that did not fit becomes overdue if it outlives its lifetime, and then has another chance.
	if len(p.plan.Misfits) > 0 {
		p.wake(p.plan.Misfits[0].Expires)
	}
	if len(p.plan.Slots) > 0 {
		p.wake(p.plan.Slots[0].Time)
	}
}

// wake asks for another pass at a time, or in a while if that has passed.
func (p *pass) wake(at time.Time) {
	if !at.After(p.now) {
		at = p.now.Add(replanDelay)
	}
	p.wakeAt = decide.Earliest(p.wakeAt, at)
}

// stage is how far a member's retirement has come.
func (p *pass) stage(node *corev1.Node) rotation.Stage {
	if rotation.MarksOf(node).Stage == rotation.Drained {
		return rotation.Drained
	}
	if retiring := p.status.Retiring; retiring != nil && retiring.UID == node.UID {
		return rotation.Draining
	}
	return ""
}

// markNodes shows each node its time, and takes the marks and the cordon off any that should not have them.
func (p *pass) markNodes(ctx context.Context) error {
	if p.released {
		return p.mark(ctx, append(p.strays, p.members...), nil)
	}
	wanted := make(map[string]rotation.Marks, len(p.members))
	for _, slot := range p.shown.Slots {
		wanted[slot.Node] = rotation.Marks{Rotation: p.rotation.Name, At: slot.Time}
	}
	nodes := p.strays
	for _, node := range p.members {
		switch p.stage(node) {
		case rotation.Draining:
			continue
		case rotation.Drained:
			wanted[node.Name] = rotation.MarksOf(node)
		}
		nodes = append(nodes, node)
	}
	if err := p.mark(ctx, nodes, wanted); err != nil {
		return err
	}
	p.status.RuleHash = rotation.Hash(&p.rotation.Spec)
	return nil
}

// mark gives nodes their wanted marks, which for a node with no entry are none.
func (r *Reconciler) mark(ctx context.Context, nodes []*corev1.Node, wanted map[string]rotation.Marks) error {
	var writes errgroup.Group
	writes.SetLimit(concurrentWrites)
	for _, node := range nodes {
		writes.Go(func() error { return rotation.Mark(ctx, r.Client, node, wanted[node.Name]) })
	}
	return writes.Wait()
}

func (p *pass) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.status, &p.rotation.Status) {
		return nil
	}
	changed := p.rotation.DeepCopy()
	changed.Status = *p.status
	if err := p.Client.Status().Update(ctx, changed); err != nil {
		return err
	}
	p.publish()
	return nil
}
