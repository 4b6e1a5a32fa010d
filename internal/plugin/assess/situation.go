package assess

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/plugin/snapshot"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/internal/survey"
)

// situation is all that bears on one pod's fate, if its node alone is drained.
type situation struct {
	snapshot.Facts
	now time.Time
	// readyHere and readyElsewhere count the workload's Ready pods.
	readyHere, readyElsewhere int
	// budgetedHere counts the Ready pods on the node that are under the pod's budget.
	budgetedHere int
	// noStandIn and noReplacement say why no other node can take a new pod, while this one stays and once it has gone.
	noStandIn, noReplacement string
	// warnings are the operator's own, for a pod that something covers.
	warnings []decide.Finding
}

// census counts the Ready pods of each workload and each budget, on each node and on all of them.
type census map[placed]int

type placed struct {
	uid  types.UID
	node string
}

const anywhere = ""

func (c census) add(facts snapshot.Facts) {
	if !kube.Ready(facts.Pod) {
		return
	}
	node := facts.Pod.Spec.NodeName
	c[placed{facts.Workload.Ref.UID, anywhere}]++
	c[placed{facts.Workload.Ref.UID, node}]++
	for _, budget := range facts.Budgets {
		c[placed{budget.UID, node}]++
	}
}

// podsOn returns the pods on a node, or all pods for "".
func podsOn(ctx context.Context, s *snapshot.Snapshot, node string) ([]corev1.Pod, error) {
	if node == anywhere {
		return s.Gatherer().Pods(ctx, "")
	}
	return s.Gatherer().Pods(ctx, "", store.OnNode(node))
}

// situations gathers those of the pods on a node, or of all pods for "".
func situations(ctx context.Context, s *snapshot.Snapshot, node string, now time.Time) ([]situation, error) {
	pods, err := s.Gatherer().Pods(ctx, "")
	if err != nil {
		return nil, err
	}
	var all []situation
	ready := census{}
	for i := range pods {
		facts, err := s.Facts(ctx, &pods[i])
		if err != nil {
			return nil, err
		}
		if ready.add(facts); node == anywhere || pods[i].Spec.NodeName == node {
			all = append(all, situation{Facts: facts, now: now})
		}
	}
	rooms, err := newRooms(ctx, s)
	if err != nil {
		return nil, err
	}
	warner := warner{s, map[string]*survey.Survey{}, map[types.UID][]decide.Finding{}}
	for i := range all {
		pod := &all[i]
		here, workload := pod.Pod.Spec.NodeName, pod.Workload.Ref.UID
		pod.readyHere = ready[placed{workload, here}]
		pod.readyElsewhere = ready[placed{workload, anywhere}] - pod.readyHere
		if budgets := pod.budgets(); len(budgets) > 0 {
			pod.budgetedHere = ready[placed{budgets[0].UID, here}]
		}
		if pod.noStandIn, pod.noReplacement, err = rooms.lack(ctx, pod.Pod, pod.Workload.ReplicaSet); err != nil {
			return nil, err
		}
		if pod.warnings, err = warner.about(ctx, pod.Facts.Facts); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// warner surveys each namespace once, and asks about each ReplicaSet once.
type warner struct {
	snapshot     *snapshot.Snapshot
	surveys      map[string]*survey.Survey
	byReplicaSet map[types.UID][]decide.Finding
}

func (w warner) about(ctx context.Context, facts *decide.Facts) (_ []decide.Finding, err error) {
	replicaSet, namespace := facts.Workload.ReplicaSet, facts.Pod.Namespace
	if facts.Policy.Source == nil || replicaSet == nil {
		return nil, nil
	}
	if w.surveys[namespace] == nil {
		if w.surveys[namespace], err = survey.Take(ctx, w.snapshot.Gatherer(), &corev1.Namespace{Name: namespace}); err != nil {
			return nil, err
		}
	}
	if _, asked := w.byReplicaSet[replicaSet.UID]; !asked {
		w.byReplicaSet[replicaSet.UID] = w.surveys[namespace].Warnings(facts)
	}
	return w.byReplicaSet[replicaSet.UID], nil
}
