package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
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
	nodes, err := tool.Watch(ctx, &corev1.NodeList{}, client.MatchingLabels(f.selector()))
	if err != nil {
		return err
	}
	pods, err := tool.Watch(ctx, &corev1.PodList{}, client.InNamespace(f.namespace))
	if err != nil {
		return err
	}
	go (&scaler{tool, f.namespace, map[types.UID]bool{}}).run(ctx, nodes.ResultChan(), pods.ResultChan())
	return each(f.size, func(i int) error {
		return f.Client.Create(ctx, &policyv1.PodDisruptionBudget{
			Namespace: f.namespace, Name: workloadName(i),
			Spec: policyv1.PodDisruptionBudgetSpec{
				MinAvailable: new(intstr.FromInt32(1)),
				Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{cluster.LabelApp: workloadName(i)}},
			},
		})
	})
}

// scaler is the baseline's controller. If a call of its fails, the drain or the wait after it times out, which is reported.
type scaler struct {
	client    client.Client
	namespace string
	surged    map[types.UID]bool
}

func (s *scaler) run(ctx context.Context, nodes, pods <-chan watch.Event) {
	for open := true; open; {
		var event watch.Event
		select {
		case event, open = <-nodes:
		case event, open = <-pods:
		}
		switch object := event.Object.(type) {
		case *corev1.Node:
			if object.Spec.Unschedulable {
				s.surge(ctx, object.Name)
			}
		case *corev1.Pod:
			if object.DeletionTimestamp != nil && s.surged[object.UID] {
				delete(s.surged, object.UID)
				go s.scale(ctx, object, 1)
			}
		}
	}
}

func (s *scaler) surge(ctx context.Context, node string) {
	var pods corev1.PodList
	_ = s.client.List(ctx, &pods, client.InNamespace(s.namespace), client.MatchingFields{"spec.nodeName": node})
	for _, pod := range pods.Items {
		if !s.surged[pod.UID] && pod.DeletionTimestamp == nil {
			s.surged[pod.UID] = true
			go s.scale(ctx, &pod, 2)
		}
	}
}

func (s *scaler) scale(ctx context.Context, pod *corev1.Pod, replicas int) {
	deployment := &appsv1.Deployment{Namespace: pod.Namespace, Name: pod.Labels[cluster.LabelApp]}
	_ = s.client.Patch(ctx, deployment, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)))
}
