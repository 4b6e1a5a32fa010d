// The rebalancer is the Kubernetes descheduler, with its evictions carried out stand-in first.
package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/config"
	"sigs.k8s.io/descheduler/cmd/descheduler/app"
	"sigs.k8s.io/descheduler/pkg/descheduler"
	"sigs.k8s.io/descheduler/pkg/descheduler/client"
	"sigs.k8s.io/descheduler/pkg/framework/pluginregistry"

	"understudy.sh/understudy/cmd/rebalancer/internal/nameage"
	"understudy.sh/understudy/cmd/rebalancer/internal/rebalance"
	"understudy.sh/understudy/cmd/rebalancer/internal/understudy"
)

func main() {
	command := app.NewDeschedulerCommand(os.Stdout)
	command.Use, command.Short = "rebalancer", "Rebalance pods with no downtime"
	command.Long = "The rebalancer runs the descheduler's strategies, and has Understudy start a stand-in before each pod leaves."
	// The descheduler's own hook makes the registry afresh, so plugins can be added only after it.
	registerStockPlugins := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if err := registerStockPlugins(command, args); err != nil {
			return err
		}
		return extend(pluginregistry.PluginRegistry, command.Flags())
	}
	os.Exit(cli.Run(command))
}

func extend(registry pluginregistry.Registry, flags *pflag.FlagSet) error {
	nameage.Register(registry)

	policyFile, fileErr := flags.GetString("policy-config-file")
	dryRun, dryRunErr := flags.GetBool("dry-run")
	clientset, clientErr := connect(flags)
	if err := errors.Join(fileErr, dryRunErr, clientErr); err != nil {
		return err
	}
	if policyFile == "" {
		return errors.New("--policy-config-file is required")
	}
	rebalancer := rebalance.New(registry, understudy.Client{Clientset: clientset}, dryRun)
	policy, err := descheduler.LoadPolicyConfig(policyFile, clientset, registry)
	if err != nil {
		return err
	}
	return rebalancer.Follow(policy)
}

// connect makes a client of our own, since under --dry-run the one that plugins get is a fake.
func connect(flags *pflag.FlagSet) (kubernetes.Interface, error) {
	// It has one request in flight at a time, so by default the API server's own pace is limit enough.
	const unlimited, defaultBurst = -1, 10
	kubeconfig, kubeconfigErr := flags.GetString("client-connection-kubeconfig")
	qps, qpsErr := flags.GetFloat32("client-connection-qps")
	burst, burstErr := flags.GetInt32("client-connection-burst")
	if err := errors.Join(kubeconfigErr, qpsErr, burstErr); err != nil {
		return nil, err
	}
	connection := config.ClientConnectionConfiguration{Kubeconfig: kubeconfig, QPS: cmp.Or(qps, unlimited), Burst: cmp.Or(burst, defaultBurst)}
	return client.CreateClient(connection, "rebalancer")
}
