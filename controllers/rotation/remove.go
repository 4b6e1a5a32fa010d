package rotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/gce"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/rotation"
)

// errDeleting is no failure: the removal has to wait for Compute Engine.
var errDeleting = errors.New("the instance is being deleted")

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

func (p *pass) remove(ctx context.Context, node *corev1.Node) (err error) {
	switch record := p.status.Retiring; p.rotation.Spec.Removal {
	case v1alpha1.RemovalNone:
		return rotation.Mark(ctx, p.Client, node, rotation.Marks{Rotation: p.rotation.Name, Stage: rotation.Drained})
	case v1alpha1.RemovalDeleteGCEInstance:
		// The instance goes first: with its Node gone, a failure would leave it running where nobody sees it.
		if record.Operation, err = p.GCE.DeleteInstance(ctx, node, record.FailedOperations); err != nil {
			return err
		}
		if record.Operation != "" {
			return p.awaitDeletion(ctx, node)
		}
	case v1alpha1.RemovalDeleteNode: // There is only the Node.
	}
	return kube.Delete(ctx, p.Client, node.DeepCopy())
}

// followDeletion deletes the Node once its instance is gone. A rotation that has to stop does not wait for that.
func (p *pass) followDeletion(ctx context.Context, node *corev1.Node, halted bool) error {
	if record := p.status.Retiring; !halted {
		switch done, err := p.GCE.Deleted(ctx, node, record.Operation); {
		case errors.Is(err, gce.ErrOperationFailed):
			record.Operation = ""
			record.FailedOperations++
			return err
		case err != nil:
			return err
		case !done:
			return p.awaitDeletion(ctx, node)
		}
	}
	return kube.Delete(ctx, p.Client, node.DeepCopy())
}

// awaitDeletion gives up the right to lift the node's cordon, so that no pod lands on it whatever becomes of the NodeRotation.
func (p *pass) awaitDeletion(ctx context.Context, node *corev1.Node) error {
	annotations := kube.Annotations(node)
	delete(annotations, v1alpha1.AnnotationCordoned)
	return cmp.Or(kube.Annotate(ctx, p.Client, node, annotations), errDeleting)
}

// afterRemoval reports what came of a step of the removal, and whether that ended the retirement.
func (p *pass) afterRemoval(node *corev1.Node, outcome error) (ended bool, err error) {
	switch {
	case outcome == nil:
		return p.finish(), nil
	case apierrors.IsConflict(outcome):
		return false, outcome
	case !errors.Is(outcome, errDeleting):
		p.report(removalFailed(node.Name, outcome))
	case p.status.Retiring.FailedOperations == 0: // A failure stays in view while it is retried.
		p.report(deleting(node.Name))
	}
	return false, nil
}
