package cleanup

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/rotation"
)

func (c *Cleaner) nodes(ctx context.Context) error {
	nodes, err := c.find[corev1.NodeList](ctx, func(node *corev1.Node) bool {
		_, marks := withoutMarks(node)
		return len(marks) > 0
	})
	return errors.Join(err, each(nodes, func(node *corev1.Node) error {
		clean, marks := withoutMarks(node)
		err := c.client.Patch(ctx, clean, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
		return c.report(node, "cleared "+strings.Join(marks, ", "), err)
	}))
}

// withoutMarks returns a node as it would be had Understudy never run, and names the differences.
func withoutMarks(node *corev1.Node) (clean *corev1.Node, marks []string) {
	clean = rotation.Unmarked(node).DeepCopy()
	delete(clean.Annotations, v1alpha1.AnnotationEndsAt)
	delete(clean.Annotations, v1alpha1.AnnotationSentinel)
	clean.Spec.Taints = slices.DeleteFunc(clean.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintTerminating })

	marks = differing(node.Annotations, clean.Annotations)
	if len(clean.Spec.Taints) < len(node.Spec.Taints) {
		marks = append(marks, "the taint "+v1alpha1.TaintTerminating)
	}
	if clean.Spec.Unschedulable != node.Spec.Unschedulable {
		marks = append(marks, "its cordon")
	}
	return clean, marks
}
