//go:build e2e

package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/e2e/rig"
)

var _ = Describe("The legacy-budget overlay", Ordered, func() {
	var web *rig.Web
	budgets := func(ctx context.Context) ([]policyv1.PodDisruptionBudget, error) {
		var list policyv1.PodDisruptionBudgetList
		err := lab.Client.List(ctx, &list, client.InNamespace(web.Deployment.Namespace))
		return list.Items, err
	}

	BeforeAll(func(ctx SpecContext) {
		DeferCleanup(func(ctx SpecContext) {
			lab.Delete(ctx, "cronjobs,jobs", "--namespace", rig.OperatorNamespace, "--selector=app.kubernetes.io/component=failsafe")
			lab.Install(ctx, "config/default")
		})
		lab.Install(ctx, "config/overlays/legacy-budget")
		web = lab.Deploy(ctx, lab.Nodes[0]).Protect(ctx)
		// Until the budget stands, the webhook protects in its place.
		Eventually(ctx, web.DryRunEviction).Should(HaveField("Cause()", policyv1.DisruptionBudgetCause))
	})

	It("loses no request in a drain", func(ctx SpecContext) {
		tally := drainUnderLoad(ctx, web)
		Expect(tally.Lost).To(BeZero(), tally.String())
	})

	It("has a failsafe that removes a dead operator's budgets, with every node cordoned", func(ctx SpecContext) {
		Eventually(ctx, budgets).Should(HaveLen(1))
		inOperatorNamespace(ctx, "scale", "deployment", rig.OperatorDeployment, "--replicas=0")
		Eventually(ctx, lab.OperatorPods).Should(BeEmpty())
		const staleAfter = time.Second
		time.Sleep(staleAfter) // A clean stop counts as a renewal, and the Job runs only once.
		DeferCleanup(func(ctx SpecContext) { lab.Run(ctx, append([]string{"uncordon"}, lab.Nodes...)...) })
		lab.Run(ctx, append([]string{"cordon"}, lab.Nodes...)...)
		Expect(budgets(ctx)).To(HaveLen(1))

		var failsafe batchv1.CronJob
		Expect(lab.Client.Get(ctx, client.ObjectKey{Namespace: rig.OperatorNamespace, Name: "understudy-failsafe"}, &failsafe)).To(Succeed())
		job := &batchv1.Job{
			Namespace: failsafe.Namespace, GenerateName: "impatient-failsafe-", Labels: failsafe.Labels,
			Spec: failsafe.Spec.JobTemplate.Spec,
		}
		container := &job.Spec.Template.Spec.Containers[0]
		container.Env = append(container.Env, corev1.EnvVar{Name: "UNDERSTUDY_STALE_AFTER", Value: staleAfter.String()})
		Expect(lab.Client.Create(ctx, job)).To(Succeed())

		Eventually(ctx, budgets).Should(BeEmpty())
	})
})
