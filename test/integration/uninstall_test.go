//go:build integration

package integration_test

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	harness "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

// runManager runs another command of the manager under the operator's service account, and returns what it printed.
func runManager(ctx context.Context, args ...string) string {
	GinkgoHelper()
	command, err := cluster.Operator().Command(ctx, args...)
	Expect(err).NotTo(HaveOccurred())
	output, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	return string(output)
}

func deleteCRDs(ctx context.Context) {
	GinkgoHelper()
	output, err := cluster.Kubectl(ctx, "delete", "--kustomize", harness.Path("config/crd")).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

// beginMove returns a stand-in that is Ready, and will be settling for an hour.
func beginMove(ctx context.Context, name string) (*Workload, *Pod) {
	GinkgoHelper()
	workload := cluster.Deploy(ctx, name, Protected(Settle(time.Hour)))
	Expect(workload.Original(ctx).Evict(ctx)).To(BeHeld())
	standIn := workload.AwaitStandIn(ctx)
	standIn.BecomeReady(ctx)
	Eventually(ctx, workload.Handover).Should(HavePhase(v1alpha1.HandoverStarting, v1alpha1.ReasonSettling))
	return workload, standIn
}

var _ = Describe("Uninstalling", Isolated(), func() {
	It("in mid-move costs no ready pod, and cleanup removes every mark", func(ctx SpecContext) {
		moving, spare := beginMove(ctx, "moving")
		bereft, needed := beginMove(ctx, "bereft")
		deployBehindBudget(ctx)
		game := cluster.RunPod(ctx, "game", "c")
		pinApp(ctx, "game", time.Hour)
		Eventually(ctx, game.Current).Should(carryPinMarks())
		Expect(runManager(ctx, "cleanup", "--dry-run")).To(ContainSubstring("the operator seems to be running"))

		cluster.Operator().Kill()
		Expect(bereft.Original(ctx).Evict(ctx)).To(BeAllowed())
		bereft.AwaitReplacement(ctx)
		old := cluster.Deploy(ctx, "old")
		protectAsV03(ctx, old)
		surgeAsV03(ctx, old)
		node := cluster.Node("c")
		cluster.Update(ctx, node, func() {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationSentinel, "aws")
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationEndsAt, "2100-01-01T00:00:00Z")
			node.Spec.Taints = []corev1.Taint{
				{Key: v1alpha1.TaintTerminating, Value: strconv.Itoa(1 << 32), Effect: corev1.TaintEffectNoSchedule},
				{Key: "example.com/theirs", Effect: corev1.TaintEffectNoSchedule},
			}
		})
		marks, err := cluster.Leftovers(ctx)
		Expect(err).NotTo(HaveOccurred())
		told := And(
			ContainSubstring(spare.Name+": stand-in deleted"), ContainSubstring(needed.Name+": stand-in adopted"),
			ContainSubstring("/understudy-web: deleted"), ContainSubstring("/old: replicas lowered to 1"), ContainSubstring("/game: cleared"))

		Expect(runManager(ctx, "cleanup", "--dry-run")).To(And(told, ContainSubstring("(dry run)")))
		Expect(cluster.Leftovers(ctx)).To(ConsistOf(marks))

		Expect(runManager(ctx, "cleanup")).To(told)
		Eventually(ctx, cluster.Leftovers).Should(BeEmpty())
		expectSurgeGone(ctx, old, 1)
		cluster.Refresh(ctx, node)
		Expect(node.Spec.Taints).To(ConsistOf(HaveField("Key", "example.com/theirs")))

		deleteCRDs(ctx)
		Expect(runManager(ctx, "cleanup")).To(ContainSubstring("Nothing of Understudy's is left"))
		Expect(moving.Original(ctx)).To(BeServing())
		Expect(needed.Current(ctx)).To(And(BeServing(), BeAdopted()))
	})

	// The controller copies a Deployment's annotations to its ReplicaSet, from a cache. A rollback would bring them back.
	It("waits for the Deployment's controller before it clears v0.3's marks off a ReplicaSet", func(ctx SpecContext) {
		cluster.Operator().Stop()
		web := cluster.Deploy(ctx, "web")
		surgeAsV03(ctx, web)
		var caughtUp atomic.Bool
		otherWebhook(ctx, "deployments/status", func(context.Context, admission.Request) admission.Response {
			return admission.ValidationResponse(caughtUp.Load(), "busy")
		})
		Eventually(ctx, func() error {
			cluster.Refresh(ctx, web.Object)
			return cluster.Client.Status().Update(ctx, web.Object, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("busy")))

		command, err := cluster.Operator().Command(ctx, "cleanup")
		Expect(err).NotTo(HaveOccurred())
		cleanup, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		Eventually(cleanup).Should(gbytes.Say("Deployment .*: cleared"))
		Consistently(cleanup).ShouldNot(gbytes.Say("ReplicaSet"))

		caughtUp.Store(true)
		cluster.Label(ctx, web.Object, "nudge", "true") // Ends the controller's back-off.
		Eventually(cleanup).Should(gexec.Exit(0))
		expectSurgeGone(ctx, web, 1)
	})

	It("says in a dry run what it would do to an object that keeps changing", func(ctx SpecContext) {
		cluster.Operator().Stop()
		web := cluster.Deploy(ctx, "web")
		surgeAsV03(ctx, web)
		otherWebhook(ctx, "deployments", func(_ context.Context, request admission.Request) admission.Response {
			if *request.DryRun {
				return admission.Errored(http.StatusConflict, errors.New("it has just changed"))
			}
			return admission.Allowed("")
		})
		Eventually(ctx, func() error {
			cluster.Refresh(ctx, web.Object)
			return cluster.Client.Update(ctx, web.Object, client.DryRunAll)
		}).Should(MatchError(ContainSubstring("it has just changed")))

		Expect(runManager(ctx, "cleanup", "--dry-run")).To(ContainSubstring("replicas lowered to 1 (dry run)"))
		runManager(ctx, "cleanup")
	})

	It("the CRDs first, in mid-move, costs no ready pod, and cleanup needs none of them", func(ctx SpecContext) {
		web, standIn := beginMove(ctx, "web")
		deleteCRDs(ctx)
		Eventually(ctx, standIn.Current).Should(HaveLeft())
		Eventually(ctx, answerFor(web.Original(ctx))).Should(BeAllowed())

		cluster.Operator().Kill()
		surgeAsV03(ctx, web)
		Expect(runManager(ctx, "cleanup")).To(ContainSubstring("replicas lowered to 1"))
		expectSurgeGone(ctx, web, 1)
		Expect(web.Original(ctx)).To(BeServing())
	})
})

