//go:build integration

package integration_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin"
	"understudy.sh/understudy/internal/plugin/assess"
	harness "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

// pluginRun is one run of kubectl understudy.
type pluginRun struct {
	stdout, stderr *gbytes.Buffer
	exit           chan int
}

// pluginResult is a run that has ended.
type pluginResult struct {
	Code     int
	Out, Err string
}

func startPlugin(ctx context.Context, program string, args ...string) pluginRun {
	run := pluginRun{gbytes.NewBuffer(), gbytes.NewBuffer(), make(chan int, 1)}
	argv := slices.Concat([]string{program, "--kubeconfig", cluster.Kubeconfig}, args)
	go func() {
		run.exit <- plugin.Run(ctx, argv, genericiooptions.IOStreams{Out: run.stdout, ErrOut: run.stderr}, clock.RealClock{})
	}()
	return run
}

func (r pluginRun) wait() (result pluginResult) {
	GinkgoHelper()
	Eventually(r.exit).Should(Receive(&result.Code))
	result.Out, result.Err = string(r.stdout.Contents()), string(r.stderr.Contents())
	GinkgoWriter.Println(result.Out + result.Err)
	return result
}

func runPlugin(ctx context.Context, args ...string) pluginResult {
	GinkgoHelper()
	return startPlugin(ctx, "kubectl-understudy", args...).wait()
}

// exitWith matches a pluginResult by its code, and by patterns that its output must have.
func exitWith(code int, patterns ...string) OmegaMatcher {
	all := []OmegaMatcher{HaveField("Code", code)}
	for _, pattern := range patterns {
		all = append(all, WithTransform(func(r pluginResult) string { return r.Out + r.Err }, MatchRegexp(pattern)))
	}
	return And(all...)
}

// paste runs the first command in some advice that matches a pattern, as a user would.
func paste(ctx context.Context, advice, pattern string) {
	GinkgoHelper()
	command := regexp.MustCompile(pattern).FindString(advice)
	Expect(command).NotTo(BeEmpty(), advice)
	shell := exec.CommandContext(ctx, "sh", "-ec", command)
	shell.Env = []string{"HOME=" + GinkgoT().TempDir(), "PATH=" + filepath.Dir(cluster.Kubectl(ctx).Path) + ":" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s\n%s", command, output)
}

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
		moved := cluster.Deploy(ctx, "moved", StartUp(0), Protected(Settle(0)))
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
		Eventually(ctx, moved.Handover).Should(HavePhase(v1alpha1.HandoverCompleted))
		Eventually(down.FewestReadyEndpoints).Should(BeZero())
		Eventually(spread.FewestReadyEndpoints).Should(Equal(1))
		Eventually(ctx, cramped.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonUnschedulable))
		Expect(blocked.Original(ctx)).To(BeServing())
		Expect(game.Current(ctx)).To(BeServing())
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
		fleet := &v1alpha1.ClusterUnderstudy{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}}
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

var _ = Describe("kubectl understudy status", func() {
	It("shows what is protected, what is not and why, and what is held", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		web.AddBudget(ctx, MinAvailable("2"))
		cluster.Deploy(ctx, "bare", OnNode("b"))
		cluster.Deploy(ctx, "recreated", OnNode("b"), Covered(), Deployment(func(d *appsv1.Deployment) {
			d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}))
		cluster.Create(ctx, &v1alpha1.Understudy{ObjectMeta: cluster.Meta("typo"), Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: "wbe"}}})
		cluster.RunPod(ctx, "game", "b", func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Game", Name: "\x1b[2J\nx", UID: "1", Controller: new(true)}}
		})
		pinApp(ctx, "game", time.Hour)
		cluster.Annotate(ctx, cluster.Node("c"), v1alpha1.AnnotationRelease, "true")
		cluster.Drain(ctx, "a")
		Eventually(ctx, web.Handover).Should(HavePhase(v1alpha1.HandoverStarting))

		shown := runPlugin(ctx, "status", "-n", cluster.Namespace)

		Expect(shown).To(exitWith(0,
			`deployment/web +1/1 +yes +understudy/web +PodDisruptionBudget web has minAvailable 2`,
			`deployment/bare +1/1 +no +- +no Understudy covers it`, `deployment/recreated +1/1 +no .*Recreate`, `Protected: 1 of 4 workloads`,
			`/typo applies to no running pod`, `web-\S+ +Starting +in \S+ +Waiting for stand-in`, `game +Pinned +in \d+m`,
			`no +- +pinned for now`, `release node `+cluster.NodeName("c")+` --undo`, regexp.QuoteMeta(`game/\x1b[2J\nx`),
		))
		Expect(shown.Out).NotTo(ContainSubstring("\x1b"))
		var status assess.Status
		Expect(yaml.UnmarshalStrict([]byte(runPlugin(ctx, "status", "-A", "-o", "yaml").Out), &status)).To(Succeed())
		Expect(status.Held).To(ContainElement(HaveField("Handover", web.Handover(ctx).Name)))
	})
})

