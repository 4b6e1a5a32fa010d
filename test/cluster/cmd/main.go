// Command cmd runs a local cluster with the operator until it is interrupted.
// Once all is ready it prints the kubeconfig's path, as the only line on standard output.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/test/cluster"
)

type options struct {
	Nodes         []string `default:"a,b,c"          help:"Names of the simulated nodes."`
	Replicas      int      `default:"1"              help:"Replicas of the operator; 0 runs none."`
	Kustomization string   `default:"config/default" help:"What to install."`
	CRDs          []string `name:"crds"              help:"Files or folders with more CRDs."`
	QPS           int      `help:"Rate limit of the controller manager and the scheduler, in place of Kubernetes' own."`
	Flags         []string `arg:""                   help:"Flags for the operator, after --." optional:""`
}

func main() {
	var o options
	command := kong.Parse(&o, kong.Name("local-cluster"), kong.Description("Runs a control plane with simulated nodes, and the operator."))
	command.FatalIfErrorf(run(o))
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := cluster.Start(ctx, cluster.Options{Kustomization: o.Kustomization, CRDs: o.CRDs, QPS: o.QPS})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()

	var nodes []*corev1.Node
	for _, name := range o.Nodes {
		nodes = append(nodes, cluster.NewNode(name, nil))
	}
	if err := c.AddNodes(ctx, nodes...); err != nil {
		return err
	}
	operator := c.NewOperator(cluster.OperatorOptions{Replicas: o.Replicas, Flags: o.Flags})
	if o.Replicas > 0 {
		if err := operator.Start(ctx); err != nil {
			return err
		}
	}

	fmt.Fprintf(os.Stderr, "The cluster runs until Ctrl-C. Logs are in %s.\nkubectl is %s, and KUBECONFIG is:\n", c.Dir, cluster.Path("bin/cluster/kubectl"))
	fmt.Println(c.Kubeconfig)
	<-ctx.Done()
	return operator.Err()
}
