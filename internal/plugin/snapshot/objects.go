package snapshot

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/store"
)

// Objects is a client.Reader over objects in memory, with the store's index. A kind that was never added is empty.
// It copies nothing deeply, and is for one goroutine at a time.
type Objects struct {
	tables map[reflect.Type]*table
}

type table struct {
	byName map[client.ObjectKey]client.Object
	byKey  index
	// byLabel is built by the first list that has a selector.
	byLabel index
}

// index files each object under its namespace, and again under "" for lists across all of them.
type index map[slot][]client.Object

type slot struct{ namespace, key string }

// everything is the key of all objects.
const everything = ""

func (i index) add(key string, object client.Object) {
	i[slot{"", key}] = append(i[slot{"", key}], object)
	if namespace := object.GetNamespace(); namespace != "" {
		i[slot{namespace, key}] = append(i[slot{namespace, key}], object)
	}
}

// Add keeps objects, which must be trimmed already. It ignores one whose name it has.
func (o *Objects) Add(objects ...client.Object) {
	if o.tables == nil {
		o.tables = map[reflect.Type]*table{}
	}
	for _, object := range objects {
		kind, name := reflect.TypeOf(object).Elem(), client.ObjectKeyFromObject(object)
		if o.tables[kind] == nil {
			o.tables[kind] = &table{byName: map[client.ObjectKey]client.Object{}, byKey: index{}}
		}
		t := o.tables[kind]
		if t.byName[name] != nil {
			continue
		}
		t.byName[name], t.byLabel = object, nil
		for _, key := range append(store.Keys(object), everything) {
			t.byKey.add(key, object)
		}
	}
}

// Get implements client.Reader.
func (o *Objects) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	target := reflect.ValueOf(into).Elem()
	if t := o.tables[target.Type()]; t != nil && t.byName[name] != nil {
		target.Set(reflect.ValueOf(t.byName[name]).Elem())
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{Resource: target.Type().Name()}, name.Name)
}

// List implements client.Reader.
func (o *Objects) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	items := reflect.ValueOf(into).Elem().FieldByName("Items")
	items.SetZero()
	t := o.tables[items.Type().Elem()]
	if t == nil {
		return nil
	}
	found := t.find(new(client.ListOptions).ApplyOptions(opts))
	items.Grow(len(found))
	items.SetLen(len(found))
	for i, object := range found {
		items.Index(i).Set(reflect.ValueOf(object).Elem())
	}
	return nil
}

// All implements store.Lister.
func (o *Objects) All(_ context.Context, kind client.Object, namespace string) ([]client.Object, error) {
	if t := o.tables[reflect.TypeOf(kind).Elem()]; t != nil {
		return t.byKey[slot{namespace, everything}], nil
	}
	return nil, nil
}

// Find implements store.Lister.
func (o *Objects) Find(_ context.Context, kind client.Object, namespace string, keys []store.Key) (found []client.Object, _ error) {
	if t := o.tables[reflect.TypeOf(kind).Elem()]; t != nil {
		for _, key := range keys {
			found = append(found, t.byKey[slot{namespace, string(key)}]...)
		}
	}
	return found, nil
}

func (t *table) find(options *client.ListOptions) []client.Object {
	key := everything
	if options.FieldSelector != nil {
		key, _ = options.FieldSelector.RequiresExactMatch(store.Field)
	}
	candidates := t.byKey[slot{options.Namespace, key}]
	if key == everything && options.LabelSelector != nil {
		candidates = t.narrow(candidates, options.Namespace, options.LabelSelector)
	}
	var found []client.Object
	for _, object := range candidates {
		if options.Limit > 0 && int64(len(found)) == options.Limit {
			break
		}
		if options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			found = append(found, object)
		}
	}
	return found
}

// narrow returns the objects that meet a selector's rarest requirement. Without it, a selector
// for each workload would cost the square of a namespace's size.
func (t *table) narrow(candidates []client.Object, namespace string, selector labels.Selector) []client.Object {
	if t.byLabel == nil {
		t.byLabel = index{}
		for _, object := range t.byKey[slot{"", everything}] {
			for key, value := range object.GetLabels() {
				t.byLabel.add(key+"="+value, object)
			}
		}
	}
	for _, requirement := range requiredValues(selector) {
		var lists [][]client.Object
		size := 0
		for value := range requirement.Values() {
			list := t.byLabel[slot{namespace, requirement.Key() + "=" + value}]
			lists, size = append(lists, list), size+len(list)
		}
		switch {
		case size >= len(candidates):
		case len(lists) == 1:
			candidates = lists[0]
		default:
			candidates = slices.Concat(lists...)
		}
	}
	return candidates
}
