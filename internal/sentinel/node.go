package sentinel

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"understudy.sh/understudy/api/v1alpha1"
)

const apiTimeout = 5 * time.Second

// Node is a client for one node. It knows no other kind, since a whole clientset would cost memory on every node.
type Node struct {
	name   string
	client *rest.RESTClient
}

// NewNode returns the client for the node with a name.
func NewNode(config *rest.Config, name string) (*Node, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.Timeout = "/api", &corev1.SchemeGroupVersion, apiTimeout
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	return &Node{name: name, client: client}, err
}

// Get reads the node.
func (n *Node) Get(ctx context.Context) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := n.client.Get().Resource("nodes").Name(n.name).Do(ctx).Into(node); err != nil {
		return nil, fmt.Errorf("reading node %s: %w", n.name, err)
	}
	return node, nil
}

// nodePatch is a merge patch. Taints can only be replaced as a whole, so it names the version that it was made from.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

// show gives the node these signs, if it has others.
func (n *Node) show(ctx context.Context, wanted signs) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := n.Get(ctx)
		if err != nil || signsOn(node) == wanted {
			return err
		}
		var patch nodePatch
		patch.Metadata.ResourceVersion = node.ResourceVersion
		patch.Metadata.Annotations = map[string]*string{v1alpha1.AnnotationSentinel: nil}
		if wanted.cloud != "" {
			patch.Metadata.Annotations[v1alpha1.AnnotationSentinel] = &wanted.cloud
		}
		patch.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOurs)
		if wanted.tainted {
			taint := corev1.Taint{Key: v1alpha1.TaintTerminating, Effect: corev1.TaintEffectNoSchedule}
			if wanted.endsAt != 0 {
				taint.Value = strconv.FormatInt(wanted.endsAt, 10)
			}
			patch.Spec.Taints = append(patch.Spec.Taints, taint)
		}
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		return n.client.Patch(types.MergePatchType).Resource("nodes").Name(n.name).Body(body).Do(ctx).Error()
	})
}
