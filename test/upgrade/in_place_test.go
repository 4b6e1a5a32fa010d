//go:build integration

package upgrade_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/e2e/rig"
	"understudy.sh/understudy/test/story"
	"understudy.sh/understudy/test/v03"
)

func TestUpgradeInPlace(t *testing.T) { story.Run(t, "Upgrade in place", 3*time.Minute) }

var _ = Describe("The bundle's contents, installed over v0.3's", Ordered, func() {
	var (
		c             *cluster.Cluster
		web, surging  *appsv1.Deployment
		original      *corev1.Pod
		odd           *v1alpha1.Understudy
		formerObjects []client.Object
		observed      atomic.Int64
		stopEvicting  func() rig.Evictions
	)

	deploy := func(ctx context.Context, name string) (*appsv1.Deployment, *corev1.Pod) {
		deployment := cluster.NewDeployment("default", name)
		Expect(c.Client.Create(ctx, deployment)).To(Succeed())
		var pods []corev1.Pod
		Eventually(ctx, func(g Gomega) {
			pods = podsOf(ctx, c, deployment)
			g.Expect(pods).To(ConsistOf(Satisfy(serving)))
		}).Should(Succeed())
		Expect(v03.Protect(ctx, c.Client, v03.Understudy(deployment))).Error().NotTo(HaveOccurred())
		return deployment, &pods[0]
	}
	protected := story.HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue)
	understudyOf := func(object client.Object) func(context.Context) (*v1alpha1.Understudy, error) {
		return func(ctx context.Context) (*v1alpha1.Understudy, error) {
			var understudy v1alpha1.Understudy
			return &understudy, c.Client.Get(ctx, client.ObjectKeyFromObject(object), &understudy)
		}
	}

	BeforeAll(func(ctx SpecContext) {
		c = startEmpty(ctx)
		Expect(c.AddNodes(ctx, cluster.NewNode("a", nil), cluster.NewNode("b", nil))).To(Succeed())

		former := load(Default, formerBundle)
		observer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			observed.Add(1)
			v03.Admit(w, r)
		}))
		DeferCleanup(observer.Close)
		ca, err := cert.EncodeCertificates(observer.Certificate())
		Expect(err).NotTo(HaveOccurred())
		webhook := webhookOf(former, ca)
		webhook.Webhooks[0].ClientConfig = admissionv1.WebhookClientConfig{URL: &observer.URL, CABundle: ca}
		Expect(c.Client.Create(ctx, webhook)).To(Succeed())
		formerObjects = append(installContents(ctx, c, former), webhook)

		var surged *corev1.Pod
		web, original = deploy(ctx, "web")
		surging, surged = deploy(ctx, "surging")
		Expect(v03.Surge(ctx, c.Client, client.ObjectKeyFromObject(surging), surged)).To(Succeed())
		oddOne, _ := deploy(ctx, "odd")
		odd = v03.Understudy(oddOne)
		Expect(c.Client.Patch(ctx, odd, client.RawPatch("application/merge-patch+json", []byte(`{"spec": {"readinessDeadlineSeconds": 0}}`)))).To(Succeed())

		stopEvicting = rig.KeepEvicting(ctx, c.Connection, client.ObjectKeyFromObject(original))
		Eventually(observed.Load).ShouldNot(BeZero())

		current := load(Default, currentBundle)
		installContents(ctx, c, current)
		operator, err := c.StartOperator(ctx, cluster.OperatorOptions{Env: []string{"UNDERSTUDY_CERT_DIR=" + installWebhook(ctx, c, current)}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(operator.Stop)
		for _, object := range formerObjects {
			Expect(c.Client.Delete(ctx, object)).To(Succeed())
		}
	})

	It("replace v0.3's budgets with the hold, and let no eviction through meanwhile", func(ctx SpecContext) {
		Eventually(ctx, func(g Gomega) {
			var budgets policyv1.PodDisruptionBudgetList
			g.Expect(c.Client.List(ctx, &budgets, client.InNamespace("default"))).To(Succeed())
			g.Expect(budgets.Items).To(BeEmpty())
			g.Expect(understudyOf(web)(ctx)).To(And(HaveField("Status.Mechanism", v1alpha1.MechanismHold), protected))
		}).Should(Succeed())

		evictions := stopEvicting()
		Expect(evictions.NotRefused).To(BeEmpty())
		Expect(len(evictions.NotHeld)).To(And(Not(BeZero()), BeNumerically("<", evictions.Sent)), "first the budget refuses, then the webhook")
	})

	It("end a surge that v0.3 left in progress", func(ctx SpecContext) {
		Eventually(ctx, func(g Gomega) {
			var deployment appsv1.Deployment
			g.Expect(c.Client.Get(ctx, client.ObjectKeyFromObject(surging), &deployment)).To(Succeed())
			g.Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
			g.Expect(deployment.Annotations).NotTo(Or(HaveKey(v03.BaseReplicas), HaveKey(v03.TargetRevision)))
			g.Expect(podsOf(ctx, c, surging)).To(ConsistOf(And(Satisfy(serving), HaveField("Annotations", Not(HaveKey(corev1.PodDeletionCost))))))
		}).Should(Succeed())
	})

	It("report an object that only v0.3's schema would admit, and go on protecting its workload", func(ctx SpecContext) {
		Eventually(ctx, understudyOf(odd)).Should(And(
			protected, story.HaveCondition(v1alpha1.ConditionUnobstructed, metav1.ConditionFalse, story.Saying("readinessDeadlineSeconds is 0"))))
	})

	It("hand a pod over with the bundle's rights alone", func(ctx SpecContext) {
		Expect(c.Evict(ctx, client.ObjectKeyFromObject(original), cluster.Eviction{})).To(Satisfy(cluster.Answer.Held))
		Eventually(ctx, func(g Gomega) {
			var handovers v1alpha1.HandoverList
			g.Expect(c.Client.List(ctx, &handovers)).To(Succeed())
			g.Expect(handovers.Items).To(ContainElement(And(HaveField("Spec.PodName", original.Name), HaveField("Status.Reason", v1alpha1.ReasonHandedOver))))
		}).Should(Succeed())
		Expect(drainer.Quick(ctx, c.Connection, original.Spec.NodeName, 200*time.Millisecond).Wait()).To(Succeed())
	}, NodeTimeout(3*time.Minute))

	It("have examples that the API server accepts", func(ctx SpecContext) {
		var examples []json.RawMessage
		Expect(json.Unmarshal([]byte(load(Default, currentBundle).CSV.Annotations["alm-examples"]), &examples)).To(Succeed())
		Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			create := c.Kubectl(ctx, "create", "--dry-run=server", "--namespace", namespace, "--filename=-")
			create.Stdin = strings.NewReader(string(example))
			output, err := create.CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), "%s", output)
		}
	})
})

func podsOf(ctx context.Context, c *cluster.Cluster, deployment *appsv1.Deployment) []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(c.Client.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))).To(Succeed())
	return pods.Items
}

func serving(pod corev1.Pod) bool { return cluster.Serving(&pod) }
