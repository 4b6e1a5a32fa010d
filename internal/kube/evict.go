package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Evict asks for the eviction of this very pod, not of a later one with its name.
// The annotations go on the Eviction, where the webhook can read them.
func Evict(ctx context.Context, c client.Client, pod *corev1.Pod, annotations map[string]string, options ...client.SubResourceCreateOption) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Annotations: annotations},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	return c.SubResource("eviction").Create(ctx, pod.DeepCopy(), eviction, options...)
}

// Delete deletes this very object, not a later one with its name. One that is gone already is no error.
func Delete(ctx context.Context, c client.Writer, object client.Object) error {
	uid := object.GetUID()
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: &uid}))
}
