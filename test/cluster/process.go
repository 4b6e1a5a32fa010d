package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const loopback = "127.0.0.1"

// The janitor survives the first signal, so that nothing is still writing when it removes the directory.
const janitorScript = `trap '' HUP; read -r _; kill -HUP 0; sleep 0.5; rm -rf "$0"; kill -KILL 0`

// processGroup is a temporary directory and processes, none of which outlives this process, however it ends.
type processGroup struct {
	dir string
	// The janitor leads the group, and ends it when the lifeline closes, which it does when this process dies.
	janitor  *exec.Cmd
	lifeline io.Closer

	mu        sync.Mutex
	closed    bool
	processes []*process
	resources []io.Closer
}

func newProcessGroup() (*processGroup, error) {
	dir, err := os.MkdirTemp("", "understudy-cluster-")
	if err != nil {
		return nil, err
	}
	g := &processGroup{dir: dir}
	g.janitor = exec.CommandContext(context.Background(), "sh", "-c", janitorScript, dir)
	g.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.lifeline, err = g.janitor.StdinPipe(); err == nil {
		err = g.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return g, nil
}

func (g *processGroup) path(name string) string { return filepath.Join(g.dir, name) }

func (g *processGroup) start(name, binary string, env []string, args ...string) (*process, error) {
	if _, err := os.Stat(binary); err != nil {
		return nil, fmt.Errorf("%w: run make cluster-tools build", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, errors.New("the cluster has stopped")
	}

	p := &process{name: name, log: g.path(name + ".log"), done: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd = exec.CommandContext(context.Background(), binary, args...)
	// Nothing is inherited: no kubeconfig, proxy or cloud credentials of the user's.
	p.cmd.Env = append([]string{"HOME=" + g.dir, "TMPDIR=" + g.dir}, env...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = g.dir, log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.janitor.Process.Pid}
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome.
		close(p.done)
	}()
	g.processes = append(g.processes, p)
	return p, nil
}

// reserve finds free TCP addresses for a child to listen on. Until the child does, nothing else takes one:
// outgoing connections use higher ports, and other clusters see that the UDP port of the same number is taken.
func (g *processGroup) reserve(ctx context.Context, addresses ...*string) error {
	var config net.ListenConfig
	for attempt := 0; len(addresses) > 0; attempt++ {
		if attempt == 1000 {
			return errors.New("found no free port on " + loopback)
		}
		address := net.JoinHostPort(loopback, strconv.Itoa(20000+rand.IntN(10000)))
		lock, err := config.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		g.own(lock)
		if trial, err := config.Listen(ctx, "tcp", address); err == nil && trial.Close() == nil {
			*addresses[0], addresses = address, addresses[1:]
		}
	}
	return nil
}

// own closes a resource with the group.
func (g *processGroup) own(resource io.Closer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.resources = append(g.resources, resource)
}

func (g *processGroup) close() error {
	g.mu.Lock()
	closed := g.closed
	g.closed = true
	processes, resources := g.processes, g.resources
	g.mu.Unlock()
	if closed {
		return nil
	}

	for _, p := range processes {
		p.end(syscall.SIGKILL)
	}
	errs := []error{os.RemoveAll(g.dir), g.janitor.Process.Kill()}
	_ = g.janitor.Wait() // It reports the signal.
	for _, resource := range resources {
		errs = append(errs, resource.Close())
	}
	return errors.Join(errs...)
}

type process struct {
	name, log string
	cmd       *exec.Cmd
	done      chan struct{}
}

func (p *process) end(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // It may have ended already.
	<-p.done
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// await waits for a check to pass. It gives up, quoting the log, if the process exits.
func (p *process) await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.done:
			cancel(fmt.Errorf("it exited: %s", p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	if err := await(ctx, p.name, check); err != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(p.output(), 30))
	}
	return nil
}

func (p *process) output() string {
	output, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(output)
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
