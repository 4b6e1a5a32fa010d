package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=patch
// +kubebuilder:rbac:groups=karpenter.sh,resources=nodeclaims,verbs=get

// nodeClaimRecheck is how often the NodeClaim of a draining node is read. NodeClaims are not watched, since most clusters have no such kind.
const nodeClaimRecheck = 5 * time.Second

// noteDeadline copies other tools' deadlines onto the node, where every replica can read them and they survive a restart.
func (r *Reconciler) noteDeadline(ctx context.Context, node *corev1.Node, pods []*decide.Facts) (wakeAt time.Time, err error) {
	now, described := r.Clock.Now(), decide.DescribeNode(node, r.Cache.Config)
	_, noted := node.Annotations[v1alpha1.AnnotationEndsAt]
	if !noted && !slices.ContainsFunc(pods, func(pod *decide.Facts) bool { return pod.Policy.Protects() || pod.PinFor > 0 }) {
		return wakeAt, nil // Nothing here would read it.
	}
	karpenter := terminationTime(node)
	for _, owner := range node.OwnerReferences {
		if owner.Kind != "NodeClaim" || described.ManualCordon {
			continue
		}
		claim := &metav1.PartialObjectMetadata{APIVersion: owner.APIVersion, Kind: owner.Kind}
		if err := r.API.Get(ctx, client.ObjectKey{Name: owner.Name}, claim); client.IgnoreNotFound(err) != nil {
			return wakeAt, fmt.Errorf("reading NodeClaim %s: %w", owner.Name, err)
		}
		karpenter, wakeAt = decide.Earliest(karpenter, terminationTime(claim)), now.Add(nodeClaimRecheck)
	}
	annotations := kube.Annotations(node)
	delete(annotations, v1alpha1.AnnotationEndsAt)
	if endsAt := decide.ForeignDeadline(node, described, karpenter, now); !endsAt.IsZero() {
		annotations[v1alpha1.AnnotationEndsAt] = endsAt.UTC().Format(time.RFC3339)
	}
	return wakeAt, kube.Annotate(ctx, r.Client, node, annotations)
}

func terminationTime(object metav1.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, object.GetAnnotations()[kube.AnnotationKarpenterTermination])
	return at
}
