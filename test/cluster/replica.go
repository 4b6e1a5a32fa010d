package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/test/cluster/apiproxy"
)

const (
	probePeriod = 200 * time.Millisecond
	gracePeriod = 30 * time.Second
)

var replicaCount atomic.Int64

// Replica is one process of the operator.
type Replica struct {
	Name                                          string
	WebhookAddress, MetricsAddress, HealthAddress string

	process  *process
	balancer *balancer

	mu             sync.Mutex
	ready, leaving bool
	exitExpected   bool
	overstayed     atomic.Bool
}

// Launch starts one more replica, without waiting for it.
func (o *Operator) Launch(ctx context.Context) (*Replica, error) {
	c := o.cluster
	r := &Replica{Name: fmt.Sprint("manager-", replicaCount.Add(1)), balancer: c.balancer}
	if err := c.group.reserve(ctx, &r.WebhookAddress, &r.MetricsAddress, &r.HealthAddress); err != nil {
		return nil, err
	}
	server, ca := c.Config.Host, c.Config.CAData
	started := make(chan struct{})
	defer close(started)
	if o.Options.Proxied || o.Options.Lag > 0 {
		proxy, err := apiproxy.Start(c.Config, func(write apiproxy.Write, forward func()) error {
			<-started
			return o.intercept(r, write, forward)
		}, o.passWatch)
		if err != nil {
			return nil, err
		}
		c.group.own(proxy)
		server, ca = proxy.URL(), proxy.CA()
	}
	kubeconfig, err := o.kubeconfig(ctx, r.Name, server, ca)
	if err != nil {
		return nil, err
	}

	// Unless a test has mocks for Google's addresses, they are the replica's own health port, which answers 404.
	noCloud := []string{"UNDERSTUDY_GCE_ENDPOINT=http://" + r.HealthAddress, "GCE_METADATA_HOST=" + r.HealthAddress}
	r.process, err = c.group.start(r.Name, o.binary(), append(noCloud, o.env(kubeconfig)...), slices.Concat(c.installation.args, []string{
		"--webhook-address=" + r.WebhookAddress, "--metrics-address=" + r.MetricsAddress, "--health-address=" + r.HealthAddress,
	}, o.Options.Flags)...)
	if err != nil {
		return nil, err
	}
	go r.probe()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replicas = append(o.replicas, r)
	return r, nil
}

// Command prepares a run of the manager with other arguments, such as "cleanup", under its service account.
func (o *Operator) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	name := fmt.Sprint("command-", replicaCount.Add(1))
	kubeconfig, err := o.kubeconfig(ctx, name, o.cluster.Config.Host, o.cluster.Config.CAData)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, o.binary(), args...)
	cmd.Env = o.env(kubeconfig)
	return cmd, nil
}

func (o *Operator) binary() string {
	return Path(cmp.Or(o.Options.Binary, os.Getenv("TEST_MANAGER"), "bin/manager"))
}

func (o *Operator) env(kubeconfig string) []string {
	return slices.Concat(o.cluster.installation.env, []string{
		"UNDERSTUDY_KUBECONFIG=" + kubeconfig, "UNDERSTUDY_NAMESPACE=" + o.Namespace(), "GORACE=atexit_sleep_ms=0",
	}, o.Options.Env)
}

func (o *Operator) kubeconfig(ctx context.Context, name, server string, ca []byte) (string, error) {
	const week = 7 * 24 * 60 * 60
	c := o.cluster
	token, err := c.Clientset.CoreV1().ServiceAccounts(o.Namespace()).CreateToken(ctx, c.installation.serviceAccount,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(week))}}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	path := c.group.path(name + ".kubeconfig")
	return path, writeKubeconfig(path, server, ca, token.Status.Token)
}

// probe does the kubelet's part: the replica is in the balancer while /readyz passes.
func (r *Replica) probe() {
	check := answers("http://" + r.HealthAddress + "/readyz")
	for {
		select {
		case <-r.process.done:
			r.setReady(false)
			return
		case <-time.After(probePeriod):
			r.setReady(check(context.Background()) == nil)
		}
	}
}

func (r *Replica) setReady(ready bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ready = ready && !r.leaving
	r.balancer.setReady(r.WebhookAddress, r.ready)
}

// Ready reports whether the replica is in the balancer.
func (r *Replica) Ready() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ready
}

// AwaitReady waits until the replica is in the balancer and can be scraped, which its readiness does not wait for.
func (r *Replica) AwaitReady(ctx context.Context) error {
	return r.process.await(ctx, func(ctx context.Context) error {
		if !r.Ready() {
			return errors.New("/readyz does not pass")
		}
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", r.MetricsAddress)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// Running reports whether the process is alive.
func (r *Replica) Running() bool { return r.process.running() }

// PID is the process's, for reading its memory or sending it other signals.
func (r *Replica) PID() int { return r.process.cmd.Process.Pid }

// LogPath is the file with the replica's output.
func (r *Replica) LogPath() string { return r.process.log }

// Stop ends the replica like a pod: it leaves the balancer, gets SIGTERM, and is killed after the grace period.
func (r *Replica) Stop() {
	r.leave()
	overdue := time.AfterFunc(gracePeriod, func() {
		r.overstayed.Store(true)
		r.process.end(syscall.SIGKILL)
	})
	defer overdue.Stop()
	r.process.end(syscall.SIGTERM)
}

// Kill ends the replica with SIGKILL.
func (r *Replica) Kill() {
	r.leave()
	r.process.end(syscall.SIGKILL)
}

func (r *Replica) leave() {
	r.mu.Lock()
	r.leaving = true
	r.exitExpected = r.exitExpected || r.Running()
	r.mu.Unlock()
	r.setReady(false)
}

var crashReport = regexp.MustCompile(`(?m)^.*(WARNING: DATA RACE|^panic: |^fatal error: |Observed a panic|http: panic serving).*(\n.*){0,80}`)

// Err reports a data race, a panic, an exit that nobody asked for, or a SIGTERM that was not obeyed.
func (r *Replica) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	log := r.process.output()
	switch report := crashReport.FindString(log); {
	case report != "":
		return fmt.Errorf("%s reported:\n%s", r.Name, report)
	case r.overstayed.Load():
		return fmt.Errorf("%s was still running %s after SIGTERM:\n%s", r.Name, gracePeriod, lastLines(log, 30))
	case !r.Running() && !r.exitExpected:
		return fmt.Errorf("%s ended by itself (%s):\n%s", r.Name, r.process.cmd.ProcessState, lastLines(log, 30))
	}
	return nil
}

// answers returns a check that a URL answers 200.
func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, gracePeriod)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, response.Status)
		}
		return nil
	}
}
