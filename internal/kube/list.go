package kube

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Each visits the objects of a list's kind in pages, so that memory grows only with what the visitor keeps. The list itself stays empty.
func Each(ctx context.Context, reader client.Reader, kind client.ObjectList, visit func(client.Object), options ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list, _ := kind.DeepCopyObject().(client.ObjectList)
		return list, reader.List(ctx, list, append(slices.Clip(options), client.Limit(page.Limit), client.Continue(page.Continue))...)
	})
	pages.PageSize, pages.PageBufferSize = 1000, 0
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, ok := item.(client.Object)
		if !ok {
			return fmt.Errorf("%T has no metadata", item)
		}
		visit(object)
		return nil
	})
}
