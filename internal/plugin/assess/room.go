package assess

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

// Why a node cannot take a pod, in the order in which they are tried.
const (
	bySelector     = "node selector or affinity"
	byCordon       = "cordoned"
	byTaint        = "tainted"
	byAntiAffinity = "anti-affinity"
)

// rooms finds out where ReplicaSets could start a pod, by the scheduler's rules on nodes' labels and taints and on
// a pod's own anti-affinity. It does not add up resources, which would take every pod of the cluster in full.
type rooms struct {
	snapshot *snapshot.Snapshot
	nodes    []corev1.Node
	byName   map[string]*corev1.Node
	// Many ReplicaSets have the same rules, and each has many pods.
	pools        map[string]*pool
	exclusions   map[string]exclusion
	byReplicaSet map[types.UID]*room
}

// pool is the nodes that a template's rules about nodes allow.
type pool struct {
	nodes   []*corev1.Node
	refused map[string]int
}

// room is where a ReplicaSet could start a pod. Two nodes are enough to know of one besides the original's.
type room struct {
	refusal func(*corev1.Node) string
	*pool
	free []string
	// freedBy has the nodes that only one pod keeps it off.
	freedBy map[types.UID][]string
}

func newRooms(ctx context.Context, s *snapshot.Snapshot) (*rooms, error) {
	var nodes corev1.NodeList
	err := s.List(ctx, &nodes)
	r := &rooms{
		snapshot: s, nodes: nodes.Items, byName: map[string]*corev1.Node{},
		pools: map[string]*pool{}, exclusions: map[string]exclusion{}, byReplicaSet: map[types.UID]*room{},
	}
	for i := range r.nodes {
		r.byName[r.nodes[i].Name] = &r.nodes[i]
	}
	return r, err
}

// of returns nil where there is no telling: without a ReplicaSet's template, or without the nodes.
func (r *rooms) of(ctx context.Context, replicaSet *appsv1.ReplicaSet) (*room, error) {
	if replicaSet == nil || !r.snapshot.SeesNodes {
		return nil, nil
	}
	if known := r.byReplicaSet[replicaSet.UID]; known != nil {
		return known, nil
	}
	exclusions, err := r.exclusionsOf(ctx, replicaSet)
	found := &room{refusal: nodeRules(&replicaSet.Spec.Template.Spec), freedBy: map[types.UID][]string{}}
	found.pool = r.pool(&replicaSet.Spec.Template.Spec, found.refusal)
	for _, node := range found.nodes {
		switch blockers := blockersAt(node, exclusions); len(blockers) {
		case 0:
			found.free = append(found.free, node.Name)
		case 1:
			found.freedBy[blockers[0]] = append(found.freedBy[blockers[0]], node.Name)
		}
		if len(found.free) == 2 {
			break
		}
	}
	r.byReplicaSet[replicaSet.UID] = found
	return found, err
}

func nodeRules(spec *corev1.PodSpec) func(*corev1.Node) string {
	required := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	cordon := []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}
	return func(node *corev1.Node) string {
		switch matches, _ := required.Match(node); { // A term that does not parse matches no node.
		case !matches || (spec.NodeName != "" && spec.NodeName != node.Name):
			return bySelector
		case node.Spec.Unschedulable && kube.Repels(cordon, spec.Tolerations):
			return byCordon
		case kube.Repels(node.Spec.Taints, spec.Tolerations):
			return byTaint
		}
		return ""
	}
}

func (r *rooms) pool(spec *corev1.PodSpec, refusal func(*corev1.Node) string) *pool {
	rules := corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.Affinity != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	key, _ := rules.Marshal() // Generated code, which sorts maps and has no way to fail.
	if known := r.pools[string(key)]; known != nil {
		return known
	}
	found := &pool{refused: map[string]int{}}
	for i := range r.nodes {
		if why := refusal(&r.nodes[i]); why != "" {
			found.refused[why]++
		} else {
			found.nodes = append(found.nodes, &r.nodes[i])
		}
	}
	r.pools[string(key)] = found
	return found
}

// lack says why no node besides its own can take a pod's stand-in, and its replacement once it has gone. Each is "" if one can.
func (r *rooms) lack(ctx context.Context, pod *corev1.Pod, replicaSet *appsv1.ReplicaSet) (standIn, replacement string, err error) {
	found, err := r.of(ctx, replicaSet)
	other := func(name string) bool { return name != pod.Spec.NodeName }
	if found == nil || slices.ContainsFunc(found.free, other) {
		return "", "", err
	}
	standIn = found.explain(r.byName[pod.Spec.NodeName])
	if slices.ContainsFunc(found.freedBy[pod.UID], other) {
		return standIn, "", nil
	}
	return standIn, standIn, nil
}

func (r *room) explain(own *corev1.Node) string {
	var parts []string
	for _, why := range []string{bySelector, byCordon, byTaint, byAntiAffinity} {
		nodes, refusal := r.refused[why], why
		if why == byAntiAffinity { // It is what keeps the pod off every node of the pool.
			nodes, refusal = len(r.nodes), ""
		}
		if own != nil && r.refusal(own) == refusal {
			nodes--
		}
		if nodes > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", why, nodes))
		}
	}
	if len(parts) == 0 {
		return "there is no other node"
	}
	return strings.Join(parts, ", ")
}
