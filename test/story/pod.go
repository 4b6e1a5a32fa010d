package story

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// Pod is a pod as it was when it was read. Pass its field Pod to the Scene's Annotate, Label, Update and Delete.
type Pod struct {
	*corev1.Pod
	// Gone is true if the pod no longer existed.
	Gone bool

	scene *Scene
}

func (s *Scene) wrap(pod *corev1.Pod) *Pod { return &Pod{Pod: pod, scene: s} }

// RunPod creates a pod with no owner on a node, and waits until it is Ready.
func (s *Scene) RunPod(ctx context.Context, name, node string, changes ...func(*corev1.Pod)) *Pod {
	GinkgoHelper()
	template := s.PodTemplate(name)
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Spec.NodeName = name, s.NodeName(node)
	for _, change := range changes {
		change(pod)
	}
	s.Create(ctx, pod)
	s.wrap(pod).BecomeReady(ctx)
	return s.wrap(pod).Current(ctx)
}

func (p *Pod) key() client.ObjectKey { return client.ObjectKeyFromObject(p.Pod) }

// Current reads the pod again.
func (p *Pod) Current(ctx context.Context) *Pod {
	GinkgoHelper()
	current := &corev1.Pod{}
	Expect(client.IgnoreNotFound(p.scene.Client.Get(ctx, p.key(), current))).To(Succeed())
	if current.UID != p.UID {
		return &Pod{Pod: p.DeepCopy(), Gone: true, scene: p.scene}
	}
	return p.scene.wrap(current)
}

// Node is the short name of the pod's node, or empty.
func (p *Pod) Node() string { return p.scene.shortName(p.Spec.NodeName) }

// IsStandIn reports whether the pod is a stand-in that has not been adopted.
func (p *Pod) IsStandIn() bool { return p.Labels[v1alpha1.LabelHandover] != "" }

// ControllerKind is the kind of the pod's controller, or empty.
func (p *Pod) ControllerKind() string {
	if owner := metav1.GetControllerOf(p.Pod); owner != nil {
		return owner.Kind
	}
	return ""
}

// BecomeReady waits until the pod runs, and passes its readiness probes.
func (p *Pod) BecomeReady(ctx context.Context) {
	GinkgoHelper()
	Expect(p.scene.SetReady(ctx, p.key(), true)).To(Succeed())
}

// BecomeUnready fails the pod's readiness probes.
func (p *Pod) BecomeUnready(ctx context.Context) {
	GinkgoHelper()
	Expect(p.scene.SetReady(ctx, p.key(), false)).To(Succeed())
}

// Complete makes the pod's containers exit successfully.
func (p *Pod) Complete(ctx context.Context) {
	GinkgoHelper()
	Expect(p.scene.Complete(ctx, p.key())).To(Succeed())
}

// SetGate sets a readiness gate's condition, as its controller would.
func (p *Pod) SetGate(ctx context.Context, gate corev1.PodConditionType, open bool) {
	GinkgoHelper()
	condition := corev1.PodCondition{Type: gate, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if open {
		condition.Status = corev1.ConditionTrue
	}
	before := p.Current(ctx).Pod
	after := before.DeepCopy()
	others := slices.DeleteFunc(after.Status.Conditions, func(other corev1.PodCondition) bool { return other.Type == gate })
	after.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
	Expect(p.scene.Client.Status().Patch(ctx, after, client.StrategicMergeFrom(before))).To(Succeed())
}

// Eviction says how to ask for one.
type Eviction = cluster.Eviction

// Answer is the API server's answer to an eviction.
type Answer = cluster.Answer

// DryRun is an eviction that only asks what the answer would be.
var DryRun = Eviction{DryRunInQuery: true}

// Evict asks for the pod's eviction once: a real policy/v1 one, unless told otherwise.
func (p *Pod) Evict(ctx context.Context, how ...Eviction) Answer {
	return p.scene.Evict(ctx, p.key(), append(how, Eviction{})[0])
}

// GomegaString keeps failure messages short.
func (p *Pod) GomegaString() string {
	return fmt.Sprintf("pod %s on %q: %s, ready=%t terminating=%t gone=%t controller=%q stand-in=%t",
		p.Name, p.Node(), p.Status.Phase, cluster.Ready(p.Pod), p.DeletionTimestamp != nil, p.Gone, p.ControllerKind(), p.IsStandIn())
}

// AwaitPod waits until a workload made from PodTemplate has one pod, and that pod serves. Unlike Track, it guards nothing.
func (s *Scene) AwaitPod(ctx context.Context, name string) *Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Eventually(ctx, func() ([]corev1.Pod, error) {
		err := s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{cluster.LabelApp: name})
		return pods.Items, err
	}).Should(ConsistOf(WithTransform(func(pod corev1.Pod) *Pod { return s.wrap(&pod) }, BeServing())))
	return s.wrap(&pods.Items[0])
}
