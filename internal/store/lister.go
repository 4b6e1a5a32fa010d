package store

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Lister hands out a cache's own objects, which must not be changed. It is for going through a whole
// namespace: a client.Reader copies each object into its list, which doubles what a large one takes.
type Lister interface {
	// All returns every object of a kind. An empty namespace is all of them.
	All(ctx context.Context, kind client.Object, namespace string) ([]client.Object, error)
}

// All is Lister.All with the kind's own type.
func All[T any, P interface {
	*T
	client.Object
}](ctx context.Context, lister Lister, namespace string) ([]P, error) {
	objects, err := lister.All(ctx, P(new(T)), namespace)
	typed := make([]P, len(objects))
	for i, object := range objects {
		typed[i], _ = object.(P)
	}
	return typed, err
}

// CacheLister is the Lister of the manager's cache.
type CacheLister struct{ Informers cache.Informers }

// All implements Lister.
func (l CacheLister) All(ctx context.Context, kind client.Object, namespace string) (objects []client.Object, err error) {
	informer, err := l.Informers.GetInformer(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("listing %T: %w", kind, err)
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("listing %T: a %T has no store", kind, informer)
	}
	err = toolscache.ListAllByNamespace(shared.GetIndexer(), namespace, labels.Everything(), func(item any) {
		object, _ := item.(client.Object)
		objects = append(objects, object)
	})
	return objects, err
}
