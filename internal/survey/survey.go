// Package survey goes through a namespace once, and finds how each of its workloads stands.
//
// Precedence and shared budgets tie a namespace's objects to one another, so looking from each Understudy in turn would be quadratic.
package survey

import (
	"cmp"
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// Survey is the facts of one namespace.
type Survey struct {
	cache     gather.Gatherer
	namespace *corev1.Namespace
	// released is true if the off switch is on for the namespace, and allReleased if it is on for everything.
	released, allReleased bool

	groups    []*group
	workloads map[types.UID]decide.Workload
	standIns  map[string]*corev1.Pod
	handovers []v1alpha1.Handover
	budgets   map[string]decide.BudgetUse
	described map[string]decide.Node
	hosts     map[types.UID][]decide.Node
	nodes     []corev1.Node

	// ReadsNodes is true if any of the cluster's nodes bears on the outcome, and not only those that have its pods.
	ReadsNodes bool
}

// group is pods that have one controller and the same labels, and so most facts in common.
type group struct {
	// facts are those of the first pod, less its node, its Handover and the off switch.
	facts     decide.Facts
	outranked []client.Object
	// pods has a pod made from the template, with no name, for a workload that has none.
	pods []*corev1.Pod
}

// Take surveys a namespace, in time that grows with its pods and ReplicaSets.
func Take(ctx context.Context, cache gather.Gatherer, namespace *corev1.Namespace) (*Survey, error) {
	s := &Survey{
		cache: cache, namespace: namespace,
		workloads: map[types.UID]decide.Workload{}, standIns: map[string]*corev1.Pod{}, budgets: map[string]decide.BudgetUse{},
		described: map[string]decide.Node{}, hosts: map[types.UID][]decide.Node{},
	}
	var err error
	if s.allReleased, err = cache.EverythingReleased(ctx); err != nil {
		return nil, err
	}
	s.released = s.allReleased || decide.Released(namespace)
	if s.handovers, err = cache.Handovers(ctx, namespace.Name); err != nil {
		return nil, err
	}
	for _, part := range []func(context.Context) error{s.groupPods, s.addEmptyWorkloads, s.locate} {
		if err := part(ctx); err != nil {
			return nil, err
		}
	}
	s.countBudgets()
	return s, nil
}

// Warnings returns what would get in the way of moving a pod of this namespace.
func (s *Survey) Warnings(facts *decide.Facts) []decide.Finding {
	return facts.Warnings(decide.Surroundings{Hosts: s.hosts[facts.Workload.Ref.UID], Nodes: s.nodes, Budgets: s.budgets})
}

func (s *Survey) groupPods(ctx context.Context) error {
	pods, err := store.All[corev1.Pod](ctx, s.cache.Lister, s.namespace.Name)
	if err != nil {
		return err
	}
	groups := map[types.UID][]*group{}
	for _, pod := range pods {
		if !kube.Active(pod) {
			continue
		}
		if kube.StandInFor(pod) != "" {
			s.standIns[pod.Name] = pod
			continue
		}
		controller := kube.Controller(pod).UID
		if joined := groupFor(pod, groups[controller]); joined != nil {
			joined.pods = append(joined.pods, pod)
			continue
		}
		added, err := s.addGroup(ctx, pod)
		if err != nil {
			return err
		}
		groups[controller] = append(groups[controller], added)
	}
	return nil
}

// groupFor tries only the latest few groups, since every pod may have labels of its own.
func groupFor(pod *corev1.Pod, groups []*group) *group {
	const few = 4
	for _, candidate := range groups[max(0, len(groups)-few):] {
		if alike(candidate.facts.Pod, pod) {
			return candidate
		}
	}
	return nil
}

func alike(a, b *corev1.Pod) bool {
	return maps.Equal(a.Labels, b.Labels) && a.Annotations[v1alpha1.AnnotationEnabled] == b.Annotations[v1alpha1.AnnotationEnabled]
}

func (s *Survey) addGroup(ctx context.Context, pod *corev1.Pod) (*group, error) {
	workload, err := s.workloadOf(ctx, pod)
	if err != nil {
		return nil, err
	}
	candidates, err := s.cache.Candidates(ctx, pod, workload)
	if err != nil {
		return nil, err
	}
	facts := decide.Facts{Config: s.cache.Config, Pod: pod, Workload: workload, Coverage: decide.Cover(pod, workload, candidates, s.cache.Config)}
	if facts.Claims, err = s.cache.Claims(ctx, workload.ReplicaSet); err != nil {
		return nil, err
	}
	if facts.Budgets, err = s.cache.Budgets(ctx, pod.Namespace, pod.Labels); err != nil {
		return nil, err
	}
	added := &group{facts, decide.Outranked(pod, workload, candidates, facts.Policy.Source), []*corev1.Pod{pod}}
	s.groups = append(s.groups, added)
	return added, nil
}

func (s *Survey) workloadOf(ctx context.Context, pod *corev1.Pod) (workload decide.Workload, err error) {
	controller := kube.Controller(pod)
	workload, known := s.workloads[controller.UID]
	if !known {
		workload, err = s.cache.Workload(ctx, pod.Namespace, controller)
		s.workloads[controller.UID] = workload
	}
	return workload, err
}

// addEmptyWorkloads judges a workload that has no pods by the one that it would make next.
func (s *Survey) addEmptyWorkloads(ctx context.Context) error {
	replicaSets, err := store.All[appsv1.ReplicaSet](ctx, s.cache.Lister, s.namespace.Name)
	if err != nil {
		return err
	}
	current := map[types.UID]*appsv1.ReplicaSet{}
	for _, replicaSet := range replicaSets {
		workload := kube.WorkloadUID(replicaSet)
		if replicaSet.DeletionTimestamp == nil && (current[workload] == nil || supersedes(replicaSet, current[workload])) {
			current[workload] = replicaSet
		}
	}
	for _, group := range s.groups {
		delete(current, group.facts.Workload.Ref.UID)
	}
	for _, replicaSet := range current {
		template := &replicaSet.Spec.Template
		pod := &corev1.Pod{
			Namespace: replicaSet.Namespace, Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind(kube.KindReplicaSet))},
			Spec:            template.Spec,
		}
		if _, err := s.addGroup(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func supersedes(a, b *appsv1.ReplicaSet) bool {
	return cmp.Or(
		cmp.Compare(ptr.Deref(a.Spec.Replicas, 1), ptr.Deref(b.Spec.Replicas, 1)),
		kube.OldestFirst(a, b),
	) > 0
}

// locate finds the nodes of every workload, and reads all the others only if a warning depends on them.
func (s *Survey) locate(ctx context.Context) (err error) {
	for _, group := range s.groups {
		workload := group.facts.Workload.Ref.UID
		s.hosts[workload] = slices.Grow(s.hosts[workload], len(group.pods))
		for _, pod := range group.pods {
			node, described := s.described[pod.Spec.NodeName]
			if !described {
				if node, err = s.cache.Node(ctx, pod.Spec.NodeName); err != nil {
					return err
				}
				s.described[pod.Spec.NodeName] = node
			}
			if node.Name != "" && group.facts.Workload.ReplicaSet != nil {
				s.hosts[workload] = append(s.hosts[workload], node)
			}
		}
	}
	if s.ReadsNodes = slices.ContainsFunc(s.groups, func(g *group) bool { return g.facts.RepelsItself() }); !s.ReadsNodes {
		return nil
	}
	var nodes corev1.NodeList
	err = s.cache.Reader.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	s.nodes = nodes.Items
	return err
}

func (s *Survey) countBudgets() {
	for _, group := range s.groups {
		if group.facts.Pod.Name == "" {
			continue
		}
		for _, budget := range group.facts.Budgets {
			use := s.budgets[budget.Name]
			use.Pods += int32(len(group.pods))
			// Mode off counts as protection, so that a trial gives the warnings that the real thing would.
			if _, obstructed := group.facts.Obstacle(); obstructed || group.facts.Policy.Source == nil {
				name := group.facts.Workload.String()
				use.Unprotected = min(cmp.Or(use.Unprotected, name), name)
			}
			s.budgets[budget.Name] = use
		}
	}
}
