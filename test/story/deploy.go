package story

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// Option changes what Deploy makes.
type Option func(*plan)

type plan struct {
	deployment *appsv1.Deployment
	nodes      []string
	bare       bool
	settings   []Setting
	// covered creates an Understudy, and protected also waits until it holds evictions.
	covered, protected bool
}

// OnNode starts the pods on these nodes in turn, in place of a. They are free to move afterwards.
func OnNode(nodes ...string) Option { return func(p *plan) { p.nodes = nodes } }

// Replicas sets the number of pods, in place of one.
func Replicas(n int32) Option { return func(p *plan) { p.deployment.Spec.Replicas = &n } }

// StartUp makes later pods Ready by themselves after this long. Without it each waits for BecomeReady.
// The first pods are always Ready at once.
func StartUp(d time.Duration) Option { return podAnnotation(cluster.AnnotationStartUp, d) }

// ShutDown makes pods linger this long when they are deleted.
func ShutDown(d time.Duration) Option { return podAnnotation(cluster.AnnotationShutDown, d) }

func podAnnotation(key string, d time.Duration) Option {
	return Template(func(template *corev1.PodTemplateSpec) { template.Annotations[key] = d.String() })
}

// Template changes the pod template. Keep its nodeSelector, which holds the pods to the scene's nodes.
func Template(change func(*corev1.PodTemplateSpec)) Option {
	return func(p *plan) { change(&p.deployment.Spec.Template) }
}

// Deployment changes the Deployment.
func Deployment(change func(*appsv1.Deployment)) Option {
	return func(p *plan) { change(p.deployment) }
}

// BareReplicaSet makes a ReplicaSet with no Deployment.
func BareReplicaSet() Option { return func(p *plan) { p.bare = true } }

// Protected adds an Understudy, and waits until an eviction would be held.
func Protected(settings ...Setting) Option {
	return func(p *plan) { p.settings, p.covered, p.protected = settings, true, true }
}

// Covered adds an Understudy and does not wait, for a workload whose evictions are not going to be held.
func Covered(settings ...Setting) Option {
	return func(p *plan) { p.settings, p.covered, p.protected = settings, true, false }
}

// Deploy creates a Deployment and its Service, waits until they serve, and has the watcher guard them from then on.
func (s *Scene) Deploy(ctx context.Context, name string, options ...Option) *Workload {
	GinkgoHelper()
	return s.deploy(ctx, []string{name}, options)[0]
}

// DeployMany is Deploy for prefix-0, prefix-1 and so on, all at once.
func (s *Scene) DeployMany(ctx context.Context, n int, prefix string, options ...Option) []*Workload {
	GinkgoHelper()
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, "-", i)
	}
	return s.deploy(ctx, names, options)
}

func (s *Scene) deploy(ctx context.Context, names []string, options []Option) []*Workload {
	GinkgoHelper()
	// No node has this label until the first pods are placed.
	gate := fmt.Sprint("story.test/deploy-", len(s.workloads))
	var workloads []*Workload
	for _, name := range names {
		workloads = append(workloads, s.createWorkload(ctx, name, gate, options))
	}
	s.workloads = append(s.workloads, workloads...)
	for _, w := range workloads {
		w.place(ctx)
	}
	s.openNodes(ctx, gate)
	for _, w := range workloads {
		Expect(w.watched.Begin(ctx, len(w.originals))).To(Succeed())
		if w.plan.covered {
			w.Cover(ctx, w.plan.settings...)
		}
	}
	for _, w := range workloads {
		if w.plan.protected {
			w.AwaitProtected(ctx)
		}
	}
	return workloads
}

func (s *Scene) createWorkload(ctx context.Context, name, gate string, options []Option) *Workload {
	GinkgoHelper()
	p := plan{deployment: cluster.NewDeployment(s.Namespace, name), nodes: []string{"a"}}
	spec := &p.deployment.Spec
	spec.Template.Spec.NodeSelector = map[string]string{gate: s.Namespace}
	spec.Template.Annotations[cluster.AnnotationStartUp] = cluster.Never
	for _, option := range options {
		option(&p)
	}

	w := &Workload{Name: name, Object: p.deployment, scene: s, plan: p}
	if p.bare {
		w.Object = &appsv1.ReplicaSet{ObjectMeta: p.deployment.ObjectMeta, Spec: appsv1.ReplicaSetSpec{
			Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template,
		}}
	}
	w.watched = s.Watcher.Workload(client.ObjectKeyFromObject(w.Object))
	s.Create(ctx, w.Object)
	s.Create(ctx, cluster.NewService(s.Namespace, name))
	return w
}

func (w *Workload) place(ctx context.Context) {
	GinkgoHelper()
	var nodes []string
	for _, node := range w.plan.nodes {
		nodes = append(nodes, w.scene.NodeName(node))
	}
	placed := must(w.scene.Place(ctx, client.ObjectKeyFromObject(w.Object), int(*w.plan.deployment.Spec.Replicas), nodes...))
	for i := range placed {
		pod := w.scene.wrap(&placed[i])
		for _, gate := range pod.Spec.ReadinessGates {
			pod.SetGate(ctx, gate.ConditionType, true)
		}
		w.originals = append(w.originals, pod)
	}
}
