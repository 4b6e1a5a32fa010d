//go:build integration

package integration_test

import (
	"context"
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Beside an autoscaler", func() {
	fixedAt := func(ctx context.Context, replicas int32) *autoscalingv2.HorizontalPodAutoscaler {
		hpa := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: cluster.Meta("web"), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"},
			MinReplicas:    &replicas, MaxReplicas: replicas,
		}}
		cluster.Create(ctx, hpa)
		return hpa
	}

	It("moves a pod whose HPA allows exactly one, and leaves the HPA alone", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(time.Second), Protected())
		hpa := fixedAt(ctx, 1)
		spec := *hpa.Spec.DeepCopy()

		web.Move(ctx)

		cluster.Refresh(ctx, hpa)
		Expect(hpa.Spec).To(Equal(spec))
		Expect(web.Record().SpecWrites).To(BeZero())
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("lets the HPA's new number win in mid-move", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)))
		hpa := fixedAt(ctx, 1)
		drain := cluster.Drain(ctx, "a")
		standIn := web.AwaitStandIn(ctx)

		cluster.Update(ctx, hpa, func() { hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = new(int32(3)), 3 })
		Eventually(ctx, web.Pods).Should(HaveLen(4))
		standIn.BecomeReady(ctx)

		Eventually(drain).Should(HaveFinished())
		Eventually(ctx, web.Pods).Should(And(HaveLen(3), HaveEach(BeAdopted())))
		Expect(standIn.Current(ctx)).To(BeServing())
	})

	It("completes a single eviction with no drain, and the new pod is resized by its controller", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(time.Second), Protected())
		resized := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("750m")}
		otherWebhook(ctx, "pods", func(_ context.Context, request admission.Request) admission.Response {
			defer GinkgoRecover()
			var pod corev1.Pod
			Expect(json.Unmarshal(request.Object.Raw, &pod)).To(Succeed())
			if owner := metav1.GetControllerOf(&pod); owner != nil && request.Operation == "CREATE" && owner.Kind == "Deployment" && pod.GenerateName != "" {
				pod.Spec.Containers[0].Resources.Requests = resized
			}
			metav1.SetMetaDataLabel(&pod.ObjectMeta, "seen", "true")
			changed, err := json.Marshal(pod)
			Expect(err).NotTo(HaveOccurred())
			return admission.PatchResponseFromRaw(request.Object.Raw, changed)
		})
		Eventually(ctx, tryPod).Should(HaveField("Labels", HaveKey("seen")))

		Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())

		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
		Expect(web.Original(ctx)).To(HaveLeft())
		Expect(web.Pods(ctx)).To(ConsistOf(And(BeAdopted(), HaveField("Spec.Affinity", BeNil()))))
		Expect(web.Pods(ctx)[0].Spec.Containers[0].Resources.Requests).To(Equal(resized))
	})
})
