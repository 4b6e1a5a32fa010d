package story

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
)

const drainRetry = 300 * time.Millisecond

// NodeName is the name in the cluster of one of the scene's nodes.
func (s *Scene) NodeName(node string) string { return s.Namespace + "-" + node }

// Node names a node, for Annotate, Label, Update, Refresh or Delete.
func (s *Scene) Node(node string) *corev1.Node {
	return &corev1.Node{Name: s.NodeName(node)}
}

func (s *Scene) shortName(nodeName string) string {
	return strings.TrimPrefix(nodeName, s.Namespace+"-")
}

func (s *Scene) newNode(node string) *corev1.Node {
	return cluster.NewNode(s.NodeName(node), s.nodeLabels)
}

// AddNode adds a node that the scene's pods can run on.
func (s *Scene) AddNode(ctx context.Context, node string, changes ...func(*corev1.Node)) {
	GinkgoHelper()
	object := s.newNode(node)
	for _, change := range changes {
		change(object)
	}
	Expect(s.AddNodes(ctx, object)).To(Succeed())
}

// openNodes gives a label to every node of the scene, present and future.
func (s *Scene) openNodes(ctx context.Context, label string) {
	GinkgoHelper()
	s.nodeLabels[label] = s.Namespace
	var nodes corev1.NodeList
	Expect(s.Client.List(ctx, &nodes, client.MatchingLabels(s.Selector()))).To(Succeed())
	for _, node := range nodes.Items {
		Expect(s.LabelNodes(ctx, map[string]string{label: s.Namespace}, node.Name)).To(Succeed())
	}
}

// Cordon marks nodes unschedulable.
func (s *Scene) Cordon(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	s.setUnschedulable(ctx, true, nodes)
}

// Uncordon marks nodes schedulable.
func (s *Scene) Uncordon(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	s.setUnschedulable(ctx, false, nodes)
}

func (s *Scene) setUnschedulable(ctx context.Context, unschedulable bool, nodes []string) {
	GinkgoHelper()
	for _, node := range nodes {
		object := s.Node(node)
		s.Update(ctx, object, func() { object.Spec.Unschedulable = unschedulable })
	}
}

// Taint taints a node, in place of any taint with that key. The effect defaults to NoSchedule.
func (s *Scene) Taint(ctx context.Context, node string, taint corev1.Taint) {
	GinkgoHelper()
	if taint.Effect == "" {
		taint.Effect = corev1.TaintEffectNoSchedule
	}
	s.AllowLeftover(taint.Key)
	s.replaceTaint(ctx, node, taint.Key, taint)
}

// Fill keeps new pods off nodes, with a taint that does not mean a drain.
func (s *Scene) Fill(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	for _, node := range nodes {
		s.Taint(ctx, node, corev1.Taint{Key: "story.test/full"})
	}
	s.AwaitScheduler(ctx)
}

// AwaitScheduler waits until the scheduler knows of every change to a node so far. Call it between a cordon and a pod that must obey it.
// The scheduler hears of nodes in order, so it does once it has placed a pod on one that is newer still.
func (s *Scene) AwaitScheduler(ctx context.Context) {
	GinkgoHelper()
	name := s.NodeName(rand.String(8))
	node, pod := cluster.NewNode(name, nil), &corev1.Pod{Spec: cluster.NewDeployment("", name).Spec.Template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeSelector = metav1.NamespaceDefault, name, node.Labels
	Expect(s.AddNodes(ctx, node)).To(Succeed())
	Expect(s.Client.Create(ctx, pod)).To(Succeed())
	Eventually(ctx, func() string {
		s.Refresh(ctx, pod)
		return pod.Spec.NodeName
	}).ShouldNot(BeEmpty(), "waiting for the scheduler")
	s.Delete(ctx, pod, client.GracePeriodSeconds(0))
	s.Delete(ctx, node)
}

// Untaint removes a node's taints with that key.
func (s *Scene) Untaint(ctx context.Context, node, key string) {
	GinkgoHelper()
	s.replaceTaint(ctx, node, key)
}

func (s *Scene) replaceTaint(ctx context.Context, node, key string, replacement ...corev1.Taint) {
	GinkgoHelper()
	object := s.Node(node)
	s.Update(ctx, object, func() {
		others := slices.DeleteFunc(object.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
		object.Spec.Taints = slices.Concat(others, replacement)
	})
}

// Drain starts draining a node with kubectl's library and a short retry. It goes on until the spec ends.
func (s *Scene) Drain(ctx context.Context, node string) *drainer.Drain {
	return s.keep(drainer.Quick(context.WithoutCancel(ctx), s.Connection, s.NodeName(node), drainRetry))
}

// RelentlessDrain is Drain with next to no pause between tries, so that an eviction is in flight at every step of a move.
func (s *Scene) RelentlessDrain(ctx context.Context, node string) *drainer.Drain {
	return s.keep(drainer.Quick(context.WithoutCancel(ctx), s.Connection, s.NodeName(node), 5*time.Millisecond))
}

// KubectlDrain starts the real `kubectl drain`, which retries only every five seconds.
func (s *Scene) KubectlDrain(ctx context.Context, node string, flags ...string) *drainer.Drain {
	return s.keep(drainer.Kubectl(context.WithoutCancel(ctx), s.Connection, s.NodeName(node), flags...))
}

func (s *Scene) keep(drain *drainer.Drain) *drainer.Drain {
	s.drains = append(s.drains, drain)
	return drain
}
