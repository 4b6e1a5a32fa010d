package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LabelApp carries a workload's name, and is what its selector and its Service match.
const LabelApp = "app"

// NewDeployment describes a Deployment of one simulated pod.
func NewDeployment(namespace, name string) *appsv1.Deployment {
	return &appsv1.Deployment{
		Namespace: namespace, Name: name,
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{LabelApp: name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{LabelApp: name}, Annotations: map[string]string{}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
			},
		},
	}
}

// NewService describes the Service of the workload with that name.
func NewService(namespace, name string) *corev1.Service {
	return &corev1.Service{
		Namespace: namespace, Name: name,
		Spec: corev1.ServiceSpec{Selector: map[string]string{LabelApp: name}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

// Place waits for a workload's pods, binds them to the nodes in turn, and makes them Ready at once.
//
// To keep the scheduler away until then, give the template a nodeSelector that no node matches.
// Match it afterwards with LabelNodes, and later pods are free to go anywhere.
func (c *Connection) Place(ctx context.Context, workload client.ObjectKey, replicas int, nodes ...string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := await(ctx, "the pods of "+workload.Name, func(ctx context.Context) error {
		err := c.Client.List(ctx, &pods, client.InNamespace(workload.Namespace), client.MatchingLabels{LabelApp: workload.Name})
		pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
		if err == nil && len(pods.Items) != replicas {
			return fmt.Errorf("%d of %d are waiting for a node", len(pods.Items), replicas)
		}
		return err
	}); err != nil {
		return nil, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		pod.Spec.NodeName = nodes[i%len(nodes)]
		binding := &corev1.Binding{Name: pod.Name, Target: corev1.ObjectReference{Name: pod.Spec.NodeName}}
		if err := c.Clientset.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	for i := range pods.Items {
		if err := c.SetReady(ctx, client.ObjectKeyFromObject(&pods.Items[i]), true); err != nil {
			return nil, err
		}
	}
	return pods.Items, nil
}

// LabelNodes adds labels to nodes.
func (c *Connection) LabelNodes(ctx context.Context, labels map[string]string, nodes ...string) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{Labels: labels})
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if _, err := c.Clientset.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}
