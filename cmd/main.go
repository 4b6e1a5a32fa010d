// The manager is Understudy's operator.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"understudy.sh/understudy/internal/operator"
)

// globals are the flags of every command.
type globals struct {
	Kubeconfig string     `help:"Kubeconfig file; by default the pod's service account." placeholder:"FILE"`
	Namespace  string     `default:"${namespace}" help:"The operator's own namespace."`
	LogLevel   slog.Level `default:"info" help:"debug, info, warn or error."`
}

type commands struct {
	globals

	Run      runCommand      `cmd:"" default:"withargs" help:"Run the operator. This is the default."`
	Cleanup  cleanupCommand  `cmd:"" help:"Remove all that Understudy has put on other objects. Stop the operator first."`
	Failsafe failsafeCommand `cmd:"" help:"Remove Understudy's budgets if its operator is dead."`
}

type runCommand struct {
	operator.Options
}

func (c *runCommand) Run(ctx context.Context, g *globals, config *rest.Config) error {
	return operator.Run(ctx, config, g.Namespace, &c.Options)
}

// restConfig never falls back to the user's current context.
func (g *globals) restConfig() (config *rest.Config, err error) {
	if g.Kubeconfig == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", g.Kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (outside a pod, give --kubeconfig): %w", err)
	}
	// With a rate limit, a burst of evictions would time out and pass. The API server has its own flow control.
	config.QPS = -1
	config.UserAgent = "understudy"
	return config, nil
}

func main() {
	var cli commands
	command := kong.Parse(&cli,
		kong.Name("manager"),
		kong.Description("Understudy holds evictions until a stand-in pod is available on another node."),
		kong.DefaultEnvars("UNDERSTUDY"),
		kong.BindTo(ctrl.SetupSignalHandler(), (*context.Context)(nil)),
		kong.BindToProvider(cli.restConfig),
		operator.Defaults(),
	)
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cli.LogLevel}))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	command.FatalIfErrorf(command.Run(&cli.globals))
}
