package rotation

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/rotation"
)

// retire takes the retirement in progress one step further, and reports whether that ended it. halt is zero unless rotation has to stop.
func (p *pass) retire(ctx context.Context, halt state) (ended bool, err error) {
	record := p.status.Retiring
	i := slices.IndexFunc(p.cluster, func(node corev1.Node) bool { return node.UID == record.UID })
	if i < 0 || p.cluster[i].DeletionTimestamp != nil || p.stage(&p.cluster[i]) == rotation.Drained {
		return p.finish(nil), nil
	}
	node := &p.cluster[i]
	cordoned := rotation.MarksOf(node).Stage == rotation.Draining
	switch {
	case halt != state{}:
		return p.callOff(node, halt.message), nil
	case !slices.Contains(p.members, node):
		return p.callOff(node, "The node no longer belongs to this rotation"), nil
	case cordoned && !node.Spec.Unschedulable:
		// Whoever did that gets a whole interval before the node is cordoned again.
		p.status.LastRetirementTime = new(metav1.NewTime(p.now).Rfc3339Copy())
		return p.callOff(node, "Someone lifted the cordon"), nil
	case !cordoned && !p.rule.Hours.Allow(p.now):
		return p.callOff(node, "The allowed hours ended before the node was cordoned"), nil
	case !cordoned:
		if since := metav1.NewTime(rotation.Beginning(record.Since.Time, p.now)); !since.Equal(&record.Since) {
			record.Since, p.status.LastRetirementTime = since, &since
			p.again()
			return false, nil
		}
		// The cordon's own event brings the first evictions, by when every replica of the webhook has seen it.
		return false, rotation.Mark(ctx, p.Client, node, rotation.Marks{Rotation: p.rotation.Name, At: record.Since.Time, Stage: rotation.Draining})
	}
	return p.drainAndRemove(ctx, node)
}

func (p *pass) drainAndRemove(ctx context.Context, node *corev1.Node) (ended bool, err error) {
	timeout := p.status.Retiring.Since.Add(p.rule.DrainTimeout)
	left, err := p.drain(ctx, node.Name, timeout)
	if err != nil {
		p.report(retiring(node.Name, nil).with("The last attempt failed: " + err.Error()))
		return false, err
	}
	p.wake(p.now.Add(retryDelay))
	if slices.ContainsFunc(left, func(pod remnant) bool { return pod.stays || p.now.Before(timeout) }) {
		p.report(retiring(node.Name, left))
		p.wake(timeout)
		return false, nil
	}
	if err := p.remove(ctx, node); err != nil {
		if apierrors.IsConflict(err) {
			return false, err
		}
		p.report(removalFailed(node.Name, err))
		return false, nil
	}
	return p.finish(left), nil
}

func (p *pass) finish(left []remnant) bool {
	p.announce(retired(p.status.Retiring, left))
	p.report(awaitingReplacement(p.status.Retiring))
	p.status.AwaitingReplacement, p.status.Retiring = p.status.Retiring, nil
	p.again()
	return true
}

// callOff forgets the retirement. The next pass then finds a cordon that nothing accounts for, and lifts it.
func (p *pass) callOff(node *corev1.Node, why string) bool {
	p.announce(calledOff(node, why))
	p.status.Retiring = nil
	p.again()
	return true
}

// checkRemoval remembers what canRemove said, since every change to any node brings a pass.
func (p *pass) checkRemoval(ctx context.Context, node *corev1.Node) rotation.Check {
	stored, _ := p.checks.Load(p.rotation.Name)
	check, _ := stored.(rotation.Check)
	subject := rotation.Subject{Rotation: p.rotation.UID, Generation: p.rotation.Generation, Node: node.UID}
	check = check.Renewed(subject, p.now, func() error { return p.canRemove(ctx, node) })
	p.checks.Store(p.rotation.Name, check)
	return check
}

// canRemove returns why a node could not be removed, as far as that is known without trying.
func (p *pass) canRemove(ctx context.Context, node *corev1.Node) error {
	if p.rotation.Spec.Removal == v1alpha1.RemovalNone {
		return nil
	}
	err := p.clientset.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("the node-removal component grants the right to delete nodes: %w", err)
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case p.rotation.Spec.Removal == v1alpha1.RemovalDeleteGCEInstance:
		return p.GCE.Check(ctx, node)
	}
	return nil
}

func (p *pass) remove(ctx context.Context, node *corev1.Node) error {
	switch p.rotation.Spec.Removal {
	case v1alpha1.RemovalNone:
		return rotation.Mark(ctx, p.Client, node, rotation.Marks{Rotation: p.rotation.Name, Stage: rotation.Drained})
	case v1alpha1.RemovalDeleteGCEInstance:
		// The instance goes first: with its Node gone, a failure would leave it running where nobody sees it.
		if err := p.GCE.DeleteInstance(ctx, node); err != nil {
			return err
		}
	}
	return kube.Delete(ctx, p.Client, node.DeepCopy())
}
