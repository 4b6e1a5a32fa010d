//go:build integration

package integration_test

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin"
	"understudy.sh/understudy/internal/plugin/assess"
	"understudy.sh/understudy/internal/plugin/snapshot"
	harness "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("kubectl understudy check", func() {
	check := func(ctx context.Context, flags ...string) pluginResult {
		GinkgoHelper()
		return runPlugin(ctx, append([]string{"check", cluster.NodeName("a")}, flags...)...)
	}
	outcomes := func(ctx context.Context) map[string]assess.Outcome {
		var forecast assess.Forecast
		Expect(json.Unmarshal([]byte(check(ctx, "-o", "json").Out), &forecast)).To(Succeed())
		found := map[string]assess.Outcome{}
		for _, pod := range forecast.Pods {
			found[pod.Workload.Name] = pod.Outcome
		}
		return found
	}

	grant := func(ctx context.Context, role string) {
		cluster.Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: cluster.Meta(role),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "may-" + role}},
		})
	}

	It("says what a drain would do to each pod, changes nothing, and is right", func(ctx SpecContext) {
		lonely := Template(func(template *corev1.PodTemplateSpec) {
			template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: template.Labels},
				}},
			}}
		})
		moved := cluster.Deploy(ctx, "moved", Protected(Settle(0)))
		down := cluster.Deploy(ctx, "down")
		spread := cluster.Deploy(ctx, "spread", Replicas(2), OnNode("a", "b"))
		blocked := cluster.Deploy(ctx, "blocked")
		blocked.AddBudget(ctx, MinAvailable("1"))
		cramped := cluster.Deploy(ctx, "cramped", Replicas(3), OnNode("a", "b", "c"), lonely, Protected())
		game := cluster.RunPod(ctx, "game", "a")
		cluster.RunPod(ctx, "stray", "a")
		pinApp(ctx, "game", time.Hour)
		agent := cluster.PodTemplate("agent")
		cluster.Create(ctx, &appsv1.DaemonSet{
			ObjectMeta: cluster.Meta("agent"),
			Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: agent.Labels}, Template: agent},
		})

		Eventually(ctx, outcomes).Should(Equal(map[string]assess.Outcome{
			"moved": assess.Moved, "down": assess.Outage, "spread": assess.Evicted, "blocked": assess.Blocked,
			"cramped": assess.NoRoom, "game": assess.Pinned, "stray": assess.Unmanaged, "agent": assess.Ignored,
		}))
		Expect(check(ctx)).To(exitWith(plugin.ExitBadNews, `would take down 1 workload and stall on 4 pods`, `anti-affinity: 2`))
		Expect(cluster.Handovers(ctx)).To(BeEmpty())

		By("draining after all")
		Eventually(ctx, game.Current).Should(carryPinMarks())
		down.AllowDipTo(0)
		spread.AllowDipTo(1)
		cluster.Drain(ctx, "a")
		moved.AwaitStandIn(ctx).BecomeReady(ctx)
		Eventually(ctx, moved.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
		Eventually(down.FewestReadyEndpoints).Should(BeZero())
		Eventually(spread.FewestReadyEndpoints).Should(Equal(1))
		Eventually(ctx, cramped.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonUnschedulable))
		Expect(blocked.Original(ctx)).To(BeServing())
		Expect(game.Current(ctx)).To(BeServing())
	})

	It("reads only what bears on a node, and judges its pods as it does with the whole cluster in view", func(ctx SpecContext) {
		labelled := func(key, value string) Option {
			return Template(func(template *corev1.PodTemplateSpec) { template.Labels[key] = value })
		}
		runOwned := func(kind, owner, node string, labels map[string]string) {
			cluster.RunPod(ctx, owner+"-"+node, node, func(pod *corev1.Pod) {
				pod.Labels = labels
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: kind, Name: owner, UID: types.UID(owner), Controller: new(true)}}
			})
		}
		changing := regexp.MustCompile(`held for \w+|node selector or affinity: \d+, `) // The second counts other specs' nodes.
		forecastOfA := func(args ...string) []assess.PodForecast {
			var forecast assess.Forecast
			Expect(json.Unmarshal([]byte(runPlugin(ctx, append([]string{"check", "-o", "json"}, args...)...).Out), &forecast)).To(Succeed())
			for i := range forecast.Pods {
				forecast.Pods[i].Until, forecast.Pods[i].Message = time.Time{}, changing.ReplaceAllString(forecast.Pods[i].Message, "")
			}
			return slices.DeleteFunc(forecast.Pods, func(pod assess.PodForecast) bool { return pod.Node != cluster.NodeName("a") })
		}
		saying := func(workload, message string) OmegaMatcher {
			return And(HaveField("Workload.Name", workload), HaveField("Message", ContainSubstring(message)))
		}

		rolling := cluster.Deploy(ctx, "rolling")
		rolling.AllowSpecWrites()
		rolling.Change(ctx, func(d *appsv1.Deployment) {
			d.Spec.MinReadySeconds, d.Spec.Template.Spec.NodeName = 500, cluster.NodeName("b")
		})
		rolling.AwaitReplacement(ctx).BecomeReady(ctx)
		for _, node := range []string{"a", "b"} {
			runOwned("StatefulSet", "db", node, map[string]string{appsv1.StatefulSetPodNameLabel: "db-" + node})
		}
		cluster.Deploy(ctx, "noisy", Replicas(2), OnNode("b", "c"), labelled("noisy", "true"))
		cluster.Deploy(ctx, "shy", Protected(), Template(func(template *corev1.PodTemplateSpec) {
			template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"noisy": "true"}},
				}},
			}}
		}))
		cluster.Deploy(ctx, "front", Protected(), labelled("tier", "shop"))
		cluster.Deploy(ctx, "back", OnNode("b"), labelled("tier", "shop"))
		cluster.Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: cluster.Meta("shop"), Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(3)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "shop"}},
		}})
		far := cluster.Deploy(ctx, "far", OnNode("c"))

		Eventually(forecastOfA).WithArguments(cluster.NodeName("a")).Should(ConsistOf(
			saying("rolling", "leaves 1 of 2"), saying("db", "leaves 1 of 2"), saying("shy", "anti-affinity: 2"), saying("front", "over 2 pods")))
		Eventually(forecastOfA).WithArguments(cluster.NodeName("a")).Should(Equal(forecastOfA("-n", cluster.Namespace)))
		seen, err := snapshot.Load(ctx, cluster.Client, snapshot.Scope{Node: cluster.NodeName("a")})
		Expect(err).NotTo(HaveOccurred())
		Expect(seen.Gatherer().Pods(ctx, "")).NotTo(ContainElement(HaveField("Name", far.Original(ctx).Name)))
		Expect(seen.Gatherer().ReplicaSets(ctx, "")).To(HaveLen(4))

		By("finding the siblings of a pod whose controller it does not know")
		runOwned("Game", "arena", "a", map[string]string{"side": "red"})
		runOwned("Game", "arena", "b", map[string]string{"colour": "blue"})
		Expect(forecastOfA(cluster.NodeName("a"))).To(ContainElement(saying("arena", "leaves 1 of 2")))
	})

	It("gives advice that, pasted into a shell, makes the drain safe", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0))
		api := cluster.Deploy(ctx, "api", StartUp(0), Template(func(template *corev1.PodTemplateSpec) {
			template.Spec.Volumes = []corev1.Volume{{Name: "scratch"}}
		}))
		api.AddBudget(ctx, MaxUnavailable("0"))
		trial := cluster.Deploy(ctx, "trial", StartUp(0), Covered(Mode(v1alpha1.HostageOff)))
		Eventually(ctx, outcomes).Should(Equal(map[string]assess.Outcome{"web": assess.Outage, "api": assess.Blocked, "trial": assess.Outage}))

		advice := check(ctx).Out
		paste(ctx, advice, `(?ms)^kubectl create .*^EOF$`)
		paste(ctx, advice, `(?m)^kubectl patch .*`)

		for _, workload := range []*Workload{web, api, trial} {
			workload.AwaitProtected(ctx)
		}
		after := check(ctx)
		Expect(after).To(exitWith(0, `3 pods: 3 Moved`))
		paste(ctx, after.Out, `(?m)^kubectl drain .*`)
		Expect(web.Original(ctx)).To(HaveLeft())
	})

	It("passes a Job, and says how to have the drain wait for it", func(ctx SpecContext) {
		job := &batchv1.Job{ObjectMeta: cluster.Meta("render"), Spec: batchv1.JobSpec{Template: cluster.PodTemplate("render")}}
		job.Spec.Template.Spec.RestartPolicy, job.Spec.Template.Spec.NodeName = corev1.RestartPolicyNever, cluster.NodeName("a")
		cluster.Create(ctx, job)
		cluster.AwaitPod(ctx, "render")

		before := check(ctx)
		Expect(before).To(exitWith(0, `1 Interrupted`))
		paste(ctx, before.Out, `(?ms)^kubectl create .*^EOF$`)
		Expect(check(ctx)).To(exitWith(plugin.ExitBadNews, `1 Pinned`))
	})

	It("tells a tenant about its own namespace, a ClusterUnderstudy's protection included, and what it could not see", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		pair := cluster.Deploy(ctx, "pair", Replicas(2))
		fleet := &v1alpha1.ClusterUnderstudy{Name: cluster.Namespace}
		fleet.Spec.NamespaceSelector, fleet.Spec.MaxReplicas = &pinOf(LabelScene, cluster.Namespace, 0).Selector, new(int32(1))
		cluster.Create(ctx, fleet)
		web.AwaitProtected(ctx)
		grant(ctx, "edit")
		grant(ctx, "view")

		Eventually(func() pluginResult { return check(ctx, "--as=may-edit", "-n", cluster.Namespace) }).Should(exitWith(plugin.ExitBadNews,
			`is answering`, `web-\S+ +Moved`, `pair-\S+ +Outage +all 2 Ready pods`, `You may not read nodes`, `You may not read clusterunderstudies`))
		Eventually(func() pluginResult { return check(ctx, "--as=may-view", "-n", cluster.Namespace) }).Should(exitWith(plugin.ExitBadNews,
			`You may not probe it`, `You may not read clusterunderstudies: one may protect`))
		Expect(check(ctx, "--as=may-edit", "-A")).To(exitWith(plugin.ExitError, `forbidden`))
		Expect(cluster.Handovers(ctx)).To(BeEmpty())
		Expect(pair.Originals(ctx)).To(HaveEach(And(BeServing(), HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", corev1.DisruptionTarget)))))))

		By("falling back from all namespaces to the context's")
		kubeconfig := filepath.Join(GinkgoT().TempDir(), "a tenant's config")
		config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		config.Contexts[config.CurrentContext].Namespace = cluster.Namespace
		Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
		fallback := runPlugin(ctx, "check", "--as=may-edit", "--kubeconfig", kubeconfig)
		Expect(fallback).To(exitWith(plugin.ExitBadNews, `You may not read other namespaces`, `3 pods in namespace `+cluster.Namespace))
		paste(ctx, fallback.Out, `(?ms)^kubectl create .*^EOF$`)
	})

	It("follows the operator's settings, notices when it stops answering, and works once it is gone", Isolated(), func(ctx SpecContext) {
		cluster.Deploy(ctx, "web", Protected())
		cluster.RunPod(ctx, "game", "a")
		pinApp(ctx, "game", 10*time.Hour)
		manager := harness.NewDeployment(cluster.Operator().Namespace(), "manager")
		manager.Spec.Replicas = new(int32(0))
		maps.Copy(manager.Spec.Template.Labels, map[string]string{"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager"})
		manager.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "UNDERSTUDY_MAX_PIN", Value: "90m"}}
		cluster.Create(ctx, manager)
		Expect(check(ctx)).To(exitWith(plugin.ExitBadNews, `is answering`, `web-\S+ +Moved`, `game +Pinned .* (8\d|90)m at most`))

		cluster.Operator().RouteTo()
		Expect(check(ctx)).To(exitWith(plugin.ExitBadNews, `NOT ANSWERING`, `web-\S+ +Outage .*the operator does not answer`, `game +Unmanaged`))
		grant(ctx, "view")
		Eventually(func() pluginResult { return check(ctx, "--as=may-view", "-n", cluster.Namespace) }).
			Should(exitWith(plugin.ExitBadNews, `NOT ANSWERING`), "one who may not probe learns it from the Protected condition")

		Expect(cluster.Client.DeleteAllOf(ctx, &v1alpha1.Understudy{}, client.InNamespace(cluster.Namespace))).To(Succeed())
		Eventually(ctx, cluster.Leftovers).Should(BeEmpty())
		cluster.Operator().Stop()
		Expect(cluster.Kubectl(ctx, "delete", "-k", harness.Path("config/crd")).Run()).To(Succeed())
		Eventually(func() pluginResult { return runPlugin(ctx, "check") }).Should(exitWith(plugin.ExitBadNews,
			`not installed`, `web-\S+ +Outage`, `1 node cannot be drained safely`, `once you have installed its operator`))
		Expect(runPlugin(ctx, "status", "-A")).To(exitWith(0, `deployment/web +1/1 +no`))
		Expect(runPlugin(ctx, "move", "game")).To(exitWith(plugin.ExitError, `install the operator first`))
		Expect(runPlugin(ctx, "plan")).To(exitWith(plugin.ExitError, `install the operator first`))
	})

	It("takes names as people paste them, and refuses wrong ones", func(ctx SpecContext) {
		Expect(runPlugin(ctx, "check", " Node/"+cluster.NodeName("A")+"\r", "-o", "JSON")).To(exitWith(0, `"safe": true`))
		Expect(runPlugin(ctx, "check", "no-such-node")).To(exitWith(plugin.ExitError, `there is no node named no-such-node`))
		Expect(runPlugin(ctx, "check", "-n", "no-such-namespace")).To(exitWith(plugin.ExitError, `"no-such-namespace" not found`))
		Expect(runPlugin(ctx, "check", "pod/web")).To(exitWith(plugin.ExitError, `does not name a node`))
		Expect(startPlugin(ctx, "/bin/kubectl_complete-understudy", "check", cluster.Namespace+"-").wait()).To(exitWith(0, cluster.NodeName("b")+"\n"))
	})
})
