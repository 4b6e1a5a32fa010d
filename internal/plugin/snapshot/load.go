package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/store"
)

const (
	pageSize      = 1000
	parallelReads = 16
)

// Scope says what to read.
type Scope struct {
	// Namespace is the only one to read, if it is set.
	Namespace string
	// Node leaves out the namespaces that have no pod on it, if it is set.
	Node string
	// OperatorNamespace is found out, if it is not set.
	OperatorNamespace string
}

// kind is something to read. One with no unseen is essential.
type kind struct {
	list   client.ObjectList
	unseen string
}

var (
	pods       = kind{list: &corev1.PodList{}}
	nodes      = kind{&corev1.NodeList{}, "nodes: whether another node fits is not checked, and a node's off switch is not seen"}
	namespaces = kind{&corev1.NamespaceList{}, "namespaces: their off switches and ClusterUnderstudies are not applied"}
	fleet      = kind{&v1alpha1.ClusterUnderstudyList{}, "clusterunderstudies: one may protect or pin the pods that are shown as unprotected"}
	workloads  = []kind{
		pods,
		{list: &appsv1.ReplicaSetList{}},
		{&appsv1.DeploymentList{}, "deployments: their strategies and opt-outs are not applied"},
		{&corev1.PersistentVolumeClaimList{}, "persistentvolumeclaims: a pod with an exclusive volume is shown as if it could move"},
		{&policyv1.PodDisruptionBudgetList{}, "poddisruptionbudgets: one may block a drain"},
	}
	protections = []kind{
		{&v1alpha1.UnderstudyList{}, "understudies: one may protect or pin the pods that are shown as unprotected"},
		{&v1alpha1.HandoverList{}, "handovers: moves that are under way are not shown"},
	}
)

type loader struct {
	client client.Client

	mu       sync.Mutex
	snapshot Snapshot
	unseen   map[string]bool
}

// Load reads a scope. It needs neither the operator nor its CRDs, and of rights only those to list pods and ReplicaSets.
func Load(ctx context.Context, c client.Client, scope Scope) (*Snapshot, error) {
	l := &loader{client: c, unseen: map[string]bool{}}
	installed, err := Installed(c)
	if err != nil {
		return nil, err
	}
	names, err := l.namespacesOf(ctx, scope)
	if err != nil {
		return nil, err
	}

	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	reads.Go(func() error { return l.list(readCtx, nodes) })
	kinds := workloads
	if installed {
		kinds = slices.Concat(workloads, protections)
		reads.Go(func() error { return l.list(readCtx, fleet) })
		reads.Go(func() error { return l.readOperator(readCtx, scope.OperatorNamespace) })
	}
	for _, namespace := range names {
		reads.Go(func() error { return l.readNamespace(readCtx, namespace, scope) })
		for _, k := range kinds {
			reads.Go(func() error { return l.list(readCtx, k, client.InNamespace(namespace)) })
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}

	s := &l.snapshot
	if installed {
		err = l.ask(ctx, scope.Namespace)
	} else {
		s.Operator = Operator{State: NotInstalled, Config: decide.DefaultConfig()}
	}
	s.Unseen, s.SeesNodes = slices.Sorted(maps.Keys(l.unseen)), !l.unseen[nodes.unseen]
	return s, err
}

// namespacesOf returns the namespaces to read, where "" is all of them.
func (l *loader) namespacesOf(ctx context.Context, scope Scope) ([]string, error) {
	if scope.Namespace != "" || scope.Node == "" {
		return []string{scope.Namespace}, nil
	}
	found := map[string]bool{}
	err := l.each(ctx, pods, func(pod client.Object) { found[pod.GetNamespace()] = true }, client.MatchingFields{"spec.nodeName": scope.Node})
	return slices.Sorted(maps.Keys(found)), err
}

// readNamespace gets a single namespace by name, which a tenant may do where it may not list them.
func (l *loader) readNamespace(ctx context.Context, name string, scope Scope) error {
	if name == "" {
		return l.list(ctx, namespaces)
	}
	err := l.get(ctx, namespaces, name, &corev1.Namespace{})
	if name != scope.Namespace { // It had a pod a moment ago. Only a name that the user typed can be wrong.
		return client.IgnoreNotFound(err)
	}
	return err
}

func (l *loader) get(ctx context.Context, k kind, name string, object client.Object) error {
	if err := l.client.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
		return l.forgive(k, err)
	}
	l.keep(object)
	return nil
}

func (l *loader) list(ctx context.Context, k kind, options ...client.ListOption) error {
	return l.forgive(k, l.each(ctx, k, l.keep, options...))
}

// each reads a page at a time, so that only one page is ever in memory untrimmed.
func (l *loader) each(ctx context.Context, k kind, visit func(client.Object), options ...client.ListOption) error {
	for next := ""; ; {
		page, _ := k.list.DeepCopyObject().(client.ObjectList)
		if err := l.client.List(ctx, page, append(options, client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			object, ok := item.(client.Object)
			if !ok {
				return fmt.Errorf("%T has no metadata", item)
			}
			visit(object)
			return nil
		})
		if next = page.GetContinue(); err != nil || next == "" {
			return err
		}
	}
}

func (l *loader) keep(object client.Object) {
	Trim(object)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshot.Add(object)
}

// forgive notes what the user may not read, where the work can go on without it.
func (l *loader) forgive(k kind, err error) error {
	if k.unseen == "" || !apierrors.IsForbidden(err) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unseen[k.unseen] = true
	return nil
}

// Trim is the store's, but keeps a pod's emptyDir volume, over which kubectl refuses to drain.
func Trim(object client.Object) {
	if pod, ok := object.(*corev1.Pod); ok {
		if i := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil }); i >= 0 {
			kept := []corev1.Volume{pod.Spec.Volumes[i]}
			defer func() { pod.Spec.Volumes = kept }()
		}
	}
	_, _ = store.Trim(object) // It returns an error only to fit the cache's signature.
}

// Installed reports whether the cluster has Understudy's CRDs.
func Installed(c client.Client) (bool, error) {
	_, err := c.IsObjectNamespaced(&v1alpha1.Handover{})
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if cause := (&url.Error{}); errors.As(err, &cause) {
		return false, fmt.Errorf("cannot reach the cluster: %w", cause)
	}
	if apierrors.IsUnauthorized(err) {
		return false, errors.New("the cluster does not accept your credentials (Unauthorized)")
	}
	return err == nil, err
}
