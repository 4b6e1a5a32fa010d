package rotation

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Stage is how far a node's retirement has come. It is empty before that begins.
type Stage string

const (
	// Draining is a node that is being retired.
	Draining Stage = "draining"
	// Drained is a node that was retired with no removal.
	Drained Stage = "drained"
)

// Marks are what a rotation has put on a node. The zero value is nothing.
type Marks struct {
	Rotation string
	At       time.Time
	Stage    Stage
}

// MarksOf reads a node's marks.
func MarksOf(node client.Object) Marks {
	annotations := node.GetAnnotations()
	marks := Marks{Rotation: annotations[v1alpha1.AnnotationRotation], Stage: Stage(annotations[v1alpha1.AnnotationRetirement])}
	marks.At, _ = time.Parse(time.RFC3339, annotations[v1alpha1.AnnotationRotateAt])
	return marks
}

// Marked returns a node with other marks, or the same node if it has them already. It is cordoned as its retirement
// begins, and uncordoned if that is undone, unless the cordon was someone else's.
func Marked(node *corev1.Node, marks Marks) *corev1.Node {
	annotations, cordoned := kube.Annotations(node), node.Spec.Unschedulable
	ours := cordoned && annotations[v1alpha1.AnnotationCordoned] != ""
	switch {
	case marks.Stage == "" && ours:
		cordoned, ours = false, false
	case marks.Stage == Draining && !cordoned:
		cordoned, ours = true, true
	}
	set := func(key, value string, present bool) {
		if delete(annotations, key); present {
			annotations[key] = value
		}
	}
	set(v1alpha1.AnnotationRotation, marks.Rotation, marks.Stage != "" || !marks.At.IsZero())
	set(v1alpha1.AnnotationRotateAt, marks.At.UTC().Format(time.RFC3339), !marks.At.IsZero())
	set(v1alpha1.AnnotationRetirement, string(marks.Stage), marks.Stage != "")
	set(v1alpha1.AnnotationCordoned, "true", ours)
	if cordoned == node.Spec.Unschedulable && maps.Equal(annotations, node.Annotations) {
		return node
	}
	changed := node.DeepCopy()
	changed.Annotations, changed.Spec.Unschedulable = annotations, cordoned
	return changed
}

// Unmarked returns a node as it would be had no rotation touched it, or the same node if none has.
func Unmarked(node *corev1.Node) *corev1.Node { return Marked(node, Marks{}) }

// Mark writes a node's marks, provided that the node has not changed since it was read.
func Mark(ctx context.Context, c client.Writer, node *corev1.Node, marks Marks) error {
	changed := Marked(node, marks)
	if changed == node {
		return nil
	}
	return c.Patch(ctx, changed, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
}
