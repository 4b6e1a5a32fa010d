package main

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// startBaseline does what other tools do, at its best: a budget refuses the eviction, replicas go up at the cordon,
// the drainer's retry takes the original, and replicas go back at once. It has no rate limit and no cool-down.
func startBaseline(ctx context.Context, f *fleet) error {
	config := rest.CopyConfig(f.Config)
	config.UserAgent = "baseline"
	tool, err := client.NewWithWatch(config, client.Options{})
	if err != nil {
		return err
	}
	scale := func(pod corev1.Pod, replicas int) {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Labels[cluster.LabelApp]}}
		// If this fails the drain or the wait after it times out, which is reported.
		_ = tool.Patch(ctx, deployment, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)))
	}
	nodes, err := tool.Watch(ctx, &corev1.NodeList{}, client.MatchingLabels(f.selector()))
	if err != nil {
		return err
	}
	pods, err := tool.Watch(ctx, &corev1.PodList{}, client.InNamespace(f.namespace))
	if err != nil {
		return err
	}
	go func() {
		surged := map[types.UID]bool{}
		for {
			select {
			case event, open := <-nodes.ResultChan():
				if !open {
					return
				}
				if node, _ := event.Object.(*corev1.Node); node != nil && node.Spec.Unschedulable {
					var list corev1.PodList
					_ = tool.List(ctx, &list, client.InNamespace(f.namespace), client.MatchingFields{"spec.nodeName": node.Name})
					for _, pod := range slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return surged[pod.UID] || pod.DeletionTimestamp != nil }) {
						surged[pod.UID] = true
						go scale(pod, 2)
					}
				}
			case event, open := <-pods.ResultChan():
				if !open {
					return
				}
				if pod, _ := event.Object.(*corev1.Pod); pod != nil && pod.DeletionTimestamp != nil && surged[pod.UID] {
					delete(surged, pod.UID)
					go scale(*pod, 1)
				}
			}
		}
	}()
	return each(f.size, func(i int) error {
		return f.Client.Create(ctx, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: workloadName(i)},
			Spec: policyv1.PodDisruptionBudgetSpec{
				MinAvailable: new(intstr.FromInt32(1)),
				Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{cluster.LabelApp: workloadName(i)}},
			},
		})
	})
}
