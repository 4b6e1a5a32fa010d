package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Annotations that time a simulated pod. Their values are durations, such as "1.5s".
const (
	// AnnotationStartUp is how long the pod takes to be Ready, once it has a node. The default is no time.
	AnnotationStartUp = "simulated.test/start-up"
	// AnnotationShutDown is how long the pod lingers when it is deleted, within its grace period. The default is no time.
	AnnotationShutDown = "simulated.test/shut-down"
	// Never, as a start-up time, leaves the pod waiting for SetReady.
	Never = "never"
)

// AddNamespace creates a namespace, and waits until it admits pods.
func (c *Connection) AddNamespace(ctx context.Context, namespace *corev1.Namespace) error {
	if err := c.Client.Create(ctx, namespace); err != nil {
		return err
	}
	return await(ctx, "namespace "+namespace.Name, func(ctx context.Context) error { return c.admitsPods(ctx, namespace.Name) })
}

// NewNode describes a simulated node. Unless its status says otherwise, it has room for any number of pods.
func NewNode(name string, labels map[string]string) *corev1.Node {
	node := &corev1.Node{
		Name:   name,
		Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"},
	}
	maps.Copy(node.Labels, labels)
	return node
}

// AddNodes creates nodes, and waits until they are Ready.
func (c *Connection) AddNodes(ctx context.Context, nodes ...*corev1.Node) error {
	for _, node := range nodes {
		if err := c.Client.Create(ctx, node); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		if err := await(ctx, "node "+node.Name, func(ctx context.Context) error {
			err := c.Client.Get(ctx, client.ObjectKeyFromObject(node), node)
			if err == nil && node.Status.Phase != corev1.NodeRunning {
				return errors.New("kwok has not started it")
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// SetReady makes a pod's readiness probes pass or fail from now on, whatever its start-up time.
// It first waits for the pod to run. Readiness gates still count.
func (c *Connection) SetReady(ctx context.Context, key client.ObjectKey, ready bool) error {
	return c.changeRunningPod(ctx, key, func(pod *corev1.Pod) { setReady(pod, ready) })
}

// Complete makes a pod's containers exit successfully.
func (c *Connection) Complete(ctx context.Context, key client.ObjectKey) error {
	return c.changeRunningPod(ctx, key, func(pod *corev1.Pod) {
		setReady(pod, false)
		pod.Status.Phase = corev1.PodSucceeded
	})
}

func (c *Connection) changeRunningPod(ctx context.Context, key client.ObjectKey, change func(*corev1.Pod)) error {
	var gone error
	err := await(ctx, "pod "+key.Name, func(ctx context.Context) error {
		pod := &corev1.Pod{}
		if err := c.Client.Get(ctx, key, pod); err != nil {
			if client.IgnoreNotFound(err) == nil {
				gone = err
			}
			return client.IgnoreNotFound(err)
		}
		if pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("it is %s: %v", pod.Status.Phase, pod.Status.Conditions)
		}
		change(pod)
		return c.Client.Status().Update(ctx, pod)
	})
	return errors.Join(err, gone)
}

func setReady(pod *corev1.Pod, ready bool) {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	for i := range pod.Status.Conditions {
		condition := &pod.Status.Conditions[i]
		// With gates, it is for kwok to say when the pod is Ready.
		if condition.Type == corev1.ContainersReady || condition.Type == corev1.PodReady && (!ready || len(pod.Spec.ReadinessGates) == 0) {
			if condition.Status != status {
				condition.LastTransitionTime = metav1.Now()
			}
			condition.Status, condition.Reason, condition.Message = status, "", ""
		}
	}
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = ready
	}
}

// Ready reports whether a pod has the Ready condition.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// Serving reports whether a Service would count a pod as a ready endpoint.
func Serving(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && Ready(pod) }
