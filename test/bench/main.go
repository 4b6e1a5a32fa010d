// Command bench measures Understudy on the local control plane, side by side with no protection,
// with a baseline that works as other tools do, and with any other operator. It prints Markdown.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"understudy.sh/understudy/test/cluster"
)

type bench struct {
	Scenarios []string `arg:"" optional:"" enum:"one,reaction,hundred,thousand,webhook,failover,footprint" help:"Any of ${enum}. The default is all."`

	Runs         int    `default:"3" help:"How often each drain of 100 or 1,000 pods is repeated."`
	PprofAddress string `help:"Where the operator serves profiles in scenario thousand, such as 127.0.0.1:6060."`
	Chart        string `placeholder:"FILE" help:"Draw the timelines of scenario one as SVG."`
	Kubeconfig   string `type:"existingfile" help:"For scenarios one and hundred: a cluster from 'make cluster', where another operator is running already."`
	PeerCommand  string `placeholder:"COMMAND" help:"Or start another operator: a shell command that is given KUBECONFIG. Its writes are counted too."`
	PeerManifest string `type:"existingfile" help:"What has the other operator protect a workload. $$NAMESPACE and $$NAME are filled in."`
}

func main() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	var b bench
	command := kong.Parse(&b, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	command.FatalIfErrorf(err)
}

func (b *bench) run(ctx context.Context) error {
	for _, scenario := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"one", b.one}, {"reaction", reaction}, {"hundred", b.hundred}, {"thousand", b.thousand},
		{"webhook", webhookOverhead}, {"failover", failover}, {"footprint", footprint},
	} {
		if len(b.Scenarios) > 0 && !slices.Contains(b.Scenarios, scenario.name) {
			continue
		}
		if err := scenario.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", scenario.name, err)
		}
	}
	return nil
}

// lab is a cluster for one scenario.
type lab struct {
	*cluster.Connection
	// own, operator and writes are nil for a cluster that was running already.
	own      *cluster.Cluster
	operator *cluster.Operator
	writes   *auditLog
}

// inLab runs a scenario on a cluster of its own. The operator is left for it to start.
func inLab(ctx context.Context, options cluster.Options, operator cluster.OperatorOptions, scenario func(*lab) error) (err error) {
	writes, flags, err := newAuditLog()
	if err != nil {
		return err
	}
	defer writes.remove()
	options.APIServerFlags = append(options.APIServerFlags, flags...)
	c, err := cluster.Start(ctx, options)
	if err != nil {
		return err
	}
	l := &lab{Connection: c.Connection, own: c, operator: c.NewOperator(operator), writes: writes}
	defer func() { err = errors.Join(err, l.operator.Err(), c.Stop()) }()
	return scenario(l)
}

// withOperator is inLab with the operator running and leading.
func withOperator(ctx context.Context, options cluster.Options, operator cluster.OperatorOptions, scenario func(*lab) error) error {
	return inLab(ctx, options, operator, func(l *lab) error {
		if err := l.operator.Start(ctx); err != nil {
			return err
		}
		if _, err := l.operator.Leader(ctx); err != nil {
			return err
		}
		return scenario(l)
	})
}