var _ = Describe("kubectl understudy move", func() {
	move := func(ctx context.Context, pod *Pod, flags ...string) pluginRun {
		return startPlugin(ctx, "kubectl-understudy", append([]string{"move", "pod/" + pod.Name, "-n", cluster.Namespace}, flags...)...)
	}

	It("moves an unprotected pod with live progress, and joins a move that is under way", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		first := move(ctx, web.Original(ctx), "--reason", "noisy neighbour")
		standIn := web.AwaitStandIn(ctx)
		Eventually(first.stdout).Should(gbytes.Say(`Starting +Waiting for stand-in ` + standIn.Name))
		second := move(ctx, web.Original(ctx), "-o", "json")
		Eventually(second.stderr).Should(gbytes.Say(`is moving already`))

		standIn.BecomeReady(ctx)

		Expect(first.wait()).To(exitWith(0, `Completed +Stand-in `+standIn.Name+` has taken`))
		var handover v1alpha1.Handover
		Expect(json.Unmarshal([]byte(second.wait().Out), &handover)).To(Succeed())
		Expect(handover).To(And(HavePhase(v1alpha1.HandoverCompleted), HaveField("Spec.Reason", "noisy neighbour")))
		Expect(web.Original(ctx)).To(HaveLeft())
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("fails, and leaves the pod, if it cannot move or the move is called off", func(ctx SpecContext) {
		lone := cluster.RunPod(ctx, "lone", "a")
		Expect(move(ctx, lone).wait()).To(exitWith(plugin.ExitBadNews, `CalledOff +The pod cannot be handed over`))
		Expect(runPlugin(ctx, "move", "absent", "-n", cluster.Namespace)).To(exitWith(plugin.ExitError, `"absent" not found`))

		web := cluster.Deploy(ctx, "web")
		Expect(move(ctx, web.Original(ctx), "--wait=false").wait()).To(exitWith(0, `Moving pod`))
		following := move(ctx, web.Original(ctx))
		Eventually(following.stdout).Should(gbytes.Say(`Starting`))
		impatient := move(ctx, web.Original(ctx), "--timeout=10ms").wait()
		Expect(impatient).To(exitWith(plugin.ExitError, `the move goes on`))

		paste(ctx, impatient.Err, `kubectl delete .*`)
		Expect(following.wait()).To(exitWith(plugin.ExitBadNews, `was deleted`))
		Expect(web.Original(ctx)).To(BeServing())
	})
})

var _ = Describe("kubectl understudy release", func() {
	DescribeTable("turns the off switch on, and off again with --undo",
		func(ctx SpecContext, target func(pod string) []string) {
			original := cluster.Deploy(ctx, "web", Protected()).Original(ctx)
			args := slices.Concat([]string{"release", "-n", cluster.Namespace}, target(original.Name))

			Expect(runPlugin(ctx, args...)).To(exitWith(0, `released\. .*--undo`))
			Eventually(ctx, answerFor(original)).Should(BeAllowed())
			Expect(runPlugin(ctx, "check", cluster.NodeName("a"))).To(exitWith(plugin.ExitBadNews, `Outage .*the off switch is on`, `--undo`))

			Expect(runPlugin(ctx, append(args, "--undo")...)).To(exitWith(0, `no longer released`))
			Eventually(ctx, answerFor(original)).Should(BeHeld())
		},
		Entry("for a pod", func(pod string) []string { return []string{"pod/" + pod} }),
		Entry("for nodes", func(string) []string { return []string{"nodes", cluster.NodeName("b"), cluster.NodeName("a")} }),
		Entry("for a namespace", func(string) []string { return []string{"ns", cluster.Namespace} }),
		Entry("for everything", Isolated(), func(string) []string { return []string{"everything"} }),
	)

	It("never guesses what to release, and goes on past a name that is wrong", func(ctx SpecContext) {
		for _, args := range [][]string{{}, {"node"}, {"web"}, {"everything", "else"}, {"deployment/web"}} {
			Expect(runPlugin(ctx, append([]string{"release"}, args...)...)).To(exitWith(plugin.ExitError, `say what to release`))
		}
		cluster.AllowLeftover(v1alpha1.AnnotationRelease)
		Expect(runPlugin(ctx, "release", "node", "absent", cluster.NodeName("a"))).To(exitWith(plugin.ExitError, `"absent" not found`, `-a released`))
	})
})

var _ = Describe("kubectl understudy plan", func() {
	It("draws a rotation's plan", Isolated(OperatorStopped()), func(ctx SpecContext) {
		Expect(runPlugin(ctx, "plan")).To(exitWith(0, `There is no NodeRotation`))
		rotation := &v1alpha1.NodeRotation{
			ObjectMeta: metav1.ObjectMeta{Name: "spot"},
			Spec:       v1alpha1.NodeRotationSpec{Lifetime: metav1.Duration{Duration: 24 * time.Hour}, TimeZone: "Asia/Kolkata"},
		}
		cluster.Create(ctx, rotation)
		in := func(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(d)) }
		rotation.Status = v1alpha1.NodeRotationStatus{
			Nodes: 2, ObservedGeneration: rotation.Generation,
			Plan:      []v1alpha1.PlannedRetirement{{Node: "first", Time: in(5 * time.Hour), Expires: in(9 * time.Hour)}},
			Unplanned: []v1alpha1.UnplannedNode{{Node: "second", Expires: in(20 * time.Hour), Reason: v1alpha1.UnplannedNoRoom, Message: "no room"}},
		}
		Expect(cluster.Client.Status().Update(ctx, rotation)).To(Succeed())

		Expect(runPlugin(ctx, "plan", "spot")).To(exitWith(0, `Asia/Kolkata`, `first .* =+R\.+x\n`, `second +never .* =+x\n`, `second does not fit: no room`))
		Expect(runPlugin(ctx, "plan", "-o", "json")).To(exitWith(0, `"node": "first"`))
		Expect(runPlugin(ctx, "plan", "other")).To(exitWith(plugin.ExitError, `"other" not found`))
	})
})
