package decide

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// What would delay or defeat a move.
const (
	ReasonTwoBudgets        = "TwoBudgets"
	ReasonBudgetUnmeetable  = "BudgetCannotBeMet"
	ReasonAntiAffinity      = "RequiredAntiAffinity"
	ReasonUnwatchedSpot     = "SpotWithoutSentinel"
	ReasonBlocksAutoscalers = "BudgetBlocksAutoscalers"
	ReasonBudgetShared      = "BudgetShared"
	ReasonHardSpread        = "HardTopologySpread"
)

// Surroundings is what warnings need to know beyond one pod's facts.
type Surroundings struct {
	// Hosts are the nodes of the workload's pods.
	Hosts []Node
	// Nodes are the cluster's. They are read only for a pod that RepelsItself.
	Nodes []corev1.Node
	// Budgets says who is under each budget, by its name.
	Budgets map[string]BudgetUse
}

// BudgetUse says who is under a budget.
type BudgetUse struct {
	// Pods counts its active pods, stand-ins aside.
	Pods int32
	// Unprotected names one of its workloads that has no protection, if there is any.
	Unprotected string
}

// Warnings returns what is known, before any drain, to delay or defeat the pod's move: the gravest first.
// It returns nothing for a pod that cannot move at all; see Obstacle.
func (f *Facts) Warnings(around Surroundings) []Finding {
	if _, obstructed := f.Obstacle(); obstructed {
		return nil
	}
	var found []Finding
	o := outlook{f, around}
	for _, check := range []func() (Finding, bool){
		o.twoBudgets, o.budgetUnmeetable, o.noRoomBesideSiblings, o.spotCap, o.blocksAutoscalers, o.budgetOpensForOthers, o.hardSpread,
	} {
		if finding, ok := check(); ok {
			found = append(found, finding)
		}
	}
	return found
}

type outlook struct {
	*Facts
	around Surroundings
}

func (o outlook) twoBudgets() (Finding, bool) {
	if len(o.Budgets) < 2 {
		return Finding{}, false
	}
	var names []string
	for _, budget := range o.Budgets {
		names = append(names, budget.Name)
	}
	return Finding{ReasonTwoBudgets, fmt.Sprintf(
		"PodDisruptionBudgets %s all select its pods, and Kubernetes refuses to evict a pod that has more than one; keep one", someOf(names))}, true
}

// budgetUnmeetable need only look at a number: the stand-in meets any percentage or maxUnavailable, since its Handover's scale is 0.
func (o outlook) budgetUnmeetable() (Finding, bool) {
	for _, budget := range o.Budgets {
		wanted, pods := budget.Spec.MinAvailable, max(o.around.Budgets[budget.Name].Pods, o.Workload.Replicas)
		if !OwnBudget(budget) && wanted != nil && wanted.Type == intstr.Int && o.Workload.Replicas > 0 && wanted.IntVal > pods {
			return Finding{ReasonBudgetUnmeetable, fmt.Sprintf(
				"PodDisruptionBudget %s has minAvailable %d over %d pods, so it allows no eviction even with a stand-in; lower it, or add replicas",
				budget.Name, wanted.IntVal, pods)}, true
		}
	}
	return Finding{}, false
}

func (o outlook) budgetOpensForOthers() (Finding, bool) {
	for _, budget := range o.Budgets {
		if other := o.around.Budgets[budget.Name].Unprotected; other != "" && other != o.Workload.String() {
			return Finding{ReasonBudgetShared, fmt.Sprintf(
				"PodDisruptionBudget %s also selects unprotected pods (of %s), and a Ready stand-in opens it for them; give each workload its own",
				budget.Name, other)}, true
		}
	}
	return Finding{}, false
}

func (o outlook) blocksAutoscalers() (Finding, bool) {
	if !o.BehindOwnBudget() || len(o.around.Hosts) == 0 {
		return Finding{}, false
	}
	var names []string
	for _, host := range o.around.Hosts {
		names = append(names, host.Name)
	}
	return Finding{ReasonBlocksAutoscalers, fmt.Sprintf(
		"Karpenter and cluster-autoscaler see Understudy's closed budget and never start to drain these nodes: %s. The hold (%s=true) lets them",
		someOf(names), v1alpha1.AnnotationEvictionHold)}, true
}

