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
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

const parallelReads = 16

// Scope says what to read.
type Scope struct {
	// Namespace is the only one to read, if it is set.
	Namespace string
	// Node, if it is set, leaves out the pods and workloads that have no bearing on its drain.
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
	pods        = kind{list: &corev1.PodList{}}
	nodes       = kind{&corev1.NodeList{}, "nodes: whether another node fits is not checked, and a node's off switch is not seen"}
	namespaces  = kind{&corev1.NamespaceList{}, "namespaces: their off switches and ClusterUnderstudies are not applied"}
	fleet       = kind{&v1alpha1.ClusterUnderstudyList{}, "clusterunderstudies: one may protect or pin the pods that are shown as unprotected"}
	replicaSets = kind{list: &appsv1.ReplicaSetList{}}
	deployments = kind{&appsv1.DeploymentList{}, "deployments: their strategies and opt-outs are not applied"}

	workloads   = []kind{pods, replicaSets, deployments}
	constraints = []kind{
		{&corev1.PersistentVolumeClaimList{}, "persistentvolumeclaims: a pod with an exclusive volume is shown as if it could move"},
		{&policyv1.PodDisruptionBudgetList{}, "poddisruptionbudgets: one may block a drain"},
	}
	protections = []kind{
		{&v1alpha1.UnderstudyList{}, "understudies: one may protect or pin the pods that are shown as unprotected"},
		{&v1alpha1.HandoverList{}, "handovers: moves that are under way are not shown"},
	}
)

type loader struct {
	client    client.Client
	scope     Scope
	installed bool

	mu       sync.Mutex
	snapshot Snapshot
	unseen   map[string]bool
}

// read adds something to the snapshot. Several run at once.
type read func(context.Context) error

func readAll(ctx context.Context, reads []read) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, read := range reads {
		group.Go(func() error { return read(ctx) })
	}
	return group.Wait()
}

// Load reads a scope. It needs neither the operator nor its CRDs, and of rights only those to list pods and ReplicaSets.
func Load(ctx context.Context, c client.Client, scope Scope) (*Snapshot, error) {
	installed, err := Installed(c)
	if err != nil {
		return nil, err
	}
	l := &loader{client: c, scope: scope, installed: installed, unseen: map[string]bool{}}
	s := &l.snapshot
	s.Operator = Operator{State: NotInstalled, Config: decide.DefaultConfig()}
	if scope.Node == "" {
		err = readAll(ctx, l.commonReads([]string{scope.Namespace}, workloads...))
	} else {
		err = l.readAroundNode(ctx)
	}
	if err == nil && installed {
		err = l.ask(ctx, scope.Namespace)
	}
	if err != nil {
		return nil, err
	}
	s.Unseen, s.SeesNodes = slices.Sorted(maps.Keys(l.unseen)), !l.unseen[nodes.unseen]
	return s, nil
}

// readAroundNode goes from the node's pods to their ReplicaSets, and from those to all that is related.
func (l *loader) readAroundNode(ctx context.Context) error {
	if err := l.list(pods, client.InNamespace(l.scope.Namespace), client.MatchingFields{fieldNodeName: l.scope.Node})(ctx); err != nil {
		return err
	}
	residents, err := l.snapshot.Gatherer().Pods(ctx, "")
	if err != nil {
		return err
	}
	names := sets.New(l.scope.Namespace).Delete("")
	for i := range residents {
		names.Insert(residents[i].Namespace)
	}
	if err := readAll(ctx, slices.Concat(l.commonReads(sets.List(names)), l.replicaSetReads(residents))); err != nil {
		return err
	}
	reads, err := l.relatedReads(ctx, l.scope.Node, residents)
	return errors.Join(err, readAll(ctx, reads))
}

// commonReads reads what every scope needs, and any more kinds, in some namespaces. The name "" is all of them.
func (l *loader) commonReads(names []string, more ...kind) []read {
	reads, kinds := []read{l.list(nodes)}, slices.Concat(more, constraints)
	if l.installed {
		reads, kinds = append(reads, l.list(fleet), l.readOperator), append(kinds, protections...)
	}
	for _, name := range names {
		reads = append(reads, func(ctx context.Context) error { return l.readNamespace(ctx, name) })
		for _, k := range kinds {
			reads = append(reads, l.list(k, client.InNamespace(name)))
		}
	}
	return reads
}

// readNamespace gets a single namespace by name, which a tenant may do where it may not list them.
func (l *loader) readNamespace(ctx context.Context, name string) error {
	if name == "" {
		return l.list(namespaces)(ctx)
	}
	err := l.get(ctx, namespaces, name, &corev1.Namespace{})
	if name != l.scope.Namespace { // It had a pod a moment ago. Only a name that the user typed can be wrong.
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

func (l *loader) list(k kind, options ...client.ListOption) read {
	return func(ctx context.Context) error {
		return l.forgive(k, kube.Each(ctx, l.client, k.list, l.keep, options...))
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
