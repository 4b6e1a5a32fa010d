package rig

import (
	"context"
	"os"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

const port = 8080

// Web is a one-replica Deployment behind a Service. Its pod listens after 5 s, and lingers for 2 s after SIGTERM.
type Web struct {
	Deployment *appsv1.Deployment
	Service    *corev1.Service
	// Original is the pod that it started with.
	Original *corev1.Pod

	rig *Rig
}

// Deploy starts a Web on a node, in a namespace of its own, and waits until it is available.
func (r *Rig) Deploy(ctx context.Context, node string, edits ...func(*appsv1.Deployment)) *Web {
	GinkgoHelper()
	await(ctx, func(g Gomega) { // The taint of an earlier spec's cordon outlasts it by a moment.
		var object corev1.Node
		g.Expect(r.Client.Get(ctx, client.ObjectKey{Name: node}, &object)).To(Succeed())
		g.Expect(object.Spec.Taints).To(BeEmpty())
	})
	namespace := r.Namespace(ctx)
	w := &Web{rig: r, Deployment: cluster.NewDeployment(namespace, "web"), Service: cluster.NewService(namespace, "web")}
	w.Service.Spec.Ports[0].TargetPort = intstr.FromInt32(port)
	template := &w.Deployment.Spec.Template
	template.Labels[labelName] = appName
	template.Spec = appPod("serve", "--start-up=5s", "--linger=2s")
	template.Spec.Affinity = prefer(node)
	for _, edit := range edits {
		edit(w.Deployment)
	}
	Expect(r.Client.Create(ctx, w.Service)).To(Succeed())
	Expect(r.Client.Create(ctx, w.Deployment)).To(Succeed())

	w.Original = w.AwaitOnlyPod(ctx)
	Expect(w.Original.Spec.NodeName).To(Equal(node))
	return w
}

// Protect gives the Web an Understudy, and waits until that says an eviction would be held.
func (w *Web) Protect(ctx context.Context, edits ...func(*v1alpha1.Understudy)) *Web {
	GinkgoHelper()
	understudy := &v1alpha1.Understudy{
		Namespace: w.Deployment.Namespace, Name: w.Deployment.Name,
		Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: w.Deployment.Name}},
	}
	for _, edit := range edits {
		edit(understudy)
	}
	Expect(w.rig.Client.Create(ctx, understudy)).To(Succeed())
	await(ctx, func(g Gomega) {
		g.Expect(w.rig.Client.Get(ctx, client.ObjectKeyFromObject(understudy), understudy)).To(Succeed())
		g.Expect(meta.FindStatusCondition(understudy.Status.Conditions, v1alpha1.ConditionProtected)).To(HaveField("Status", metav1.ConditionTrue))
	})
	return w
}

// DryRunEviction asks what the original's eviction would be answered.
func (w *Web) DryRunEviction(ctx context.Context) cluster.Answer {
	return w.rig.Evict(ctx, client.ObjectKeyFromObject(w.Original), cluster.Eviction{DryRunInQuery: true})
}

// AwaitOnlyPod waits until the Web is available with one pod, which is no stand-in, and returns it.
func (w *Web) AwaitOnlyPod(ctx context.Context) *corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	await(ctx, func(g Gomega) {
		g.Expect(w.rig.Client.List(ctx, &pods, w.pods()...)).To(Succeed())
		g.Expect(pods.Items).To(ConsistOf(And(Satisfy(serving), HaveField("Labels", Not(HaveKey(v1alpha1.LabelHandover))))))
		g.Expect(w.rig.Client.Get(ctx, client.ObjectKeyFromObject(w.Deployment), w.Deployment)).To(Succeed())
		g.Expect(w.Deployment.Status.AvailableReplicas).To(BeEquivalentTo(1))
	})
	return &pods.Items[0]
}

func (w *Web) pods() []client.ListOption {
	return []client.ListOption{client.InNamespace(w.Deployment.Namespace), client.MatchingLabels(w.Deployment.Spec.Selector.MatchLabels)}
}

// appPod runs test/e2e/app. It is Ready once it listens.
func appPod(args ...string) corev1.PodSpec {
	GinkgoHelper()
	image := os.Getenv("E2E_APP_IMAGE")
	Expect(image).NotTo(BeEmpty(), "E2E_APP_IMAGE must name the image of test/e2e/app; `make e2e` sets it")
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name:  "app",
		Image: image,
		Args:  append(args, "--address=:"+strconv.Itoa(port)),
		ReadinessProbe: &corev1.Probe{
			TCPSocket:     &corev1.TCPSocketAction{Port: intstr.FromInt32(port)},
			PeriodSeconds: 1, TimeoutSeconds: 5,
		},
	}}}
}

func prefer(node string) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 100,
			Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}},
		}},
	}}
}

func serving(pod corev1.Pod) bool { return cluster.Serving(&pod) }
