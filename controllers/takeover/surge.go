package takeover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// Surge is a Deployment that v0.3 has marked.
type Surge struct {
	Deployment  *appsv1.Deployment
	ReplicaSets []appsv1.ReplicaSet
	Pods        []corev1.Pod
	Policy      decide.Policy
}

func (s *Surge) replicas() int32 { return ptr.Deref(s.Deployment.Spec.Replicas, 1) }

// Base returns the replica count to go back to, which is the present one if that is not v0.3's doing. In that case, the error says why.
func (s *Surge) Base() (int32, error) {
	noted := s.Deployment.Annotations[v1alpha1.AnnotationBaseReplicas]
	base, err := strconv.ParseInt(strings.TrimSpace(noted), 10, 32)
	if err != nil || base < 1 {
		return s.replicas(), fmt.Errorf("%s is %q, which is no replica count", v1alpha1.AnnotationBaseReplicas, kube.Truncate(noted, 32))
	}
	if raise := int(s.replicas()) - int(base); raise < 0 || raise > max(1, s.Policy.Surge, len(s.Doomed())) {
		return s.replicas(), fmt.Errorf("someone has scaled it since v0.3 raised it from %d", base)
	}
	return int32(base), nil
}

// Doomed returns the pods that the surge was to replace.
func (s *Surge) Doomed() (pods []*corev1.Pod) {
	for i := range s.Pods {
		if doomed(&s.Pods[i]) {
			pods = append(pods, &s.Pods[i])
		}
	}
	return pods
}

// step is what to do next for a Surge.
type step struct {
	// lower sets the replicas to the base, and unmark takes away what v0.3 noted, once that has been acted on.
	lower, unmark bool
	wakeAt        time.Time
}

// next lets the surge finish as v0.3 would have. At the deadline it lowers the count all the same: a ReplicaSet removes unready pods first.
func (s *Surge) next(firstSeen, now time.Time) step {
	base, _ := s.Base()
	if base == s.replicas() {
		return step{unmark: s.rolling() || s.shrunk()}
	}
	since, waiting := s.waitingForPod(base, now)
	deadline := decide.Earliest(since, firstSeen).Add(s.Policy.Deadline)
	if (!waiting && !s.rolling()) || !now.Before(deadline) {
		return step{lower: true}
	}
	for i := range s.Pods {
		if at, ready := s.availableAt(&s.Pods[i]); ready && at.After(now) {
			deadline = decide.Earliest(deadline, at)
		}
	}
	return step{wakeAt: deadline}
}

// waitingForPod is true while too few available pods would stay and another is on its way. since is when the latest of those was created, or zero.
func (s *Surge) waitingForPod(base int32, now time.Time) (since time.Time, waiting bool) {
	available, leaving := int32(0), int32(0)
	for i := range s.Pods {
		pod := &s.Pods[i]
		switch at, ready := s.availableAt(pod); {
		case !kube.Active(pod):
		case doomed(pod):
			if ready {
				leaving++
			}
		case ready && !now.Before(at):
			available++
		case pod.CreationTimestamp.After(since):
			since = pod.CreationTimestamp.Time
		}
	}
	staying := available + max(0, leaving-(s.replicas()-base))
	return since, staying < base && (!since.IsZero() || !s.refused())
}

// refused is true if the extra pod cannot be created, as under a full quota.
func (s *Surge) refused() bool {
	return slices.ContainsFunc(s.ReplicaSets, func(replicaSet appsv1.ReplicaSet) bool {
		return slices.ContainsFunc(replicaSet.Status.Conditions, func(condition appsv1.ReplicaSetCondition) bool {
			return condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue
		})
	})
}

// availableAt adds a second, since a pod's condition rounds its time down.
func (s *Surge) availableAt(pod *corev1.Pod) (at time.Time, ready bool) {
	since, ready := kube.ReadySince(pod)
	return since.Add(kube.Seconds(s.Deployment.Spec.MinReadySeconds) + s.Policy.Settle + time.Second), ready
}

// rolling is true while several revisions have pods. Scaling down is then shared out among them, whichever has the Ready ones.
func (s *Surge) rolling() bool {
	scaled := 0
	for i := range s.ReplicaSets {
		if ptr.Deref(s.ReplicaSets[i].Spec.Replicas, 1) > 0 {
			scaled++
		}
	}
	return scaled > 1
}

// shrunk is true once the ReplicaSet has chosen its surplus, for which it needs the deletion cost.
func (s *Surge) shrunk() bool {
	active := int32(0)
	for i := range s.Pods {
		if kube.Active(&s.Pods[i]) {
			active++
		}
	}
	return active <= s.replicas()
}

// Lower sets the Deployment's replicas to the base, provided that the Deployment has not changed since it was read.
func (s *Surge) Lower(ctx context.Context, c client.Writer) error {
	base, _ := s.Base()
	lowered := s.Deployment.DeepCopy()
	lowered.Spec.Replicas = &base
	if err := c.Patch(ctx, lowered, client.MergeFromWithOptions(s.Deployment, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("lowering the replicas: %w", err)
	}
	s.Deployment = lowered
	return nil
}

// UnmarkPods takes away the deletion costs. It comes before the Deployment's own marks, without which they would pass for a user's.
func (s *Surge) UnmarkPods(ctx context.Context, c client.Writer) (err error) {
	for _, pod := range s.Doomed() {
		err = errors.Join(err, client.IgnoreNotFound(kube.Annotate(ctx, c, pod, WithoutCost(pod))))
	}
	return err
}