func (o outlook) spotCap() (Finding, bool) {
	longest := max(SpotNotice-kube.GracePeriod(o.Pod), 0)
	if longest >= o.Policy.Deadline || !slices.ContainsFunc(o.around.Hosts, func(host Node) bool { return host.UnwatchedSpot }) {
		return Finding{}, false
	}
	return Finding{ReasonUnwatchedSpot, fmt.Sprintf(
		"on an AWS spot node with no sentinel any drain may be a reclaim, so a hold there lasts at most %.0fs (%.0fs less the grace period); install the sentinel",
		longest.Seconds(), SpotNotice.Seconds())}, true
}

// hardSpread leaves out spreading over nodes, which the original's leaving evens out, and a workload too small to be skewed.
func (o outlook) hardSpread() (Finding, bool) {
	for _, spread := range o.Workload.ReplicaSet.Spec.Template.Spec.TopologySpreadConstraints {
		hard := spread.WhenUnsatisfiable == corev1.DoNotSchedule && spread.TopologyKey != corev1.LabelHostname
		if hard && o.Workload.Replicas > spread.MaxSkew && kube.Selects(spread.LabelSelector, o.Pod.Labels) {
			return Finding{ReasonHardSpread, fmt.Sprintf(
				"its hard spread over %s still counts the original when the stand-in is placed, so a move can leave it skewed", spread.TopologyKey)}, true
		}
	}
	return Finding{}, false
}

func (o outlook) noRoomBesideSiblings() (Finding, bool) {
	for _, key := range o.exclusiveTopologies() {
		if len(o.around.Hosts) > 0 && !o.hasFreeDomain(key) {
			return Finding{ReasonAntiAffinity, fmt.Sprintf(
				"its required anti-affinity allows one pod per %s, and none is free; a stand-in has to wait for a new node", key)}, true
		}
	}
	return Finding{}, false
}

// hasFreeDomain looks for a node that the template allows, in a domain that none of the workload's pods is in.
func (o outlook) hasFreeDomain(key string) bool {
	hosts, taken := sets.New[string](), sets.New[string]()
	for _, host := range o.around.Hosts {
		hosts.Insert(host.Name)
		if domain, ok := host.labels[key]; ok {
			taken.Insert(domain)
		}
	}
	template := &o.Workload.ReplicaSet.Spec.Template.Spec
	required := nodeaffinity.NewRequiredNodeAffinity(template.NodeSelector, template.Affinity)
	for i := range o.around.Nodes {
		node := &o.around.Nodes[i]
		if domain, ok := node.Labels[key]; (ok && taken.Has(domain)) || hosts.Has(node.Name) || node.Spec.Unschedulable {
			continue
		}
		if allowed, _ := required.Match(node); allowed && !kube.Repels(node.Spec.Taints, template.Tolerations) {
			return true
		}
	}
	return false
}

// RepelsItself reports whether required anti-affinity keeps the workload's pods from one another.
func (f *Facts) RepelsItself() bool {
	return len(f.exclusiveTopologies()) > 0
}

func (f *Facts) exclusiveTopologies() (keys []string) {
	if f.Workload.ReplicaSet == nil {
		return nil
	}
	affinity := f.Workload.ReplicaSet.Spec.Template.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return nil
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		here := len(term.Namespaces) == 0 || term.NamespaceSelector != nil || slices.Contains(term.Namespaces, f.Pod.Namespace)
		othersOnly := slices.ContainsFunc(term.MismatchLabelKeys, labels.Set(f.Pod.Labels).Has)
		if here && !othersOnly && kube.Selects(term.LabelSelector, f.Pod.Labels) {
			keys = append(keys, term.TopologyKey)
		}
	}
	return keys
}

// mostNamed is how many things of a sort one message names.
const mostNamed = 5

// someOf lists names in order, each once, and only the first few.
func someOf(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) <= mostNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
}
