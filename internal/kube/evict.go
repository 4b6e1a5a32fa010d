package kube

import (
	"context"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Evict asks for the eviction of this very pod, not of a later one with its name.
// The annotations go on the Eviction, where the webhook can read them.
func Evict(ctx context.Context, c client.Client, pod *corev1.Pod, annotations map[string]string, options ...client.SubResourceCreateOption) error {
	eviction := &policyv1.Eviction{
		Namespace: pod.Namespace, Name: pod.Name, Annotations: annotations,
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	}
	return c.SubResource("eviction").Create(ctx, pod.DeepCopy(), eviction, options...)
}

// EvictOnce wraps a transport so that a refused eviction returns at once. A budget with a stale status asks for a retry in ten
// seconds, which client-go would make ten times while other pods wait. Flow control, which answers in plain text, is still obeyed.
func EvictOnce(next http.RoundTripper) http.RoundTripper { return evictOnce{next} }

type evictOnce struct{ next http.RoundTripper }

func (e evictOnce) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests && strings.HasSuffix(request.URL.Path, "/eviction") &&
		!strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (e evictOnce) WrappedRoundTripper() http.RoundTripper { return e.next }

// Delete deletes this very object, not a later one with its name. One that is gone already is no error.
func Delete(ctx context.Context, c client.Writer, object client.Object) error {
	uid := object.GetUID()
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: &uid}))
}

// DeleteUnchanged deletes an object only if it still is as it was read.
func DeleteUnchanged(ctx context.Context, c client.Writer, object client.Object) error {
	copied, _ := object.DeepCopyObject().(client.Object) // It may be the cache's own.
	return c.Delete(ctx, copied, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
}
