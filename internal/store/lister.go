package store

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/kube"
)

// Lister hands out a cache's own objects, which must not be changed. It is for going through a whole namespace, and for
// looking under many keys: a client.Reader copies each object into its list, and makes a kilobyte of garbage even for an empty one.
type Lister interface {
	// All returns every object of a kind. An empty namespace is all of them.
	All(ctx context.Context, kind client.Object, namespace string) ([]client.Object, error)
	// Find returns the objects of a kind in one namespace that each key finds.
	Find(ctx context.Context, kind client.Object, namespace string, keys []Key) ([]client.Object, error)
}

// All is Lister.All with the kind's own type.
func All[T any, P kube.Pointer[T]](ctx context.Context, lister Lister, namespace string) ([]P, error) {
	return typed[P](lister.All(ctx, P(new(T)), namespace))
}

// Find is Lister.Find with the kind's own type.
func Find[T any, P kube.Pointer[T]](ctx context.Context, lister Lister, namespace string, keys []Key) ([]P, error) {
	return typed[P](lister.Find(ctx, P(new(T)), namespace, keys))
}

func typed[P client.Object](objects []client.Object, err error) ([]P, error) {
	result := make([]P, len(objects))
	for i, object := range objects {
		result[i], _ = object.(P)
	}
	return result, err
}

// CacheLister is the Lister of the manager's cache.
type CacheLister struct{ Informers cache.Informers }

// All implements Lister.
func (l CacheLister) All(ctx context.Context, kind client.Object, namespace string) (objects []client.Object, err error) {
	indexer, err := l.indexer(ctx, kind)
	if err != nil {
		return nil, err
	}
	err = toolscache.ListAllByNamespace(indexer, namespace, labels.Everything(), func(item any) {
		object, _ := item.(client.Object)
		objects = append(objects, object)
	})
	return objects, err
}

// Find implements Lister.
func (l CacheLister) Find(ctx context.Context, kind client.Object, namespace string, keys []Key) (objects []client.Object, err error) {
	indexer, err := l.indexer(ctx, kind)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		items, err := indexer.ByIndex("field:"+Field, namespace+"/"+string(key)) // As IndexField names them.
		if err != nil {
			return nil, fmt.Errorf("listing %T: %w", kind, err)
		}
		for _, item := range items {
			object, _ := item.(client.Object)
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (l CacheLister) indexer(ctx context.Context, kind client.Object) (toolscache.Indexer, error) {
	informer, err := l.Informers.GetInformer(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("listing %T: %w", kind, err)
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("listing %T: a %T has no store", kind, informer)
	}
	return shared.GetIndexer(), nil
}
