package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/cleanup"
	"understudy.sh/understudy/internal/operator"
)

type cleanupCommand struct {
	DryRun bool `help:"Print what would be removed, and change nothing."`
}

func (c *cleanupCommand) Run(ctx context.Context, g *globals, config *rest.Config) error {
	cleaner, err := newCleaner(config, c.DryRun)
	if err != nil {
		return err
	}
	cleaner.WarnIfRunning(ctx, g.Namespace)
	return cleaner.Everything(ctx)
}

type failsafeCommand struct {
	StaleAfter time.Duration `default:"5m" help:"How long the leader's Lease may go without renewal."`
}

func (c *failsafeCommand) Run(ctx context.Context, g *globals, config *rest.Config) error {
	if c.StaleAfter < time.Second {
		return fmt.Errorf("--stale-after must be at least 1s, not %s", c.StaleAfter)
	}
	cleaner, err := newCleaner(config, false)
	if err != nil {
		return err
	}
	return cleaner.Failsafe(ctx, g.Namespace, c.StaleAfter)
}

func newCleaner(config *rest.Config, dryRun bool) (*cleanup.Cleaner, error) {
	c, err := client.New(config, client.Options{Scheme: operator.Scheme()})
	if err != nil {
		return nil, err
	}
	return cleanup.New(c, clock.RealClock{}, os.Stdout, dryRun), nil
}
