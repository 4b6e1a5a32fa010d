//go:build integration

package integration_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Status", Isolated(Proxied()), func() {
	It("costs few writes in a move, and none for pod churn or a restart", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected(Settle(0)), StartUp(0))
		cluster.DeployMany(ctx, 7, "other", OnNode("b"))
		fleet := followFleet(ctx, "fleet", v1alpha1.ClusterUnderstudySpec{})
		missing := followUnderstudy(ctx, "missing", v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Name: "missing"}})
		Eventually(ctx, web.Understudy).Should(reportProtected())
		Eventually(ctx, missing).Should(reportUnprotected(decide.ReasonTargetNotFound))
		Eventually(ctx, fleet).Should(HaveField("Status.Workloads", int32(7)))

		writes := recordWrites()
		web.Move(ctx)
		Eventually(ctx, web.Understudy).Should(And(HaveField("Status.Phase", v1alpha1.PhaseIdle), HaveField("Status.LastReleaseTime", Not(BeNil()))))
		// At the very most one for each step: held, stand-in created, available, done.
		Expect(strings.Count(fmt.Sprint(writes()), "understudies/")).To(BeNumerically("<=", 4), "%s", writes())
		Eventually(ctx, cluster.Events).Should(HaveEvent(string(v1alpha1.HandoverCompleted)))

		writes = recordWrites()
		for i := range 3 {
			cluster.RunPod(ctx, fmt.Sprint("job-", i), "c").Complete(ctx)
		}
		cluster.Operator().Stop()
		Expect(cluster.Operator().Start(ctx)).To(Succeed())
		Expect(cluster.Operator().Leader(ctx)).NotTo(BeNil())
		Eventually(ctx, cluster.Metric("understudy_workloads", "protected=true")).Should(BeEquivalentTo(8))
		Consistently(writes, 3*time.Second).Should(BeEmpty())
	})
})
