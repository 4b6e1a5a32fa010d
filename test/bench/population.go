package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

const (
	podsPerWorkload, podsPerNode = 10, 100
	templateHash                 = "6d5f8b9c7d"
)

func podName(workload, n int) string {
	return fmt.Sprint(workloadName(workload), "-", templateHash, "-", n)
}

// stillLife is a cluster whose workloads are written straight in, with no controller or kubelet to change them.
var stillLife = cluster.Options{ControllerManagerFlags: []string{"--controllers=serviceaccount-controller"}, NoKwok: true}

// population is the shape of such a cluster.
type population struct {
	workloads, namespaces int
}

func (p population) String() string {
	return fmt.Sprintf("Pods: %d; namespaces: %d", p.workloads*podsPerWorkload, p.namespaces)
}

func (p population) namespace(workload int) string { return fmt.Sprint("team-", workload%p.namespaces) }

func (p population) create(ctx context.Context, l *lab) error {
	return errors.Join(
		each(p.namespaces, func(i int) error {
			return errors.Join(l.Client.Create(ctx, &corev1.Namespace{Name: p.namespace(i)}),
				client.IgnoreAlreadyExists(l.Client.Create(ctx, &corev1.ServiceAccount{Namespace: p.namespace(i), Name: "default"})))
		}),
		each(p.workloads*podsPerWorkload/podsPerNode, func(i int) error {
			node := cluster.NewNode(fmt.Sprint("node-", i), nil)
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			return l.Client.Create(ctx, node)
		}),
		each(p.workloads, func(i int) error { return p.createWorkload(ctx, l, i) }),
	)
}

func (p population) createWorkload(ctx context.Context, l *lab, i int) error {
	deployment := cluster.NewDeployment(p.namespace(i), workloadName(i))
	deployment.Spec.Replicas = new(int32(podsPerWorkload))
	realistic(&deployment.Spec.Template, i)
	if err := l.Client.Create(ctx, deployment); err != nil {
		return err
	}
	template := deployment.Spec.Template
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: ownedBy(deployment, "Deployment", deployment.Name+"-"+templateHash, template.Labels),
		Spec:       appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: deployment.Spec.Selector, Template: template},
	}
	if err := l.Client.Create(ctx, replicaSet); err != nil {
		return err
	}
	for n := range podsPerWorkload {
		pod := &corev1.Pod{ObjectMeta: ownedBy(replicaSet, "ReplicaSet", podName(i, n), template.Labels), Spec: *template.Spec.DeepCopy()}
		pod.Annotations, pod.Spec.NodeName = maps.Clone(template.Annotations), fmt.Sprint("node-", (i+n*7)%(p.workloads*podsPerWorkload/podsPerNode))
		if err := l.Client.Create(ctx, pod); err != nil {
			return err
		}
		running(pod)
		if err := l.Client.Status().Update(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func ownedBy(owner metav1.Object, kind, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: name, Labels: maps.Clone(labels),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

// realistic makes a template the size of a Helm chart's with a sidecar. A quarter of the workloads are labelled for pinning.
func realistic(template *corev1.PodTemplateSpec, i int) {
	maps.Copy(template.Labels, map[string]string{
		"app.kubernetes.io/name": workloadName(i), "app.kubernetes.io/instance": workloadName(i), "app.kubernetes.io/version": "1.42.7",
		"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "service-3.8.1", "pod-template-hash": templateHash, "busy": fmt.Sprint(i%4 == 0),
	})
	maps.Copy(template.Annotations, map[string]string{
		"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "checksum/config": strings.Repeat("ab", 32), "sidecar.example/status": strings.Repeat("x", 400),
	})
	template.Spec.Containers = nil
	for _, name := range []string{"app", "proxy"} {
		size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
		probe := &corev1.Probe{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}
		container := corev1.Container{
			Name: name, Image: "registry.example/team/" + name + ":1.42.7", Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
			ReadinessProbe: probe, LivenessProbe: probe, VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/" + name}},
		}
		for n := range 15 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", n), Value: fmt.Sprint("https://dependency-", n, ".example/api/v1")})
		}
		template.Spec.Containers = append(template.Spec.Containers, container)
	}
	template.Spec.Volumes = []corev1.Volume{{Name: "config", EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func running(pod *corev1.Pod) {
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Ready: true, Image: container.Image, ImageID: container.Image + "@sha256:" + strings.Repeat("c", 64),
			ContainerID: "containerd://" + strings.Repeat("d", 64), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
}
