package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
)

// OperatorOptions configure the operator. The zero value runs one replica with its defaults.
type OperatorOptions struct {
	// Binary is the manager. The default is $TEST_MANAGER, or else bin/manager.
	Binary   string
	Replicas int
	// Flags come after the usual ones.
	Flags []string
	// Env holds more variables, as NAME=value.
	Env []string
	// Proxied puts a proxy between each replica and the API server, for Intercept and FreezeCaches.
	Proxied bool
	// Lag holds up each delivery of each watch for a random time up to this, so that the caches fall behind, and out of step.
	Lag time.Duration
}

// Operator is the real manager, run as local processes under its real service account.
type Operator struct {
	// Options apply to the replicas that start from now on.
	Options OperatorOptions

	cluster *Cluster

	mu       sync.Mutex
	replicas []*Replica
	hook     Hook
	freeze   freeze
}

// Hook decides the fate of a replica's write; see apiproxy.Hook.
type Hook func(replica *Replica, write apiproxy.Write, forward func()) error

// NewOperator prepares an operator with no replica running.
func (c *Cluster) NewOperator(options OperatorOptions) *Operator {
	return &Operator{Options: options, cluster: c}
}

// StartOperator starts an operator, and waits until it holds evictions.
func (c *Cluster) StartOperator(ctx context.Context, options OperatorOptions) (*Operator, error) {
	operator := c.NewOperator(options)
	return operator, operator.Start(ctx)
}

// Namespace is the operator's own.
func (o *Operator) Namespace() string { return o.cluster.installation.namespace }

// Start starts the replicas that are missing, and waits until all are ready and the API server reaches the webhook.
// It does not wait for a leader.
func (o *Operator) Start(ctx context.Context) error {
	for len(o.Replicas()) < max(1, o.Options.Replicas) {
		replica, err := o.Launch(ctx)
		if err != nil {
			return err
		}
		if !replica.Running() {
			return replica.AwaitReady(ctx)
		}
	}
	replicas := o.Replicas()
	for _, replica := range replicas {
		if err := replica.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return await(ctx, "the API server to reach the webhook", func(ctx context.Context) error {
		answer := o.cluster.Evict(ctx, client.ObjectKey{Namespace: "default", Name: v1alpha1.ProbePodName}, Eviction{DryRunInQuery: true})
		if !apierrors.IsTooManyRequests(answer.Err) {
			return fmt.Errorf("the probe was answered with: %s", answer)
		}
		return nil
	})
}

// Replicas returns the running replicas, oldest first.
func (o *Operator) Replicas() []*Replica {
	return slices.DeleteFunc(o.History(), func(replica *Replica) bool { return !replica.Running() })
}

// History returns every replica that has run, oldest first.
func (o *Operator) History() []*Replica {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.replicas)
}

// Leader waits until a running replica leads, and returns it.
func (o *Operator) Leader(ctx context.Context) (leader *Replica, err error) {
	err = await(ctx, "a leader", func(ctx context.Context) error {
		errs := []error{errors.New("no replica leads")}
		for _, replica := range o.Replicas() {
			metrics, err := o.cluster.Scrape(ctx, replica.MetricsAddress)
			if metrics.Sum("leader_election_master_status") > 0 {
				leader = replica
				return nil
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	return leader, err
}

// Followers waits for a leader, and returns the other running replicas.
func (o *Operator) Followers(ctx context.Context) ([]*Replica, error) {
	leader, err := o.Leader(ctx)
	return slices.DeleteFunc(o.Replicas(), func(replica *Replica) bool { return replica == leader }), err
}

// Stop stops every replica as a kubelet would.
func (o *Operator) Stop() {
	for _, replica := range o.Replicas() {
		replica.Stop()
	}
}

// Kill kills every replica.
func (o *Operator) Kill() {
	for _, replica := range o.Replicas() {
		replica.Kill()
	}
}

// Roll replaces the replicas one at a time, each once its successor is ready, as their Deployment would.
func (o *Operator) Roll(ctx context.Context) error {
	for _, old := range o.Replicas() {
		successor, err := o.Launch(ctx)
		if err != nil {
			return err
		}
		if err := successor.AwaitReady(ctx); err != nil {
			return err
		}
		old.Stop()
	}
	return nil
}

// RouteTo sends the API server's calls to these replicas only. With none, the webhook is unreachable.
func (o *Operator) RouteTo(replicas ...*Replica) {
	o.cluster.balancer.route(func(address string) bool {
		return slices.ContainsFunc(replicas, func(replica *Replica) bool { return replica.WebhookAddress == address })
	})
}

// RouteToAll undoes RouteTo.
func (o *Operator) RouteToAll() { o.cluster.balancer.route(func(string) bool { return true }) }

// Intercept passes every write of every replica through a hook, in place of any earlier one; nil removes it.
// It needs OperatorOptions.Proxied.
func (o *Operator) Intercept(hook Hook) {
	if !o.Options.Proxied {
		panic("Intercept needs a proxied operator")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hook = hook
}

// KillAfter kills the replica that makes the nth write from now, housekeeping aside.
// The write takes effect, and the replica never hears so. The channel closes once it is dead.
func (o *Operator) KillAfter(n int) <-chan struct{} {
	var (
		mu     sync.Mutex
		killed = make(chan struct{})
	)
	o.Intercept(func(replica *Replica, write apiproxy.Write, forward func()) error {
		forward()
		if write.Housekeeping() {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if n--; n == 0 {
			replica.Kill()
			close(killed)
		}
		return nil
	})
	return killed
}

func (o *Operator) intercept(replica *Replica, write apiproxy.Write, forward func()) error {
	o.mu.Lock()
	hook := o.hook
	o.mu.Unlock()
	if hook == nil {
		forward()
		return nil
	}
	return hook(replica, write, forward)
}

// Err reports every data race, panic and exit that nobody asked for, in any replica so far.
func (o *Operator) Err() error {
	var errs []error
	for _, replica := range o.History() {
		errs = append(errs, replica.Err())
	}
	return errors.Join(errs...)
}
