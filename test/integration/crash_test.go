//go:build integration

package integration_test

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("An operator that is killed", Isolated(Proxied(), OperatorFlags("--no-leader-elect")), func() {
	// killedAtEveryWrite drives one move with an operator that dies as each of its writes lands, and never hears the answer.
	killedAtEveryWrite := func(ctx context.Context, web *Workload) {
		GinkgoHelper()
		operator := cluster.Operator()
		var kills atomic.Int32
		var killing sync.RWMutex
		answered := make(chan struct{})
		operator.Intercept(func(replica *Replica, write apiproxy.Write, forward func()) error {
			byWebhook := write.Resource == "handovers" && write.Verb == "create"
			fatal := ofMove(write) && !write.DryRun && !byWebhook
			if fatal {
				<-answered // An eviction that is in flight to a dying replica passes.
			}
			killing.RLock()
			defer killing.RUnlock()
			forward()
			if fatal && replica.Running() {
				kills.Add(1)
				replica.Kill()
			}
			return nil
		})
		func() {
			defer close(answered)
			cluster.Cordon(ctx, "a")
			Expect(web.Original(ctx).Evict(ctx)).To(BeHeld())
		}()
		Eventually(ctx, web.Handovers).Should(HaveLen(1))
		request := web.Handover(ctx).Spec.Request

		Eventually(ctx, func() v1alpha1.Handover {
			if len(operator.Replicas()) == 0 {
				_, err := operator.Launch(ctx)
				Expect(err).NotTo(HaveOccurred())
			}
			return web.Handover(ctx)
		}, 4*time.Minute).Should(HavePhase(v1alpha1.HandoverCompleted))
		operator.Intercept(nil)
		killing.Lock() // The last write shows before its kill.
		defer killing.Unlock()
		Expect(operator.Start(ctx)).To(Succeed())

		Expect(kills.Load()).To(BeNumerically(">=", 5))
		Expect(web.Handover(ctx).Spec.Request).To(Equal(request), "the deadline follows from it")
		Eventually(ctx, web.Pods).Should(ConsistOf(And(BeAdopted(), BeServing(), BeOn("b", "c"))))
		Expect(web.StandInsCreated()).To(Equal(1))
		Expect(web.Handover(ctx).Status.StandIn.Attempt).To(BeZero())
	}

	It("after each of its writes makes one stand-in, and keeps the first deadline", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(2*time.Second), Protected())
		killedAtEveryWrite(ctx, web)
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("does the same where it has to evict first", func(ctx SpecContext) {
		web, other := cluster.Deploy(ctx, "web", Protected()), cluster.Deploy(ctx, "other", OnNode("b"))
		shared := MinAvailable("1")
		shared.Selector = &metav1.LabelSelector{}
		other.AddBudget(ctx, shared)
		go func() {
			defer GinkgoRecover()
			web.AwaitStandIn(ctx).BecomeReady(ctx)
		}()
		killedAtEveryWrite(ctx, web)
	})
})
