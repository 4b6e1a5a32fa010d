package snapshot

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/probe"
	"understudy.sh/understudy/internal/store"
)

// ask learns from the webhook, by dry runs, what cannot be read.
func (l *loader) ask(ctx context.Context, namespace string) error {
	s := &l.snapshot
	var understudies v1alpha1.UnderstudyList
	seen, err := store.All[corev1.Namespace](ctx, s, "")
	if err := errors.Join(err, s.List(ctx, &understudies)); err != nil {
		return err
	}
	if len(seen) > 0 { // The user has rights in the namespace that they named, and no tenant's policy gets in the way in the operator's.
		namespace = probe.Where(seen, s.Operator.Reaches, namespace, s.Operator.Config.Namespace)
	}
	if namespace != "" {
		switch reached, err := probe.Send(ctx, l.client, namespace); {
		case reached:
			s.Operator.State = Answering
		case err == nil:
			s.Operator.State = NotAnswering
		}
	}
	if s.Operator.State == Unverified && slices.ContainsFunc(understudies.Items, reportsDeadWebhook) {
		s.Operator.State = NotAnswering
	}
	if s.Operator.State == Answering && l.unseen[fleet.unseen] {
		return l.askAboutFleet(ctx)
	}
	return ctx.Err()
}

func reportsDeadWebhook(understudy v1alpha1.Understudy) bool {
	condition := meta.FindStatusCondition(understudy.Status.Conditions, v1alpha1.ConditionProtected)
	return condition != nil && slices.Contains([]string{
		probe.ReasonNotConfigured, probe.ReasonNoService, probe.ReasonNoCABundle, probe.ReasonTimedOut, probe.ReasonUnreachable,
	}, condition.Reason)
}

// askAboutFleet finds the ReplicaSets that a ClusterUnderstudy protects, for a tenant who may not read any.
// One Ready pod speaks for each.
func (l *loader) askAboutFleet(ctx context.Context) error {
	s := &l.snapshot
	all, err := s.Gatherer().Pods(ctx, "")
	if err != nil {
		return err
	}
	unknown := map[types.UID]*corev1.Pod{}
	for i := range all {
		facts, err := s.Gatherer().Coverage(ctx, &all[i])
		if err != nil {
			return err
		}
		if facts.Policy.Source == nil && facts.Workload.ReplicaSet != nil && kube.Ready(facts.Pod) && !facts.Released {
			unknown[facts.Workload.ReplicaSet.UID] = facts.Pod
		}
	}
	s.heldByFleet = map[types.UID]bool{}
	var asks errgroup.Group
	asks.SetLimit(parallelReads)
	for replicaSet, pod := range unknown {
		asks.Go(func() error {
			answer := kube.Evict(ctx, l.client, pod, nil, client.DryRunAll)
			l.mu.Lock()
			defer l.mu.Unlock()
			s.heldByFleet[replicaSet] = slices.ContainsFunc(moveCauses, func(cause metav1.CauseType) bool { return apierrors.HasStatusCause(answer, cause) })
			return ctx.Err()
		})
	}
	delete(l.unseen, fleet.unseen)
	l.unseen["clusterunderstudies: dry-run evictions show what they protect, but not their pins or settings"] = true
	return asks.Wait()
}

// moveCauses are the refusals that only a protected pod gets.
var moveCauses = []metav1.CauseType{v1alpha1.CauseHandoverStarted, v1alpha1.CauseHandoverInProgress, v1alpha1.CauseTooManyMoves}
