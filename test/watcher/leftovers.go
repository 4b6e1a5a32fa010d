package watcher

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
)

// Strays lists the spare pods, and the marks of a move, that no Handover accounts for.
// There may be some for a moment, but never for long.
func (w *Watcher) Strays(ctx context.Context) ([]string, error) {
	var (
		pods        corev1.PodList
		replicaSets appsv1.ReplicaSetList
		handovers   v1alpha1.HandoverList
	)
	if err := w.listAll(ctx, &pods, &replicaSets, &handovers); err != nil {
		return nil, err
	}
	// A relaxed Handover may keep its stand-in for a while.
	entitled := func(pod *corev1.Pod, name string) bool {
		return slices.ContainsFunc(handovers.Items, func(h v1alpha1.Handover) bool {
			return h.Namespace == pod.Namespace && h.Name == name && (!h.Status.Phase.Ended() || h.Status.Phase == v1alpha1.HandoverRelaxed)
		})
	}

	var strays []string
	active := map[types.UID]int32{}
	for _, pod := range live(pods.Items) {
		active[replicaSetOf(pod)]++
		if name, ok := pod.Labels[v1alpha1.LabelHandover]; ok {
			if !entitled(pod, name) {
				strays = append(strays, fmt.Sprintf("pod %s is the stand-in of no move", pod.Name))
			}
		} else if owner := metav1.GetControllerOf(pod); owner != nil && slices.Contains([]string{"Handover", "Deployment", "Rollout"}, owner.Kind) {
			strays = append(strays, fmt.Sprintf("pod %s belongs to %s %s, and to no ReplicaSet", pod.Name, owner.Kind, owner.Name))
		}
		name, marked := pod.Annotations[v1alpha1.AnnotationMarkedBy]
		if (marked || hasLowestCost(pod)) && !entitled(pod, name) {
			strays = append(strays, fmt.Sprintf("pod %s is marked as the original of no move", pod.Name))
		}
	}
	for _, set := range replicaSets.Items {
		if active[set.UID] > *set.Spec.Replicas {
			strays = append(strays, fmt.Sprintf("ReplicaSet %s has %d pods, and wants %d", set.Name, active[set.UID], *set.Spec.Replicas))
		}
	}
	return strays, nil
}

// Leftovers lists all that is Understudy's: strays, and every budget, taint, label and annotation, on the selected nodes too.
// There should be none once its objects are deleted. Keys that the caller set itself can be excepted.
func (w *Watcher) Leftovers(ctx context.Context, nodeLabels map[string]string, except ...string) ([]string, error) {
	found, err := w.Strays(ctx)
	if err != nil {
		return nil, err
	}
	var (
		pods        corev1.PodList
		deployments appsv1.DeploymentList
		replicaSets appsv1.ReplicaSetList
		budgets     policyv1.PodDisruptionBudgetList
		nodes       corev1.NodeList
	)
	if err := w.listAll(ctx, &pods, &deployments, &replicaSets, &budgets); err != nil {
		return nil, err
	}
	if err := w.client.List(ctx, &nodes, client.MatchingLabels(nodeLabels)); err != nil {
		return nil, err
	}

	check := func(kind string, object client.Object, more ...string) {
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(object.GetLabels())), slices.Sorted(maps.Keys(object.GetAnnotations())), more) {
			if ours(key) && !slices.Contains(except, key) {
				found = append(found, fmt.Sprintf("%s %s has %s", kind, object.GetName(), key))
			}
		}
	}
	for _, pod := range live(pods.Items) {
		check("pod", pod)
	}
	for i := range deployments.Items {
		check("Deployment", &deployments.Items[i])
	}
	for i := range replicaSets.Items {
		check("ReplicaSet", &replicaSets.Items[i])
	}
	for i := range budgets.Items {
		check("budget", &budgets.Items[i])
	}
	for i, node := range nodes.Items {
		var taints []string
		for _, taint := range node.Spec.Taints {
			taints = append(taints, taint.Key)
		}
		check("node", &nodes.Items[i], taints...)
	}
	return found, nil
}

func (w *Watcher) listAll(ctx context.Context, lists ...client.ObjectList) error {
	for _, list := range lists {
		// The CRDs may have been uninstalled.
		if err := w.client.List(ctx, list, client.InNamespace(w.namespace)); err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}

func ours(key string) bool {
	switch key {
	case v1alpha1.AnnotationRelease, v1alpha1.AnnotationEnabled:
		return false
	case "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt":
		return true
	default:
		return strings.Contains(key, "understudy.sh/")
	}
}

// hasLowestCost allows for the operator keeping one or two values in reserve.
func hasLowestCost(pod *corev1.Pod) bool {
	cost, _ := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost])
	return cost <= math.MinInt32+2
}

// live leaves out the pods that are on their way out, or have finished.
func live(pods []corev1.Pod) (found []*corev1.Pod) {
	for i, pod := range pods {
		if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			found = append(found, &pods[i])
		}
	}
	return found
}

func replicaSetOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "ReplicaSet" {
		return owner.UID
	}
	return ""
}
