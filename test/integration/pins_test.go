//go:build integration

package integration_test

import (
	"context"
	"maps"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	harness "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

// pinOf pins the pods with a label.
func pinOf(key, value string, limit time.Duration) *v1alpha1.Pin {
	return &v1alpha1.Pin{
		Selector:   v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{key: v1alpha1.LabelValue(value)}},
		MaxSeconds: int32(limit.Seconds()),
	}
}

// pinApp creates an Understudy that only pins, and pins the pods of this name.
func pinApp(ctx context.Context, app string, limit time.Duration) *v1alpha1.Understudy {
	GinkgoHelper()
	understudy := &v1alpha1.Understudy{GenerateName: "pin-"}
	understudy.Spec.Pin = pinOf(harness.LabelApp, app, limit)
	cluster.Create(ctx, understudy)
	return understudy
}

func carryPinMarks() OmegaMatcher {
	return HaveField("Annotations", And(HaveKeyWithValue(kube.AnnotationSafeToEvict, "false"), HaveKeyWithValue(kube.AnnotationDoNotDisrupt, "true")))
}

func carryNoPinMark() OmegaMatcher {
	return HaveField("Annotations", Not(Or(HaveKey(kube.AnnotationSafeToEvict), HaveKey(kube.AnnotationDoNotDisrupt))))
}

