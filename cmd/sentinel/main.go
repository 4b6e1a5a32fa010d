// The sentinel turns a cloud's termination notice into a taint on the node that it runs on.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"

	"understudy.sh/understudy/internal/notice"
	"understudy.sh/understudy/internal/sentinel"
)

// providerIDRecheck is how often a node with no providerID is read again, since a cloud's controller sets that after the node has joined.
const providerIDRecheck = 30 * time.Second

// clouds are keyed by the scheme of a providerID.
var clouds = map[string]string{"aws": "aws", "gce": "gcp", "azure": "azure"}

type options struct {
	NodeName           string        `required:"" help:"The node that this runs on."`
	Cloud              string        `default:"auto" help:"aws, gcp, azure, or auto to read it from the node's providerID."`
	MetadataURL        *url.URL      `default:"http://169.254.169.254" help:"The cloud's metadata service."`
	Lead               time.Duration `default:"15m" help:"How long before a scheduled event the node is tainted."`
	AWSLifecycleNotice time.Duration `default:"2m" help:"How long an instance lives once its Auto Scaling group means to terminate it."`
	AWSRebalance       bool          `help:"Taint on a rebalance recommendation too, with no deadline."`
	Kubeconfig         string        `help:"Use this kubeconfig, and not the pod's service account." placeholder:"FILE"`
}

func (o *options) Validate() error {
	switch o.Cloud = strings.ToLower(strings.TrimSpace(o.Cloud)); {
	case o.Cloud != "auto" && o.Cloud != "aws" && o.Cloud != "gcp" && o.Cloud != "azure":
		return fmt.Errorf("--cloud must be aws, gcp, azure or auto, not %q", o.Cloud)
	case o.MetadataURL.Host == "" || o.MetadataURL.Scheme != "http" && o.MetadataURL.Scheme != "https":
		return fmt.Errorf("--metadata-url must be http://HOST or http://HOST:PORT, not %q", o.MetadataURL)
	case o.Lead < 2*time.Minute:
		return errors.New("--lead must be at least 2m, or it would put off a spot notice")
	case o.AWSLifecycleNotice < time.Second:
		return errors.New("--aws-lifecycle-notice must be at least 1s")
	}
	return nil
}

func main() {
	var o options
	cli := kong.Parse(&o, kong.Name("sentinel"), kong.DefaultEnvars("UNDERSTUDY"),
		kong.Description("Turns a cloud's termination notice into a taint on this node."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, &o, slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	stop()
	cli.FatalIfErrorf(err)
}

func run(ctx context.Context, o *options, log *slog.Logger) error {
	// With no file, this is the pod's service account.
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: o.Kubeconfig}, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return fmt.Errorf("outside a cluster, give --kubeconfig: %w", err)
	}
	node, err := sentinel.NewNode(config, o.NodeName)
	if err != nil {
		return err
	}
	s := sentinel.Sentinel{Node: node, Cloud: o.Cloud, Lead: o.Lead, Clock: clock.RealClock{}, Log: log}
	if s.Cloud == "auto" {
		if s.Cloud, err = awaitCloud(ctx, &s); s.Cloud == "" {
			return err
		}
	}
	switch s.Cloud {
	case "aws":
		s.Sources = notice.AWS(o.MetadataURL, notice.AWSOptions{Lifecycle: o.AWSLifecycleNotice, Rebalance: o.AWSRebalance})
	case "gcp":
		s.Sources = notice.GCP(o.MetadataURL)
	case "azure":
		s.Sources = notice.Azure(o.MetadataURL)
	}
	log.Info("Watching for notices", "cloud", s.Cloud, "node", o.NodeName)
	return s.Run(ctx)
}

// awaitCloud returns the node's cloud. On a node of none it idles until the context ends, since in a mixed cluster that is no fault.
func awaitCloud(ctx context.Context, s *sentinel.Sentinel) (string, error) {
	for first := true; ; first = false {
		node, err := s.Node.Get(ctx)
		if err != nil {
			return "", err
		}
		scheme, _, _ := strings.Cut(node.Spec.ProviderID, "://")
		if cloud, known := clouds[scheme]; known {
			return cloud, nil
		}
		if first {
			s.Log.Info("The node's providerID names no known cloud, so nothing is watched; --cloud names one", "providerID", node.Spec.ProviderID)
		}
		var again <-chan time.Time
		if scheme == "" { // Once set, it cannot change.
			again = s.Clock.After(providerIDRecheck)
		}
		select {
		case <-ctx.Done():
			return "", nil
		case <-again:
		}
	}
}
