// Package drainer drains nodes in the background, with the real kubectl or with its library.
package drainer

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"understudy.sh/understudy/test/cluster"
)

// Drain is one call to drain a node.
type Drain struct {
	Node    string
	Started time.Time

	cancel context.CancelFunc
	done   chan struct{}
	err    error
	output transcript
}

// Kubectl runs `kubectl drain`, which sends five evictions a second and retries each every five seconds.
func Kubectl(ctx context.Context, c *cluster.Connection, node string, flags ...string) *Drain {
	return start(ctx, node, func(ctx context.Context, output *transcript) error {
		cmd := c.Kubectl(ctx, append([]string{"drain", node, "--ignore-daemonsets"}, flags...)...)
		cmd.Stdout, cmd.Stderr = output, output
		return cmd.Run()
	})
}

// Quick does the same in this process, with no rate limit and the given retry. It also evicts pods that have no owner.
func Quick(ctx context.Context, c *cluster.Connection, node string, retry time.Duration) *Drain {
	return start(ctx, node, func(ctx context.Context, output *transcript) error {
		helper := &drain.Helper{
			Ctx: ctx, Client: c.Clientset, Out: output, ErrOut: output, EvictErrorRetryDelay: retry,
			GracePeriodSeconds: -1, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
		}
		object, err := c.Clientset.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := drain.RunCordonOrUncordon(helper, object, true); err != nil {
			return err
		}
		return drain.RunNodeDrain(helper, node)
	})
}

func start(ctx context.Context, node string, run func(context.Context, *transcript) error) *Drain {
	d := &Drain{Node: node, Started: time.Now(), done: make(chan struct{})}
	ctx, d.cancel = context.WithCancel(ctx)
	go func() {
		defer close(d.done)
		defer d.cancel()
		d.err = run(ctx, &d.output)
	}()
	return d
}

// Ended reports whether the call has returned, successfully or not.
func (d *Drain) Ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// Wait returns the outcome, once there is one.
func (d *Drain) Wait() error {
	<-d.done
	return d.err
}

// Stop gives up, as Ctrl-C would. The node stays cordoned.
func (d *Drain) Stop() {
	d.cancel()
	<-d.done
}

// Line is a line of a drain's output, and when it was written.
type Line struct {
	At   time.Time
	Text string
}

// Lines returns the output so far.
func (d *Drain) Lines() []Line {
	d.output.mu.Lock()
	defer d.output.mu.Unlock()
	return append([]Line(nil), d.output.lines...)
}

// Output returns the output so far, without immediate repeats.
func (d *Drain) Output() string {
	var text strings.Builder
	var last string
	for _, line := range d.Lines() {
		if line.Text != last {
			fmt.Fprintln(&text, line.Text)
		}
		last = line.Text
	}
	return text.String()
}

// GomegaString keeps Gomega from reading the fields of a drain that is still writing them.
func (d *Drain) GomegaString() string { return "the drain of " + d.Node }

type transcript struct {
	mu      sync.Mutex
	lines   []Line
	partial string
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(t.partial+string(data), "\n")
	t.partial = lines[len(lines)-1]
	for _, text := range lines[:len(lines)-1] {
		t.lines = append(t.lines, Line{At: time.Now(), Text: text})
	}
	return len(data), nil
}
