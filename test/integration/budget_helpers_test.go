//go:build integration

package integration_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

var byBudget = Mechanism(v1alpha1.MechanismBudget)

func ownBudgets(ctx context.Context) []policyv1.PodDisruptionBudget {
	GinkgoHelper()
	var list policyv1.PodDisruptionBudgetList
	Expect(cluster.Client.List(ctx, &list, client.InNamespace(cluster.Namespace), client.HasLabels{v1alpha1.LabelOwned})).To(Succeed())
	return list.Items
}

// awaitBudget waits until the scene has one budget of Understudy's, and it is that which refuses the pod.
func awaitBudget(ctx context.Context, pod *Pod) policyv1.PodDisruptionBudget {
	GinkgoHelper()
	Eventually(ctx, answerFor(pod)).Should(HaveField("Cause()", policyv1.DisruptionBudgetCause))
	var budget policyv1.PodDisruptionBudget
	Eventually(ctx, ownBudgets).Should(And(HaveLen(1), ContainElement(Not(BeZero()), &budget)))
	return budget
}

// deployBehindBudget deploys web in budget mode.
func deployBehindBudget(ctx context.Context, options ...Option) *Workload {
	GinkgoHelper()
	web := cluster.Deploy(ctx, "web", append([]Option{Covered(byBudget, Settle(0))}, options...)...)
	awaitBudget(ctx, web.Original(ctx))
	return web
}

func chooseHold(ctx context.Context, web *Workload, hold bool) {
	GinkgoHelper()
	cluster.Annotate(ctx, web.Understudy(ctx), v1alpha1.AnnotationEvictionHold, strconv.FormatBool(hold))
}

// keepAsking sends a dry-run eviction every few milliseconds. The function that it returns stops that, and fails the spec unless each got 429.
func keepAsking(ctx context.Context, pod *Pod) (expectAllRefused func()) {
	asking, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	var (
		done       sync.WaitGroup
		asked      atomic.Int64
		notRefused []string
	)
	connection, key := cluster.Connection, client.ObjectKeyFromObject(pod.Pod)
	done.Go(func() {
		for ; asking.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if answer := connection.Evict(ctx, key, DryRun); !apierrors.IsTooManyRequests(answer.Err) {
				notRefused = append(notRefused, answer.String())
			}
			asked.Add(1)
		}
	})
	Eventually(asked.Load).ShouldNot(BeZero())
	return func() {
		GinkgoHelper()
		stop()
		done.Wait()
		AddReportEntry("dry-run evictions", asked.Load())
		Expect(notRefused).To(BeEmpty())
	}
}
