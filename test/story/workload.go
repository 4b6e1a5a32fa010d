package story

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/watcher"
)

// Workload is what Deploy made. Methods that take a context read the cluster, and suit Eventually(ctx, web.Method).
type Workload struct {
	Name string
	// Object is the Deployment or the bare ReplicaSet, as of its creation or the last Scene.Refresh.
	Object client.Object

	scene     *Scene
	plan      plan
	watched   *watcher.Workload
	originals []*Pod
}

// Track has the watcher guard a workload that the spec made itself, such as a StatefulSet or a Rollout.
// Its pods need their workload's name as the label "app". Track adds the Service, and waits until this many pods serve.
func (s *Scene) Track(ctx context.Context, object client.Object, replicas int) *Workload {
	GinkgoHelper()
	w := &Workload{Name: object.GetName(), Object: object, scene: s, watched: s.Watcher.Workload(client.ObjectKeyFromObject(object))}
	s.workloads = append(s.workloads, w)
	s.Create(ctx, cluster.NewService(s.Namespace, w.Name))
	Expect(w.watched.Begin(ctx, replicas)).To(Succeed())
	w.originals = w.Pods(ctx)
	return w
}

// PodTemplate is a template for Track's workloads and for lone pods. Its pods run on the scene's nodes, and are Ready at once.
func (s *Scene) PodTemplate(name string) corev1.PodTemplateSpec {
	template := cluster.NewDeployment(s.Namespace, name).Spec.Template
	template.Spec.NodeSelector = s.Selector()
	return template
}

func (w *Workload) key() client.ObjectKey { return client.ObjectKeyFromObject(w.Object) }

// Labels select the workload's pods.
func (w *Workload) Labels() map[string]string { return map[string]string{cluster.LabelApp: w.Name} }

// Original reads the first pod that Deploy made. If it is gone, it is returned as it was, with Gone set.
func (w *Workload) Original(ctx context.Context) *Pod {
	GinkgoHelper()
	return w.originals[0].Current(ctx)
}

// Originals reads all the pods that Deploy made, in the order of OnNode.
func (w *Workload) Originals(ctx context.Context) (pods []*Pod) {
	GinkgoHelper()
	for _, pod := range w.originals {
		pods = append(pods, pod.Current(ctx))
	}
	return pods
}

// Pods lists the pods that are not terminating, stand-ins included.
func (w *Workload) Pods(ctx context.Context) (pods []*Pod) {
	GinkgoHelper()
	var list corev1.PodList
	Expect(w.scene.Client.List(ctx, &list, client.InNamespace(w.scene.Namespace), client.MatchingLabels(w.Labels()))).To(Succeed())
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			pods = append(pods, w.scene.wrap(&list.Items[i]))
		}
	}
	return pods
}

// StandIns lists the stand-ins that are neither adopted nor terminating.
func (w *Workload) StandIns(ctx context.Context) []*Pod {
	GinkgoHelper()
	return slices.DeleteFunc(w.Pods(ctx), func(pod *Pod) bool { return !pod.IsStandIn() })
}

// AwaitStandIn waits for a stand-in other than these, scheduled or not.
func (w *Workload) AwaitStandIn(ctx context.Context, known ...*Pod) *Pod {
	GinkgoHelper()
	return awaitOther(ctx, w.StandIns, known, "a stand-in")
}

// AwaitReplacement waits for a pod that is not an original, a stand-in or one of these.
func (w *Workload) AwaitReplacement(ctx context.Context, known ...*Pod) *Pod {
	GinkgoHelper()
	return awaitOther(ctx, func(ctx context.Context) []*Pod {
		return slices.DeleteFunc(w.Pods(ctx), (*Pod).IsStandIn)
	}, slices.Concat(w.originals, known), "a replacement")
}

