//go:build integration

package integration_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A tenant cannot use the operator", func() {
	moveByHand := func(ctx context.Context, namespace string, pod *Pod) func(context.Context) v1alpha1.Handover {
		GinkgoHelper()
		handover := &v1alpha1.Handover{
			Namespace: namespace, Name: "move",
			Spec: v1alpha1.HandoverSpec{PodName: pod.Name, PodUID: pod.UID},
		}
		cluster.Create(ctx, handover)
		return func(ctx context.Context) v1alpha1.Handover {
			cluster.Refresh(ctx, handover)
			return *handover
		}
	}
	podsIn := func(ctx context.Context, namespace string) []corev1.Pod {
		GinkgoHelper()
		var pods corev1.PodList
		Expect(cluster.Client.List(ctx, &pods, client.InNamespace(namespace))).To(Succeed())
		return pods.Items
	}
	ownedBy := func(kind string, owner client.Object) []metav1.OwnerReference {
		return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
	}

	It("to run a template that Pod Security refuses", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", BareReplicaSet(), Protected())
		web.AllowSpecWrites()
		cluster.Label(ctx, cluster.NamespaceObject(), "pod-security.kubernetes.io/enforce", "baseline")
		replicaSet := &appsv1.ReplicaSet{ObjectMeta: cluster.Meta("web")}
		cluster.Update(ctx, replicaSet, func() { replicaSet.Spec.Template.Spec.HostPID = true })
		Eventually(ctx, func() error {
			pod := &corev1.Pod{ObjectMeta: cluster.Meta("by-hand"), Spec: replicaSet.Spec.Template.Spec}
			return cluster.Client.Create(ctx, pod, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("violates PodSecurity")))

		move := moveByHand(ctx, cluster.Namespace, web.Original(ctx))

		Eventually(ctx, move).Should(And(HavePhase(v1alpha1.HandoverCalledOff), HaveField("Status", Saying("violates PodSecurity"))))
		Expect(web.PodsCreated()).To(BeZero())
	})

	// The ReplicaSet's controller would disown the pod within moments. Without it, the tenant always wins that race.
	noReplicaSetController := func(setup *Setup) {
		setup.Cluster.ControllerManagerFlags = []string{"--controllers=*,-replicaset-controller"}
	}

	It("to wake a dormant ReplicaSet, by naming it as a pod's owner", Isolated(noReplicaSetController), func(ctx SpecContext) {
		template := cluster.PodTemplate("dormant")
		dormant := &appsv1.ReplicaSet{ObjectMeta: cluster.Meta("dormant"), Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		}}
		cluster.Create(ctx, dormant)
		decoy := cluster.RunPod(ctx, "decoy", "a", func(pod *corev1.Pod) { pod.OwnerReferences = ownedBy("ReplicaSet", dormant) })

		move := moveByHand(ctx, cluster.Namespace, decoy)

		Eventually(ctx, move).Should(HaveField("Status.Phase", Not(BeEmpty())))
		Consistently(ctx, podsIn).WithArguments(cluster.Namespace).Should(ConsistOf(HaveField("Name", "decoy")))
		cluster.Delete(ctx, decoy.Pod, client.GracePeriodSeconds(0))
	})

	It("to get a pod that passes for a DaemonSet's, by naming one as a ReplicaSet's owner", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", BareReplicaSet())
		template := cluster.PodTemplate("agent")
		template.Spec.NodeSelector["story.test/nowhere"] = "true"
		agent := &appsv1.DaemonSet{ObjectMeta: cluster.Meta("agent"), Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
		}}
		cluster.Create(ctx, agent)
		cluster.Update(ctx, web.Object, func() { web.Object.SetOwnerReferences(ownedBy("DaemonSet", agent)) })
		watch, err := cluster.Client.Watch(ctx, &corev1.PodList{}, client.InNamespace(cluster.Namespace), client.HasLabels{v1alpha1.LabelHandover})
		Expect(err).NotTo(HaveOccurred())
		defer watch.Stop()

		move := moveByHand(ctx, cluster.Namespace, web.Original(ctx))

		Eventually(ctx, move).Should(HavePhase(v1alpha1.HandoverStarting))
		Consistently(ctx, watch.ResultChan()).ShouldNot(Receive(HaveField("Object.OwnerReferences", ContainElement(HaveField("Kind", "DaemonSet")))))
	})

	It("to hold or move a pod in another namespace", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		theirs := &corev1.Namespace{Name: cluster.Namespace + "-tenant"}
		Expect(cluster.AddNamespace(ctx, theirs)).To(Succeed())
		DeferCleanup(func(ctx SpecContext) { cluster.Delete(ctx, theirs) })
		for name, spec := range map[string]v1alpha1.UnderstudySpec{
			"by-name":  {TargetRef: &v1alpha1.TargetRef{Name: "web"}},
			"by-label": {Selector: &v1alpha1.LabelSelector{}, Settings: v1alpha1.Settings{Pin: &v1alpha1.Pin{MaxSeconds: 600}}},
		} {
			cluster.Create(ctx, &v1alpha1.Understudy{Namespace: theirs.Name, Name: name, Spec: spec})
		}

		move := moveByHand(ctx, theirs.Name, web.Original(ctx))

		Eventually(ctx, move).Should(HaveField("Status.Phase", Satisfy(v1alpha1.HandoverPhase.Ended)))
		Consistently(ctx, answerFor(web.Original(ctx))).Should(BeAllowed())
		Expect(web.Original(ctx)).To(BeServing())
		Expect(web.PodsCreated()).To(BeZero())
		Expect(podsIn(ctx, theirs.Name)).To(BeEmpty())
	})
})
