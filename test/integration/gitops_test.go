//go:build integration

package integration_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("A workload that Git keeps in sync", func() {
	It("moves although its replicas and template are re-applied every two seconds", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(5*time.Second), Protected())
		var declared appsv1.DeploymentSpec
		web.Change(ctx, func(live *appsv1.Deployment) { declared = *live.Spec.DeepCopy() })

		web.StartMove(ctx)
		Eventually(ctx, func(g Gomega) {
			web.Change(ctx, func(live *appsv1.Deployment) { live.Spec = *declared.DeepCopy() })
			g.Expect(web.Handover(ctx)).To(HavePhase(v1alpha1.HandoverCompleted))
		}).WithPolling(2 * time.Second).Should(Succeed())

		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeServing(), BeOn("b", "c"))))
		Expect(web.ReplicaSets(ctx)).To(HaveLen(1))
		Expect(web.PodsCreated()).To(Equal(1))
		Expect(web.Record().SpecWrites).To(BeZero(), "there was drift to correct")
	})
})
