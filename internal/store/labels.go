package store

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/decide"
)

const labelField = "labels"

// IndexLabels adds a second index, for PodsWith and ReplicaSetsSelecting. It has an entry for every label of
// every pod, so it is added to the running cache, and only once a budget needs it.
func IndexLabels(ctx context.Context, informers cache.Informers) error {
	return errors.Join(
		informers.IndexField(ctx, &corev1.Pod{}, labelField, func(pod client.Object) []string {
			var keys keyList
			for _, key := range Selecting(pod.GetLabels()) {
				keys.add(key)
			}
			return keys
		}),
		informers.IndexField(ctx, &appsv1.ReplicaSet{}, labelField, func(object client.Object) []string {
			replicaSet, _ := object.(*appsv1.ReplicaSet)
			return []string{string(selectorKey(decide.WorkloadSelector(replicaSet).MatchLabels, replicaSet.Name))}
		}),
	)
}

// PodsWith finds every pod that might have the labels that the object with this name selects.
func PodsWith(labels map[string]string, name string) client.ListOption {
	return client.MatchingFields{labelField: string(selectorKey(labels, name))}
}

// ReplicaSetsSelecting finds, over all the keys that Selecting returns, every ReplicaSet whose workload might select a pod.
func ReplicaSetsSelecting(key Key) client.ListOption {
	return client.MatchingFields{labelField: string(key)}
}
