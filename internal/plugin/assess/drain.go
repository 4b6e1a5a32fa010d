package assess

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/internal/plugin/snapshot"
)

// Installation is what a report knows of the operator, and could not see of the cluster.
type Installation struct {
	Operator          snapshot.State `json:"operator"`
	OperatorNamespace string         `json:"operatorNamespace,omitempty"`
	// Unseen says what the user may not read, and what follows from that.
	Unseen []string `json:"unseen,omitempty"`
}

func installation(s *snapshot.Snapshot) Installation {
	found := Installation{Operator: s.Operator.State, Unseen: s.Unseen}
	if found.Operator != snapshot.NotInstalled {
		found.OperatorNamespace = s.Operator.Config.Namespace
	}
	return found
}

// Forecast says what would happen to pods if their nodes were drained, each by itself.
type Forecast struct {
	Installation
	// Safe is true if no drain would stall or cause an outage.
	Safe bool `json:"safe"`
	// Released lists the off switches that are on.
	Released []snapshot.Ref `json:"released,omitempty"`
	// Pods are in order of node, then worst first.
	Pods []PodForecast `json:"pods"`
}

// PodForecast is one pod's part of a Forecast.
type PodForecast struct {
	Node      string `json:"node"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Fate
	Workload snapshot.Ref `json:"workload"`
	// Replicas is how many pods the workload wants, if it has a ReplicaSet.
	Replicas int32 `json:"replicas,omitempty"`
	// CoveredBy is the Understudy or ClusterUnderstudy whose settings apply.
	CoveredBy snapshot.Ref `json:"coveredBy,omitzero"`
	// EmptyDir is true if the drain would delete such a volume, which kubectl does only when told to.
	EmptyDir bool `json:"emptyDir,omitempty"`
}

// Drain forecasts the drain of a node, or of each node for "".
func Drain(ctx context.Context, s *snapshot.Snapshot, node string, now time.Time) (*Forecast, error) {
	all, err := situations(ctx, s, node, now)
	if err != nil {
		return nil, err
	}
	forecast := &Forecast{Installation: installation(s), Safe: true, Pods: make([]PodForecast, 0, len(all))}
	for _, pod := range all {
		if pod.Pod.Spec.NodeName != "" {
			forecast.add(pod.Facts, pod.fate())
		}
	}
	slices.SortFunc(forecast.Pods, func(a, b PodForecast) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), slices.Index(Outcomes, a.Outcome)-slices.Index(Outcomes, b.Outcome),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	forecast.Released, err = released(ctx, s, node)
	return forecast, err
}

func (f *Forecast) add(facts snapshot.Facts, fate Fate) {
	pod := facts.Pod
	f.Safe = f.Safe && !fate.Outcome.Bad()
	f.Pods = append(f.Pods, PodForecast{
		Node: pod.Spec.NodeName, Namespace: pod.Namespace, Name: pod.Name, Fate: fate,
		Workload: facts.WorkloadRef(), Replicas: facts.Workload.Replicas, CoveredBy: facts.SourceRef(),
		EmptyDir: fate.Outcome != Ignored && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil }),
	})
}