var _ = Describe("The failsafe", Isolated(Kustomization("config/overlays/legacy-budget")), func() {
	// run has only the rights of the CronJob's service account.
	run := func(ctx context.Context, staleAfter string) string {
		GinkgoHelper()
		config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
		Expect(err).NotTo(HaveOccurred())
		for _, user := range config.AuthInfos {
			user.Impersonate = "system:serviceaccount:understudy-system:understudy-failsafe"
		}
		kubeconfig := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
		return runManager(ctx, "failsafe", "--kubeconfig", kubeconfig, "--stale-after", staleAfter)
	}

	It("removes Understudy's budgets once the operator has been dead for long enough, and no others", func(ctx SpecContext) {
		web, other := deployBehindBudget(ctx), cluster.Deploy(ctx, "other")
		users := other.AddBudget(ctx, MinAvailable("1"))
		Expect(run(ctx, "5m")).To(ContainSubstring("the budgets stay"))

		By("waiting for a successor after a clean stop")
		cluster.Operator().Stop()
		Expect(run(ctx, "5m")).To(ContainSubstring("the budgets stay"))
		Expect(web.Original(ctx).Evict(ctx, DryRun).Cause()).To(Equal(policyv1.DisruptionBudgetCause))

		Eventually(ctx, func() string { return run(ctx, "1s") }).Should(ContainSubstring("understudy-web: deleted"))
		Expect(web.Original(ctx).Evict(ctx, DryRun)).To(BeAllowed())
		cluster.Refresh(ctx, users)

		By("taking a missing Lease for a dead operator too")
		Expect(cluster.Operator().Start(ctx)).To(Succeed())
		awaitBudget(ctx, web.Original(ctx))
		cluster.Operator().Kill()
		cluster.Delete(ctx, &coordinationv1.Lease{Namespace: cluster.Operator().Namespace(), Name: v1alpha1.LeaseName})
		Expect(run(ctx, "1s")).To(ContainSubstring("understudy-web: deleted"))
	})
})
