package rotation

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/rotation"
)

// pool is a NodeRotation with its nodes. It points into the cache.
type pool struct {
	// rotation is nil if it is gone.
	rotation *v1alpha1.NodeRotation
	// released is true if the off switch is on for the operator.
	released bool
	// members belong to the rotation. strays have its marks and do not.
	members, strays []*corev1.Node
	// cluster is every node.
	cluster []corev1.Node
}

// gather reads through the client, which unlike the bare cache waits to see this replica's own writes.
func (r *Reconciler) gather(ctx context.Context, name string) (found pool, err error) {
	var rotations v1alpha1.NodeRotationList
	var nodes corev1.NodeList
	for _, list := range []client.ObjectList{&rotations, &nodes} {
		if err := r.Client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return found, err
		}
	}
	own, ahead := labels.Nothing(), []labels.Selector(nil)
	for i := range rotations.Items {
		switch other := &rotations.Items[i]; {
		case other.Name == name:
			found.rotation, own = other, other.Spec.NodeSelector.Compile()
		case other.Name < name:
			ahead = append(ahead, other.Spec.NodeSelector.Compile())
		}
	}
	found.cluster = nodes.Items
	for i := range nodes.Items {
		node := &nodes.Items[i]
		selects := func(selector labels.Selector) bool { return selector.Matches(labels.Set(node.Labels)) }
		switch owner := rotation.MarksOf(node).Rotation; {
		case node.DeletionTimestamp != nil: // Lifting its cordon would only invite pods.
		case selects(own) && !slices.ContainsFunc(ahead, selects) && (owner == "" || owner == name):
			found.members = append(found.members, node)
		case owner == name:
			found.strays = append(found.strays, node)
		}
	}
	found.released, err = r.Cache.EverythingReleased(ctx)
	return found, err
}

func (r *Reconciler) describe(node *corev1.Node) decide.Node {
	return decide.DescribeNode(node, r.Cache.Config)
}

// takesPods reports whether a node is Ready, and not on its way out.
func (r *Reconciler) takesPods(node *corev1.Node) bool {
	return node.DeletionTimestamp == nil && !r.describe(node).Draining && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
