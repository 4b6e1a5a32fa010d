//go:build integration

package integration_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("When the API server fails the operator's writes", Isolated(Proxied()), func() {
	It("evictions stay held, and each move completes with one stand-in", func(ctx SpecContext) {
		workloads := cluster.DeployMany(ctx, 5, "web", Protected(Settle(0)))
		var writes atomic.Int32
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			n := writes.Add(1)
			if !ofMove(write) || n%3 != 0 { // One in three is lost, and another loses its answer.
				forward()
			}
			if !ofMove(write) || n%3 == 1 {
				return nil
			}
			return apierrors.NewInternalError(fmt.Errorf("fault %d", n))
		})
		cluster.Cordon(ctx, "a")
		for _, workload := range workloads {
			Eventually(ctx, func() []v1alpha1.Handover {
				Expect(workload.Original(ctx).Evict(ctx)).To(BeHeld())
				return workload.Handovers(ctx)
			}).Should(ConsistOf(HaveField("Spec.Trigger", v1alpha1.TriggerDrain)))
		}

		// Only the stand-ins get Ready, or a ReplicaSet's own pod could beat an adoption that keeps failing.
		for _, workload := range workloads {
			workload.AwaitStandIn(ctx).BecomeReady(ctx)
		}
		for _, workload := range workloads {
			workload.AwaitMoved(ctx)
			Expect(workload.StandInsCreated()).To(Equal(1))
		}
	})

	It("an eviction is held although its record is slow, and the record still lands", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		answered := make(chan struct{})
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if ofMove(write) {
				<-answered
			}
			forward()
			return nil
		})

		answer := web.Original(ctx).Evict(ctx)
		close(answered)

		Expect(answer).To(BeHeld())
		web.AwaitStandIn(ctx)
	})
})

var _ = DescribeTable("An eviction that cannot be recorded is allowed with a warning, since its hold would have no end",
	func(ctx SpecContext, code int32, delay, heldFor time.Duration) {
		web := cluster.Deploy(ctx, "web", Protected(Deadline(cmp.Or(heldFor, time.Hour))))
		otherWebhook(ctx, "handovers", func(context.Context, admission.Request) admission.Response {
			time.Sleep(delay)
			return admission.Errored(code, errors.New("no custom resources here"))
		})
		trial := &v1alpha1.Handover{ObjectMeta: cluster.Meta("trial"), Spec: v1alpha1.HandoverSpec{PodName: "none"}}
		Eventually(func() error { return cluster.Client.Create(ctx, trial.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("no custom")))

		web.AllowDipTo(0)
		cluster.Cordon(ctx, "a")
		start := time.Now()
		Eventually(ctx, web.Original(ctx).Evict).Should(And(BeAllowed(), HaveField("Warnings", ConsistOf(ContainSubstring("no custom resources here")))))
		Expect(time.Since(start)).To(BeNumerically(">=", heldFor))
	},
	Entry("at once after a refusal", int32(http.StatusForbidden), time.Duration(0), time.Duration(0)),
	Entry("at the next try after a slow one", int32(http.StatusForbidden), time.Second, time.Duration(0)),
	Entry("at the deadline if the write keeps failing", int32(http.StatusInternalServerError), time.Duration(0), 3*time.Second),
)
