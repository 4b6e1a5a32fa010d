// Package cluster runs a real Kubernetes control plane with simulated nodes, and the operator, as local processes.
//
// It needs no root and no containers, listens only on 127.0.0.1, and any number can run at once.
// `make cluster-tools` provides the programs.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
)

// UserAgent is what a Connection calls itself, and so the field manager of its writes.
const UserAgent = "harness"

// Options configure a cluster. The zero value is a good one.
type Options struct {
	// Kustomization is the installation, relative to the repository. The default is config/default.
	Kustomization string
	// CRDs are files or folders with more CRDs. The controller manager takes up to 30 s to notice any that come later.
	CRDs []string
	// QPS limits the controller manager and the scheduler. The default is Kubernetes' own: 20 and 50.
	QPS int
	// Lag holds up each write and each delivery of each watch of the controller manager, the scheduler and kwok,
	// for a random time up to this, so that they fall behind, and out of step.
	Lag time.Duration
	// NoKwok leaves nodes and pods as they are written.
	NoKwok bool
	// APIServerFlags and ControllerManagerFlags come after the usual flags, and so override them.
	APIServerFlags, ControllerManagerFlags []string
}

// Cluster is a running control plane with Understudy's manifests installed. It starts with no node and no operator.
type Cluster struct {
	*Connection
	// Dir holds the data and a log for each process. It is removed at the end.
	Dir string

	group        *processGroup
	balancer     *balancer
	installation installation
}

// Start starts a cluster. The context bounds only the start. The cluster runs until Stop, or until this process dies.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	group, err := newProcessGroup()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: group.dir, group: group}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	if c.balancer, err = newBalancer(); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, options); err != nil {
		return err
	}
	if err := c.install(ctx, options); err != nil {
		return err
	}
	return c.startControllers(ctx, options)
}

// Stop kills every process, operators included, and removes Dir.
func (c *Cluster) Stop() error {
	if c.balancer != nil {
		c.balancer.close()
	}
	return c.group.close()
}

// Connection is an administrator's access to a cluster, with no rate limit and no cache.
type Connection struct {
	Kubeconfig string
	Config     *rest.Config
	Client     client.WithWatch
	Clientset  kubernetes.Interface
}

// Connect reaches a cluster through its kubeconfig, from any process.
func Connect(kubeconfig string) (*Connection, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, UserAgent, rest.NoWarnings{}

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c := &Connection{Kubeconfig: kubeconfig, Config: config}
	if c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	c.Clientset, err = kubernetes.NewForConfig(config)
	return c, err
}

// Kubectl prepares a run of the real kubectl against this cluster.
func (c *Connection) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program("kubectl"), args...)
	// The home keeps the user's own preferences and discovery cache out of it.
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + filepath.Dir(c.Kubeconfig), "PATH=" + os.Getenv("PATH")}
	return cmd
}

// Path returns the absolute path of a file in the repository, which the working directory must be in.
func Path(relative string) string {
	if filepath.IsAbs(relative) {
		return relative
	}
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return filepath.Join(dir, relative)
		}
	}
	return filepath.Join(start, relative)
}

func program(name string) string { return Path(filepath.Join("bin", "cluster", name)) }

func writeKubeconfig(path, server string, ca []byte, token string) error {
	const name = "local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// await retries a check until it passes, and otherwise says how it last failed.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(last, err, context.Cause(ctx)))
	}
	return nil
}