var _ = Describe("A pin", func() {
	applySample := func(ctx context.Context, name string) {
		GinkgoHelper()
		output, err := cluster.Kubectl(ctx, "apply", "-n", cluster.Namespace, "-f", harness.Path("config/samples/"+name)).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	pinnedAt := func(pod *Pod) time.Time {
		GinkgoHelper()
		at, err := time.Parse(time.RFC3339, pod.Annotations[v1alpha1.AnnotationPinnedAt])
		Expect(err).NotTo(HaveOccurred())
		return at
	}

	It("holds only the busy one of three game servers, until its label changes", func(ctx SpecContext) {
		const inGame = "example.com/in-game"
		server := func(name, playing string) *Pod {
			return cluster.RunPod(ctx, name, "a", func(pod *corev1.Pod) {
				maps.Copy(pod.Labels, map[string]string{"agones.dev/role": "gameserver", inGame: playing})
				pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			})
		}
		busy, idle, finished := server("busy", "true"), server("idle", "false"), server("finished", "true")
		applySample(ctx, "understudy_agones.yaml")
		Eventually(ctx, finished.Current).Should(carryPinMarks())
		finished.Complete(ctx)
		Eventually(ctx, busy.Current).Should(carryPinMarks())
		Expect(idle.Current(ctx)).To(carryNoPinMark())

		drain := cluster.Drain(ctx, "a")

		Eventually(ctx, idle.Current).Should(HaveLeft())
		Eventually(ctx, finished.Current).Should(HaveLeft())
		Expect(busy.Evict(ctx)).To(BeHeldFor(v1alpha1.CausePinned))
		Expect(drain).NotTo(HaveFinished())

		cluster.Label(ctx, busy.Pod, inGame, "false")
		Eventually(drain).Should(HaveFinished())
		Expect(cluster.Handovers(ctx)).To(BeEmpty())
	})

	It("holds a Job's pod until it is done", func(ctx SpecContext) {
		applySample(ctx, "understudy_jobs.yaml")
		job := &batchv1.Job{ObjectMeta: cluster.Meta("render"), Spec: batchv1.JobSpec{Template: cluster.PodTemplate("render")}}
		job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		cluster.Create(ctx, job)
		pod := cluster.AwaitPod(ctx, "render")
		Eventually(ctx, pod.Current).Should(carryPinMarks())

		drain := cluster.Drain(ctx, pod.Node())
		Eventually(drain.Output).Should(ContainSubstring("this pod of Job render is pinned"))

		pod.Complete(ctx)
		Eventually(drain).Should(HaveFinished())
		Eventually(func() int32 {
			cluster.Refresh(ctx, job)
			return job.Status.Succeeded
		}).Should(BeEquivalentTo(1))
		Expect(job.Status.Failed).To(BeZero())
	})

	It("holds a StatefulSet's pod by targetRef, and lets go when the Understudy is deleted", func(ctx SpecContext) {
		template := cluster.PodTemplate("db")
		cluster.Create(ctx, &appsv1.StatefulSet{
			ObjectMeta: cluster.Meta("db"),
			Spec:       appsv1.StatefulSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
		})
		db, other := cluster.AwaitPod(ctx, "db"), cluster.RunPod(ctx, "other", "a")
		understudy := &v1alpha1.Understudy{ObjectMeta: cluster.Meta("db")}
		understudy.Spec.TargetRef, understudy.Spec.Pin = &v1alpha1.TargetRef{Kind: "StatefulSet", Name: "db"}, &v1alpha1.Pin{MaxSeconds: 3600}
		cluster.Create(ctx, understudy)

		Eventually(ctx, db.Current).Should(carryPinMarks())
		Expect(db.Evict(ctx)).To(BeHeldFor(v1alpha1.CausePinned))
		Expect(other.Evict(ctx, DryRun)).To(BeAllowed())

		cluster.Delete(ctx, understudy)
		Eventually(ctx, db.Current).Should(carryNoPinMark())
		Expect(db.Evict(ctx, DryRun)).To(BeAllowed())
	})

	It("ends on time with no eviction to prompt it, and begins again only once the pod has stopped matching", func(ctx SpecContext) {
		const limit = 4 * time.Second
		game := cluster.RunPod(ctx, "game", "a")
		understudy := pinApp(ctx, "game", time.Hour)
		Eventually(ctx, game.Current).Should(carryPinMarks())
		began := pinnedAt(game.Current(ctx))

		cluster.Update(ctx, understudy, func() { understudy.Spec.Pin = pinOf(harness.LabelApp, "game", limit) })
		Eventually(ctx, game.Current).Should(carryNoPinMark())
		Expect(time.Now()).To(BeTemporally(">=", began.Add(limit)))
		Consistently(ctx, answerFor(game)).WithTimeout(time.Second).Should(BeAllowed())

		cluster.Label(ctx, game.Pod, harness.LabelApp, "lobby")
		Eventually(ctx, game.Current).Should(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationPinnedAt))))
		cluster.Label(ctx, game.Pod, harness.LabelApp, "game")
		Eventually(ctx, game.Current).Should(HaveField("Annotations", HaveKey(v1alpha1.AnnotationPinnedAt)))
		Expect(pinnedAt(game.Current(ctx))).To(BeTemporally(">=", began.Add(limit)))
	})

	It("never changes or removes a value of the user's", func(ctx SpecContext) {
		before := cluster.RunPod(ctx, "before", "a", func(pod *corev1.Pod) {
			pod.Labels[harness.LabelApp], pod.Annotations[kube.AnnotationSafeToEvict] = "game", "true"
		})
		same := cluster.RunPod(ctx, "same", "a", func(pod *corev1.Pod) {
			pod.Labels[harness.LabelApp], pod.Annotations[kube.AnnotationDoNotDisrupt] = "game", "true"
		})
		during := cluster.RunPod(ctx, "game", "a")
		cluster.AllowLeftover(kube.AnnotationSafeToEvict)
		understudy := pinApp(ctx, "game", time.Hour)
		Eventually(ctx, before.Current).Should(HaveField("Annotations", HaveKey(kube.AnnotationDoNotDisrupt)))
		Expect(before.Current(ctx).Annotations).To(HaveKeyWithValue(kube.AnnotationSafeToEvict, "true"))
		Eventually(ctx, same.Current).Should(carryPinMarks())
		Eventually(ctx, during.Current).Should(carryPinMarks())
		cluster.Annotate(ctx, during.Pod, kube.AnnotationDoNotDisrupt, "30m")

		cluster.Delete(ctx, understudy)

		Eventually(ctx, before.Current).Should(HaveField("Annotations", Equal(map[string]string{kube.AnnotationSafeToEvict: "true"})))
		Eventually(ctx, same.Current).Should(HaveField("Annotations", Equal(map[string]string{kube.AnnotationDoNotDisrupt: "true"})))
		Eventually(ctx, during.Current).Should(HaveField("Annotations", Equal(map[string]string{kube.AnnotationDoNotDisrupt: "30m"})))
	})

	It("adds up with others: the longest counts, whichever object has precedence", func(ctx SpecContext) {
		game := cluster.RunPod(ctx, "game", "a")
		fleet := &v1alpha1.ClusterUnderstudy{Name: cluster.Namespace}
		fleet.Spec.NamespaceSelector, fleet.Spec.Pin = &pinOf(LabelScene, cluster.Namespace, 0).Selector, pinOf(harness.LabelApp, "game", time.Hour)
		cluster.Create(ctx, fleet)
		Eventually(ctx, game.Current).Should(carryPinMarks())
		began := pinnedAt(game.Current(ctx))

		short := pinApp(ctx, "game", time.Second)
		cluster.Update(ctx, short, func() { short.Spec.Selector = &v1alpha1.LabelSelector{} })
		Consistently(ctx, answerFor(game)).Should(BeHeldFor(v1alpha1.CausePinned))

		cluster.Delete(ctx, fleet)
		Eventually(ctx, game.Current).Should(carryNoPinMark())
		Expect(game.Evict(ctx, DryRun)).To(BeAllowed())
		Expect(pinnedAt(game.Current(ctx))).To(Equal(began), "the clock is the pod's, not the pin's")
	})

	It("pins nothing in mode off", func(ctx SpecContext) {
		render := cluster.RunPod(ctx, "render", "a")
		understudy := pinApp(ctx, "render", time.Hour)
		Eventually(ctx, render.Current).Should(carryPinMarks())

		cluster.Update(ctx, understudy, func() { understudy.Spec.HostageMode = v1alpha1.HostageOff })

		Eventually(ctx, render.Current).Should(HaveField("Annotations", BeEmpty()))
		Expect(render.Evict(ctx)).To(BeAllowed())
	})

	It("has a protected pod's move wait, and then lets it run in full", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(0), Protected(Settle(0), func(u *v1alpha1.Understudy) {
			u.Spec.Pin = pinOf("busy", "true", time.Hour)
		}))
		original := web.Original(ctx)
		cluster.Label(ctx, original.Pod, "busy", "true")
		Eventually(ctx, original.Current).Should(carryPinMarks())

		moveByHand(ctx, "move", original.Name)
		drain := cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverPending, v1alpha1.ReasonPinned))
		Eventually(drain.Output).Should(ContainSubstring("is pinned"))
		Expect(web.PodsCreated()).To(BeZero())

		cluster.Label(ctx, original.Pod, "busy", "")
		Eventually(drain).Should(HaveFinished())
		Expect(web.FewestReadyEndpoints()).To(Equal(1))
	})

	It("lasts no longer than the operator's --max-pin", Isolated(OperatorFlags("--max-pin=3s")), func(ctx SpecContext) {
		game := cluster.RunPod(ctx, "game", "a")
		pinApp(ctx, "game", time.Hour)
		Eventually(ctx, game.Current).Should(HaveField("Annotations", HaveKey(v1alpha1.AnnotationPinnedAt)))
		began := pinnedAt(game.Current(ctx))

		Eventually(cluster.Drain(ctx, "a")).Should(HaveFinished())
		Expect(time.Now()).To(BeTemporally(">=", began.Add(3*time.Second)))
	})
})
