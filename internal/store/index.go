// Package store says what the cache holds: which kinds, which of their fields, and by which indexes.
package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=pods;nodes;namespaces;persistentvolumeclaims,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=replicasets;deployments,verbs=list;watch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch
// +kubebuilder:rbac:groups=apps.understudy.sh,resources=understudies;clusterunderstudies;handovers,verbs=list;watch

// Key is a value in the one index that each kind has. Its prefix says what is looked up,
// so that an object costs one index entry for each way in which it can be found, and no more.
type Key string

// Field is the name of that index.
const Field = "key"

// ApplyToList makes a Key a list option.
func (k Key) ApplyToList(options *client.ListOptions) {
	client.MatchingFields{Field: string(k)}.ApplyToList(options)
}

// OnNode finds the pods on a node, and the Handovers of pods on it.
func OnNode(name string) Key { return Key("node/" + name) }

// OwnedBy finds the pods of a controller, and the ReplicaSets and Handovers of a workload.
func OwnedBy[UID ~string](uid UID) Key { return Key("owner/" + uid) }

// Workload finds the ReplicaSets and Handovers of a workload, given it or one of its ReplicaSets.
func Workload(object client.Object) Key {
	if _, isReplicaSet := object.(*appsv1.ReplicaSet); isReplicaSet {
		return OwnedBy(kube.WorkloadUID(object))
	}
	return OwnedBy(object.GetUID())
}

// OfHandover finds a Handover's stand-ins, and the original if it has marked it.
func OfHandover(name string) Key { return Key("handover/" + name) }

// OfPod finds the Handovers that name a pod.
func OfPod(name string) Key { return Key("pod/" + name) }

// WaitingFor finds the Handovers that are under way and have this reason.
func WaitingFor(reason v1alpha1.HandoverReason) Key { return Key("waiting/" + reason) }

// Target finds the Understudies whose targetRef is a workload, and that workload's ReplicaSets.
func Target(kind, name string) Key { return Key("target/" + kind + "/" + name) }

const (
	// Underway finds the Handovers that have not ended.
	Underway Key = "underway"
	// Capped finds those of them that count against --max-optional-handovers.
	Capped Key = "capped"
	// Pinning finds the Understudies and ClusterUnderstudies that have a pin.
	Pinning Key = "pinning"
	// Karpenter finds the nodes that Karpenter manages.
	Karpenter Key = "karpenter"
	// OwnBudget finds the budgets that Understudy manages.
	OwnBudget Key = "own-budget"

	anyLabels Key = "label/"
)

// Selecting returns the keys that find every Understudy or budget whose selector might match these labels.
// A selector is filed under one label that it requires, so a look-up does not grow with the number of selectors.
func Selecting(labels map[string]string) []Key {
	keys := append(make([]Key, 0, len(labels)+1), anyLabels)
	for key, value := range labels {
		keys = append(keys, labelKey(key, value))
	}
	return keys
}

func labelKey(key, value string) Key { return anyLabels + Key(key+"="+value) }

// selectorKeys files a selector under a label that it requires, or else under each value of a requirement of which a pod can have only one.
func selectorKeys(selector *metav1.LabelSelector, name string) (keys []Key) {
	for _, requirement := range selector.MatchExpressions {
		if len(selector.MatchLabels) == 0 && requirement.Operator == metav1.LabelSelectorOpIn {
			for _, value := range sets.List(sets.New(requirement.Values...)) {
				keys = append(keys, labelKey(requirement.Key, value))
			}
			return keys
		}
	}
	return []Key{selectorKey(selector.MatchLabels, name)}
}

