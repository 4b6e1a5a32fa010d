package gather

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// Get returns an object, uncopied, or nil if there is none with that name.
func Get[T any, P kube.Pointer[T]](ctx context.Context, reader client.Reader, namespace, name string) (found P, err error) {
	if name == "" {
		return found, nil
	}
	into := P(new(T))
	switch err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err):
		return found, nil
	case err != nil:
		return found, fmt.Errorf("reading %T %s: %w", into, name, err)
	}
	return into, nil
}

// Pods lists pods, uncopied. An empty namespace is all of them.
func (g Gatherer) Pods(ctx context.Context, namespace string, options ...client.ListOption) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := g.list(ctx, &list, namespace, options...)
	return list.Items, err
}

// ReplicaSets lists ReplicaSets in the same way.
func (g Gatherer) ReplicaSets(ctx context.Context, namespace string, options ...client.ListOption) ([]appsv1.ReplicaSet, error) {
	var list appsv1.ReplicaSetList
	err := g.list(ctx, &list, namespace, options...)
	return list.Items, err
}

// Handovers lists Handovers in the same way.
func (g Gatherer) Handovers(ctx context.Context, namespace string, options ...client.ListOption) ([]v1alpha1.Handover, error) {
	var list v1alpha1.HandoverList
	err := g.list(ctx, &list, namespace, options...)
	return list.Items, err
}

// OtherHandovers lists those that a key finds, less one, which may be nil.
func (g Gatherer) OtherHandovers(ctx context.Context, own *v1alpha1.Handover, namespace string, key store.Key) ([]v1alpha1.Handover, error) {
	handovers, err := g.Handovers(ctx, namespace, key)
	return slices.DeleteFunc(handovers, func(other v1alpha1.Handover) bool { return own != nil && other.UID == own.UID }), err
}

func (g Gatherer) list(ctx context.Context, list client.ObjectList, namespace string, options ...client.ListOption) error {
	if err := g.Reader.List(ctx, list, append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...); err != nil {
		return fmt.Errorf("reading %T: %w", list, err)
	}
	return nil
}