func awaitOther(ctx context.Context, list func(context.Context) []*Pod, known []*Pod, what string) *Pod {
	GinkgoHelper()
	var found []*Pod
	Eventually(ctx, func() []*Pod {
		found = slices.DeleteFunc(list(ctx), func(pod *Pod) bool {
			return slices.ContainsFunc(known, func(other *Pod) bool { return other.UID == pod.UID })
		})
		return found
	}).ShouldNot(BeEmpty(), "waiting for "+what)
	return found[0]
}

// Handovers lists the Handovers of any pod that the workload has had, oldest first.
func (w *Workload) Handovers(ctx context.Context) []v1alpha1.Handover {
	GinkgoHelper()
	handovers, record := w.scene.Handovers(ctx), w.watched.Record()
	pods := slices.Concat(record.Originals, record.Created)
	return slices.DeleteFunc(handovers, func(handover v1alpha1.Handover) bool {
		return !slices.ContainsFunc(pods, func(pod watcher.Pod) bool { return pod.Name == handover.Spec.PodName })
	})
}

// Handover returns the workload's latest Handover, or an empty one.
func (w *Workload) Handover(ctx context.Context) v1alpha1.Handover {
	GinkgoHelper()
	if handovers := w.Handovers(ctx); len(handovers) > 0 {
		return handovers[len(handovers)-1]
	}
	return v1alpha1.Handover{}
}

// ReplicaSets lists the Deployment's ReplicaSets.
func (w *Workload) ReplicaSets(ctx context.Context) []appsv1.ReplicaSet {
	GinkgoHelper()
	var list appsv1.ReplicaSetList
	Expect(w.scene.Client.List(ctx, &list, client.InNamespace(w.scene.Namespace), client.MatchingLabels(w.Labels()))).To(Succeed())
	return list.Items
}

// Change edits the Deployment, as its user.
func (w *Workload) Change(ctx context.Context, change func(*appsv1.Deployment)) {
	GinkgoHelper()
	deployment := &appsv1.Deployment{ObjectMeta: w.scene.Meta(w.Name)}
	w.scene.Update(ctx, deployment, func() { change(deployment) })
}

// Scale sets the replicas, as an autoscaler would. Ready endpoints may fall that far.
func (w *Workload) Scale(ctx context.Context, replicas int32) {
	GinkgoHelper()
	w.watched.SetFloor(min(w.watched.Floor(), int(replicas)))
	scale := &autoscalingv1.Scale{ObjectMeta: w.scene.Meta(w.Name), Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	Expect(w.scene.Client.SubResource("scale").Update(ctx, w.Object, client.WithSubResourceBody(scale))).To(Succeed())
}

// AllowDipTo lets ready endpoints fall to this number from now on. Call it just before the step that is to cost them.
func (w *Workload) AllowDipTo(endpoints int) {
	GinkgoHelper()
	w.Record() // A dip that has happened already still counts.
	w.watched.SetFloor(endpoints)
}

// AllowSpecWrites lets the operator write the workload's spec.
func (w *Workload) AllowSpecWrites() { w.watched.AllowSpecWrites() }

// Record returns all that has happened since Deploy, up to this moment.
func (w *Workload) Record() watcher.Record {
	GinkgoHelper()
	Expect(w.scene.Watcher.Sync(context.Background())).To(Succeed())
	return w.watched.Record()
}

// FewestReadyEndpoints is the lowest number since Deploy.
func (w *Workload) FewestReadyEndpoints() int { return w.Record().FewestReadyEndpoints }

// FewestAvailableReplicas is the lowest number in the workload's status since Deploy.
func (w *Workload) FewestAvailableReplicas() int { return w.Record().FewestAvailableReplicas }

// PodsCreated counts the pods since Deploy, however briefly they existed.
func (w *Workload) PodsCreated() int { return len(w.Record().Created) }

// StandInsCreated counts those of them that began as stand-ins.
func (w *Workload) StandInsCreated() int {
	return len(slices.DeleteFunc(w.Record().Created, func(pod watcher.Pod) bool { return !pod.StandIn }))
}
