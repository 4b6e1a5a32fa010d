// Command demo drains a node twice, without Understudy and with it, and prints what it observed.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"understudy.sh/understudy/test/cluster"
)

func main() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, newPrinter(os.Stdout))
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Println("\nInterrupted. The cluster has been removed.")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out printer) (err error) {
	out.note("Starting etcd, the API server, the controller manager, the scheduler, three simulated nodes and Understudy.")
	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	for _, node := range nodes {
		if err := c.AddNodes(ctx, cluster.NewNode(node, nil)); err != nil {
			return err
		}
	}
	if _, err := c.StartOperator(ctx, cluster.OperatorOptions{}); err != nil {
		return err
	}
	out.note(fmt.Sprintf("The Deployment web has one pod, on %s. It takes %s to start, %s to stop.", nodes[0], seconds(startUp), seconds(shutDown)))

	out.heading("1. Without Understudy")
	without, err := (&trial{Connection: c.Connection, out: out, namespace: "unprotected"}).run(ctx)
	if err != nil {
		return err
	}
	out.heading("2. With Understudy")
	with, err := (&trial{Connection: c.Connection, out: out, namespace: "protected", protected: true}).run(ctx)
	if err != nil {
		return err
	}
	out.heading("Observed")
	out.compare(without, with)
	if with.record.FewestReadyEndpoints == 0 {
		return errors.New("the protected workload lost its endpoint")
	}
	return nil
}
