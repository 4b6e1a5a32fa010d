package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// approach is one way of getting a fleet through a drain.
type approach struct {
	name    string
	protect func(context.Context, *fleet) error
}

var (
	unprotected = approach{"No protection", func(context.Context, *fleet) error { return nil }}
	baseline    = approach{"Baseline", startBaseline}
	unsettled   = understudy("Understudy, `settleSeconds: 0`", new(int32(0)))
	byDefault   = understudy("Understudy, default", nil)
)

func understudy(name string, settle *int32) approach {
	return approach{name, func(ctx context.Context, f *fleet) error {
		return each(f.size, func(i int) error {
			object := newUnderstudy(f.namespace, workloadName(i))
			object.Spec.SettleSeconds = settle
			return f.Client.Create(ctx, object)
		})
	}}
}

func newUnderstudy(namespace, name string) *v1alpha1.Understudy {
	return &v1alpha1.Understudy{
		Namespace: namespace, Name: name,
		Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: name}},
	}
}

const peerName = "Peer"

func (b *bench) approaches() []approach {
	all := []approach{unprotected, baseline, unsettled, byDefault}
	if b.PeerManifest == "" {
		return all
	}
	return append(all, approach{peerName, func(ctx context.Context, f *fleet) error {
		template, err := os.ReadFile(b.PeerManifest)
		if err != nil {
			return err
		}
		var manifests []string
		for i := range f.size {
			manifests = append(manifests, strings.NewReplacer("$NAMESPACE", f.namespace, "$NAME", workloadName(i)).Replace(string(template)))
		}
		apply := f.Kubectl(ctx, "apply", "--server-side", "--namespace", f.namespace, "--filename=-")
		apply.Stdin = strings.NewReader(strings.Join(manifests, "\n---\n"))
		if output, err := apply.CombinedOutput(); err != nil {
			return fmt.Errorf("applying the peer's manifest: %w\n%s", err, output)
		}
		return nil
	}})
}

// sideBySide runs a scenario with Kubernetes' default rate limits, where every approach is available.
func (b *bench) sideBySide(ctx context.Context, scenario func(context.Context, *lab) error) error {
	if b.Kubeconfig != "" {
		connection, err := cluster.Connect(b.Kubeconfig)
		if err != nil {
			return err
		}
		return scenario(ctx, &lab{Connection: connection})
	}
	return withOperator(ctx, cluster.Options{}, cluster.OperatorOptions{}, func(l *lab) error {
		if b.PeerCommand == "" {
			return scenario(ctx, l)
		}
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		peer := exec.CommandContext(ctx, "sh", "-c", b.PeerCommand)
		peer.Env, peer.SysProcAttr = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig), &syscall.SysProcAttr{Setpgid: true}
		peer.Cancel = func() error { return syscall.Kill(-peer.Process.Pid, syscall.SIGKILL) }
		if err := peer.Start(); err != nil {
			return err
		}
		// Without the peer, its budgets would block a drain for good.
		go func() { stop(errors.Join(errors.New("--peer-command has ended"), peer.Wait())) }()
		defer func() { _ = peer.Cancel() }() // It fails only if the peer has ended.
		err := scenario(ctx, l)
		return cmp.Or(context.Cause(ctx), err)
	})
}
