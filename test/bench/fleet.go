package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/watcher"
)

const shutDown = time.Second

// fleet is single-replica Deployments in a namespace, with nodes of their own. Each drain moves them to the spare nodes, and the next back.
type fleet struct {
	*lab
	size, nodes int
	// startUp is that of each workload.
	startUp func(i int) time.Duration

	namespace   string
	busy, spare []string
	watch       *watcher.Watcher
}

func workloadName(i int) string { return fmt.Sprint("web-", i) }

func (f *fleet) selector() map[string]string { return map[string]string{"fleet": f.namespace} }

func (f *fleet) workload(i int) *watcher.Workload {
	return f.watch.Workload(client.ObjectKey{Namespace: f.namespace, Name: workloadName(i)})
}

func (f *fleet) original(i int) client.ObjectKey {
	return client.ObjectKey{Namespace: f.namespace, Name: f.workload(i).Record().Originals[0].Name}
}

// each does something for 0 to n-1, several at a time.
func each(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func until(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	return wait.PollUntilContextTimeout(ctx, interval, 15*time.Minute, true, func(context.Context) (bool, error) { return done() })
}

func (f *fleet) deploy(ctx context.Context, protection approach) (err error) {
	namespace := &corev1.Namespace{GenerateName: "bench-"}
	if err := f.AddNamespace(ctx, namespace); err != nil {
		return err
	}
	f.namespace = namespace.Name
	if f.watch, err = watcher.Start(ctx, f.Connection, f.namespace); err != nil {
		return err
	}
	if f.busy, err = f.addNodes(ctx, "a"); err != nil {
		return err
	}
	if err := each(f.size, func(i int) error {
		deployment := cluster.NewDeployment(f.namespace, workloadName(i))
		template := &deployment.Spec.Template
		template.Spec.NodeSelector = f.selector()
		template.Annotations[cluster.AnnotationStartUp], template.Annotations[cluster.AnnotationShutDown] = f.startUp(i).String(), shutDown.String()
		return errors.Join(f.Client.Create(ctx, deployment), f.Client.Create(ctx, cluster.NewService(f.namespace, workloadName(i))))
	}); err != nil {
		return err
	}
	if err := f.awaitSteady(ctx); err != nil {
		return err
	}
	if f.spare, err = f.addNodes(ctx, "b"); err != nil {
		return err
	}
	if err := protection.protect(ctx, f); err != nil {
		return err
	}
	return f.begin(ctx, protection.name != unprotected.name)
}

func (f *fleet) addNodes(ctx context.Context, side string) (names []string, err error) {
	var nodes []*corev1.Node
	for i := range f.nodes {
		names = append(names, fmt.Sprint(f.namespace, "-", side, i))
		nodes = append(nodes, cluster.NewNode(names[i], f.selector()))
	}
	return names, f.AddNodes(ctx, nodes...)
}

// begin starts a fresh record, once every eviction would be refused if it is meant to be.
func (f *fleet) begin(ctx context.Context, protected bool) error {
	return each(f.size, func(i int) error {
		if err := f.workload(i).Begin(ctx, 1); err != nil {
			return err
		}
		soon, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err := until(soon, 200*time.Millisecond, func() (bool, error) {
			return !protected || f.Evict(ctx, f.original(i), cluster.Eviction{DryRunInQuery: true}).Status().Code == http.StatusTooManyRequests, nil
		}); err != nil {
			return fmt.Errorf("nothing refuses the eviction of %s: %w", f.original(i), err)
		}
		return nil
	})
}

// awaitSteady waits until each workload has one pod, which is Ready.
func (f *fleet) awaitSteady(ctx context.Context) error {
	return until(ctx, 200*time.Millisecond, func() (bool, error) {
		for i := range f.size {
			record := f.workload(i).Record()
			present := slices.DeleteFunc(slices.Concat(record.Originals, record.Created), func(pod watcher.Pod) bool { return !pod.Gone.IsZero() })
			if len(present) != 1 || present[0].Ready.IsZero() {
				return false, nil
			}
		}
		return true, nil
	})
}

// drainWith starts the drain of one node.
type drainWith func(ctx context.Context, c *cluster.Connection, node string) *drainer.Drain

func kubectl(ctx context.Context, c *cluster.Connection, node string) *drainer.Drain {
	return drainer.Kubectl(ctx, c, node)
}

// unthrottled is kubectl's drain, with its retry, and without its limit of five evictions a second.
func unthrottled(ctx context.Context, c *cluster.Connection, node string) *drainer.Drain {
	return drainer.Quick(ctx, c, node, 5*time.Second)
}

// drain drains every busy node at once.
func (f *fleet) drain(ctx context.Context, with drainWith) (result outcome, err error) {
	result.started = time.Now()
	var drains []*drainer.Drain
	for _, node := range f.busy {
		drains = append(drains, with(ctx, f.Connection, node))
	}
	for _, drain := range drains {
		if err := drain.Wait(); err != nil {
			return result, fmt.Errorf("%w\n%s", err, drain.Output())
		}
	}
	result.drained = time.Now()
	if err := f.awaitSteady(ctx); err != nil {
		return result, err
	}
	if err := f.awaitQuiet(ctx, &result); err != nil {
		return result, err
	}
	for i := range f.size {
		result.records, result.floor = append(result.records, f.workload(i).Record()), result.floor+f.startUp(i)
	}
	for _, name := range f.busy {
		uncordon := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"unschedulable": null}}`))
		err = errors.Join(err, f.Client.Patch(ctx, &corev1.Node{Name: name}, uncordon))
	}
	f.busy, f.spare = f.spare, f.busy
	return result, err
}

// statusLag is how long the operator may put off the status of this many workloads in one namespace.
func statusLag(workloads int) time.Duration { return time.Duration(workloads) * 5 * time.Millisecond }

// awaitQuiet counts the tool's writes, once it has made none for a while.
func (f *fleet) awaitQuiet(ctx context.Context, result *outcome) error {
	if f.writes == nil {
		return nil
	}
	return until(ctx, 3*time.Second+statusLag(f.size), func() (bool, error) {
		writes, err := f.writes.since(result.started, f.namespace)
		quiet := result.writes != nil && writes.total() == result.writes.total()
		result.writes = writes
		return quiet, err
	})
}
