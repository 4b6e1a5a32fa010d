package cleanup

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/standin"
)

func (c *Cleaner) pods(ctx context.Context) error {
	pods, err := c.find[corev1.PodList](ctx, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && (kube.StandInFor(pod) != "" || !maps.Equal(pod.Annotations, unmarked(pod)))
	})
	return errors.Join(err, each(pods, func(pod *corev1.Pod) error {
		if kube.StandInFor(pod) != "" {
			return c.standIn(ctx, pod)
		}
		return c.annotate(ctx, pod, unmarked(pod))
	}))
}

func unmarked(pod *corev1.Pod) map[string]string {
	return decide.WithoutHandover(&corev1.Pod{Annotations: decide.WithoutPin(pod)})
}

// standIn gives a stand-in to its ReplicaSet if that is short of pods, as when the original has gone, and otherwise deletes it.
func (c *Cleaner) standIn(ctx context.Context, pod *corev1.Pod) error {
	replicaSet, peers, err := c.replicaSetFor(ctx, pod)
	if err != nil {
		return err
	}
	if decide.WorthAdopting(pod, replicaSet, peers, c.clock.Now()) {
		err := c.client.Patch(ctx, standin.Adopted(pod, replicaSet), client.StrategicMergeFrom(pod, client.MergeFromWithOptimisticLock{}))
		return c.report(pod, "stand-in adopted by ReplicaSet "+replicaSet.Name, err)
	}
	// It may have been adopted, or turned Ready, since it was read.
	return c.report(pod, "stand-in deleted", kube.DeleteUnchanged(ctx, c.client, pod))
}

// replicaSetFor knows a stand-in's ReplicaSet by the prefix of its pods' names, which the stand-in was given too.
// There may be no Handover left to name its workload, and the ReplicaSet may be gone.
func (c *Cleaner) replicaSetFor(ctx context.Context, standIn *corev1.Pod) (*appsv1.ReplicaSet, []corev1.Pod, error) {
	replicaSet, err := gather.Get[appsv1.ReplicaSet](ctx, c.client, standIn.Namespace, strings.TrimSuffix(standIn.GenerateName, "-"))
	if replicaSet == nil {
		return nil, nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(replicaSet.Spec.Selector)
	if err != nil || !selector.Matches(labels.Set(standIn.Labels)) {
		return nil, nil, err
	}
	var pods corev1.PodList
	err = c.client.List(ctx, &pods, client.InNamespace(standIn.Namespace), client.MatchingLabelsSelector{Selector: selector})
	return replicaSet, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, replicaSet) }), err
}