// selectorKey picks the label that tells workloads apart best: the longest value that is part of the object's name, as a workload's
// is of its ReplicaSet's and its budget's. Failing that it is the last in order, which of the usual ones is name, not component.
func selectorKey(required map[string]string, name string) Key {
	if len(required) == 0 {
		return anyLabels
	}
	inName := func(key string) int {
		if !strings.Contains(name, required[key]) {
			return 0
		}
		return len(required[key])
	}
	best := slices.MaxFunc(slices.Collect(maps.Keys(required)), func(a, b string) int { return cmp.Or(inName(a)-inName(b), cmp.Compare(a, b)) })
	return labelKey(best, required[best])
}

// Kinds returns an empty object of each kind that decisions read.
func Kinds() []client.Object {
	return []client.Object{
		&corev1.Pod{}, &corev1.Node{}, &corev1.Namespace{}, &corev1.PersistentVolumeClaim{},
		&appsv1.ReplicaSet{}, &appsv1.Deployment{}, &policyv1.PodDisruptionBudget{},
		&v1alpha1.Understudy{}, &v1alpha1.ClusterUnderstudy{}, &v1alpha1.Handover{},
	}
}

// Index registers every kind with a cache. Each replica then fills its cache at start-up, leader or not.
func Index(ctx context.Context, informers cache.Informers) error {
	for _, kind := range Kinds() {
		if err := informers.IndexField(ctx, kind, Field, Keys); err != nil {
			return fmt.Errorf("indexing %T: %w", kind, err)
		}
	}
	return nil
}

// Keys returns the keys that find an object.
func Keys(object client.Object) []string {
	var keys keyList
	switch typed := object.(type) {
	case *corev1.Pod:
		owner, standInFor, markedBy := kube.Controller(typed).UID, kube.StandInFor(typed), typed.Annotations[v1alpha1.AnnotationMarkedBy]
		keys.addIf(typed.Spec.NodeName != "", OnNode(typed.Spec.NodeName))
		keys.addIf(owner != "", OwnedBy(owner))
		keys.addIf(standInFor != "", OfHandover(standInFor))
		keys.addIf(markedBy != "", OfHandover(markedBy))
	case *corev1.Node:
		keys.addIf(typed.Labels[kube.LabelKarpenterNodePool] != "", Karpenter)
	case *appsv1.ReplicaSet:
		owner := kube.Controller(typed)
		keys.add(Workload(typed))
		keys.addIf(owner.Name != "", Target(owner.Kind, owner.Name))
	case *policyv1.PodDisruptionBudget:
		if typed.Spec.Selector != nil {
			keys.add(selectorKeys(typed.Spec.Selector, typed.Name)...)
		}
		keys.addIf(decide.OwnBudget(typed), OwnBudget)
	case *v1alpha1.Understudy:
		keys.add(understudyKeys(&typed.Spec, typed.Name)...)
		keys.addIf(typed.Spec.Pin != nil, Pinning)
	case *v1alpha1.ClusterUnderstudy:
		keys.addIf(typed.Spec.Pin != nil, Pinning)
	case *v1alpha1.Handover:
		keys.addHandover(typed)
	}
	return keys
}

func understudyKeys(spec *v1alpha1.UnderstudySpec, name string) []Key {
	if spec.TargetRef != nil {
		return []Key{Target(spec.TargetRef.Kind, spec.TargetRef.Name)}
	}
	return selectorKeys(spec.Selector.Standard(), name)
}

type keyList []string

func (l *keyList) add(keys ...Key) {
	for _, key := range keys {
		*l = append(*l, string(key))
	}
}

func (l *keyList) addIf(condition bool, key Key) {
	if condition {
		l.add(key)
	}
}

func (l *keyList) addHandover(handover *v1alpha1.Handover) {
	l.add(OfPod(handover.Spec.PodName))
	l.addIf(handover.Status.NodeName != "", OnNode(handover.Status.NodeName))
	for _, owner := range handover.OwnerReferences {
		l.add(OwnedBy(owner.UID))
	}
	if decide.Underway(handover) {
		l.add(Underway)
		l.add(WaitingFor(handover.Status.Reason))
		l.addIf(decide.Capped(handover.Spec.Trigger), Capped)
	}
}
