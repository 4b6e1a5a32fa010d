package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/watcher"
)

const (
	startUp  = 6 * time.Second
	shutDown = time.Second
	patience = 2 * time.Minute
	refresh  = 100 * time.Millisecond

	understudy = `apiVersion: apps.understudy.sh/v1alpha1
kind: Understudy
metadata: {name: web}
spec:
  targetRef: {kind: Deployment, name: web}
`
)

var nodes = []string{"node-a", "node-b", "node-c"}

// trial is one drain of a fresh Deployment.
type trial struct {
	*cluster.Connection
	out       printer
	namespace string
	protected bool
}

// outcome is what a trial observed.
type outcome struct {
	record                   watcher.Record
	started, drained, served time.Time
}

func (t *trial) run(ctx context.Context) (outcome, error) {
	if err := t.AddNamespace(ctx, &corev1.Namespace{Name: t.namespace}); err != nil {
		return outcome{}, err
	}
	watch, err := watcher.Start(ctx, t.Connection, t.namespace)
	if err != nil {
		return outcome{}, err
	}
	defer watch.Stop()
	web := client.ObjectKey{Namespace: t.namespace, Name: "web"}
	original, err := t.deploy(ctx, web)
	if err != nil {
		return outcome{}, err
	}
	if err := watch.Workload(web).Begin(ctx, 1); err != nil {
		return outcome{}, err
	}
	if t.protected {
		if err := t.protect(ctx, original); err != nil {
			return outcome{}, err
		}
	}
	observed, err := t.drain(ctx, watch.Workload(web))
	if err != nil {
		return outcome{}, err
	}
	return observed, t.kubectl(ctx, "", "uncordon", nodes[0])
}

func (t *trial) deploy(ctx context.Context, web client.ObjectKey) (original client.ObjectKey, err error) {
	deployment := cluster.NewDeployment(web.Namespace, web.Name)
	template := &deployment.Spec.Template
	template.Annotations[cluster.AnnotationStartUp], template.Annotations[cluster.AnnotationShutDown] = startUp.String(), shutDown.String()
	template.Spec.NodeSelector = map[string]string{"demo": t.namespace}
	if err := errors.Join(t.Client.Create(ctx, deployment), t.Client.Create(ctx, cluster.NewService(web.Namespace, web.Name))); err != nil {
		return original, err
	}
	pods, err := t.Place(ctx, web, 1, nodes[0])
	if err != nil {
		return original, err
	}
	return client.ObjectKeyFromObject(&pods[0]), t.LabelNodes(ctx, template.Spec.NodeSelector, nodes...)
}

func (t *trial) protect(ctx context.Context, original client.ObjectKey) error {
	t.out.command("kubectl apply -f - <<EOF\n" + understudy + "EOF")
	if err := t.kubectl(ctx, understudy, "apply", "-f", "-"); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, refresh, patience, true, func(ctx context.Context) (bool, error) {
		return t.Evict(ctx, original, cluster.Eviction{DryRunInQuery: true}).Held(), nil
	})
}

// drain prints the timeline as it unfolds, until kubectl has returned and the workload serves again.
func (t *trial) drain(ctx context.Context, web *watcher.Workload) (observed outcome, err error) {
	t.out.command("kubectl drain " + nodes[0] + " --ignore-daemonsets")
	drain := drainer.Kubectl(ctx, t.Connection, nodes[0])
	defer drain.Stop()
	observed.started = drain.Started

	printed := drain.Started
	err = wait.PollUntilContextTimeout(ctx, refresh, patience, true, func(context.Context) (bool, error) {
		// Whatever is older than this has been recorded, so lines come out in order.
		horizon := time.Now().Add(-refresh)
		ended, lines := drain.Ended(), drain.Lines()
		observed.record = web.Record()
		moments := timeline(observed.record, lines)
		for _, m := range moments {
			if m.at.After(printed) && !m.at.After(horizon) {
				t.out.moment(m.at.Sub(drain.Started), m)
			}
		}
		printed = horizon
		if !ended {
			return false, nil
		}
		if err := drain.Wait(); err != nil {
			return false, fmt.Errorf("kubectl drain: %w\n%s", err, drain.Output())
		}
		latest := observed.record.Endpoints[len(observed.record.Endpoints)-1]
		observed.drained, observed.served = lines[len(lines)-1].At, latest.At
		return latest.Ready == 1 && len(observed.record.Endpoints) > 1 && !moments[len(moments)-1].at.After(horizon), nil
	})
	return observed, err
}

func (t *trial) kubectl(ctx context.Context, stdin string, args ...string) error {
	cmd := t.Kubectl(ctx, append(args, "--namespace", t.namespace)...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w\n%s", args[0], err, output)
	}
	return nil
}
