//go:build integration

package integration_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

// inBackground is the annotation that asks for the descheduler's eviction in background.
var inBackground = Template(func(template *corev1.PodTemplateSpec) {
	template.Annotations["descheduler.alpha.kubernetes.io/request-evict-only"] = ""
})

// With this gate the descheduler counts other specs' moves too, so a spec that also has a limit must be isolated.
const backgroundGate = "--feature-gates=EvictionsInBackground=true"

var _ = Describe("The rebalancer", func() {
	It("makes two moves with a limit of two and fifty candidates, and no more until they end", func(ctx SpecContext) {
		cluster.DeployMany(ctx, 5, "web", Replicas(10), OnNode("a", "b", "c"), Protected())

		log := anyAge.limited("maxNoOfPodsToEvictTotal: 2").pass(ctx)
		Expect(log).To(ContainSubstring("totalEvicted=2 "))
		Eventually(ctx, cluster.Handovers).Should(HaveLen(2))

		anyAge.limited("maxNoOfPodsToEvictTotal: 2").pass(ctx)
		Consistently(ctx, cluster.Handovers).Should(HaveLen(2))
	})

	It("counts a move whose record is slow to write", Isolated(Proxied()), func(ctx SpecContext) {
		cluster.DeployMany(ctx, 4, "web", Protected())
		cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
			if write.Verb == "create" && write.Resource == "handovers" {
				time.Sleep(2 * time.Second)
			}
			forward()
			return nil
		})

		anyAge.limited("maxNoOfPodsToEvictTotal: 1").loop(ctx).awaitPasses(ctx, 3)

		Eventually(ctx, cluster.Handovers).Should(HaveLen(1))
		Consistently(ctx, cluster.Handovers, 3*time.Second).Should(HaveLen(1))
	})

	DescribeTable("counts the moves under way against a limit",
		func(ctx SpecContext, limit string, moves int, flags ...string) {
			cluster.DeployMany(ctx, 2, "left", OnNode("a"), inBackground, Protected())
			cluster.DeployMany(ctx, 2, "right", OnNode("b"), inBackground, Protected())
			policy := anyAge.limited(limit)
			policy.flags = flags

			loop := policy.loop(ctx)

			loop.awaitPasses(ctx, 3)
			Expect(cluster.Handovers(ctx)).To(HaveLen(moves))
			Expect(loop.output()).NotTo(ContainSubstring("error when evicting"))
		},
		Entry("for a node", "maxNoOfPodsToEvictPerNode: 1", 2),
		Entry("for a namespace", "maxNoOfPodsToEvictPerNamespace: 3", 3),
		Entry("and only once with evictions in background", Isolated(), "maxNoOfPodsToEvictTotal: 3", 3, backgroundGate),
	)

	It("moves only the pods that Understudy can move now, and spends its limit on those", func(ctx SpecContext) {
		backingOff := cluster.Deploy(ctx, "backing-off", Protected(Deadline(time.Second)))
		Expect(backingOff.Original(ctx).Evict(ctx, byDescheduler)).To(BeHeld())
		moving := cluster.Deploy(ctx, "moving", Protected())
		Expect(moving.Original(ctx).Evict(ctx)).To(BeHeld())
		standIn := moving.AwaitStandIn(ctx)
		unprotected := cluster.Deploy(ctx, "unprotected")
		pinned := cluster.Deploy(ctx, "pinned", Protected(func(u *v1alpha1.Understudy) {
			u.Spec.Pin = &v1alpha1.Pin{MaxSeconds: 3600}
		}))
		Eventually(ctx, backingOff.Handover).Should(HavePhase(v1alpha1.HandoverCalledOff))
		patient := backingOff.Understudy(ctx)
		cluster.Update(ctx, patient, func() { Deadline(time.Hour)(patient) }) // The back-off is as long as the deadline.
		web := cluster.Deploy(ctx, "web", movedAtOnce()...)

		log := anyAge.limited("maxNoOfPodsToEvictTotal: 1").pass(ctx)

		Eventually(ctx, web.Handovers).Should(haveCompleted(1))
		Expect([]*Pod{backingOff.Original(ctx), moving.Original(ctx), unprotected.Original(ctx), pinned.Original(ctx)}).To(HaveEach(BeServing()))
		Expect(standIn.Current(ctx)).NotTo(HaveLeft())
		Expect(cluster.Handovers(ctx)).To(HaveLen(3))
		Expect(log).NotTo(ContainSubstring("Eviction failed"))
	})

	It("evicts an unprotected pod under a policy without Understudy's plugin, and counts it with the moves", func(ctx SpecContext) {
		batch := cluster.Deploy(ctx, "batch")
		batch.AllowDipTo(0)
		web := cluster.Deploy(ctx, "web", movedAtOnce()...)
		policy := anyAge
		policy.anyPod = true

		Expect(policy.pass(ctx)).To(ContainSubstring("totalEvicted=2 "))

		Expect(batch.Original(ctx)).To(HaveLeft())
		Eventually(ctx, web.Handovers).Should(haveCompleted(1))
	})

	It("moves a pod in budget mode", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", StartUp(0), Protected(Settle(0), Mechanism(v1alpha1.MechanismBudget)))
		Eventually(ctx, web.Understudy).Should(HaveField("Status.Mechanism", v1alpha1.MechanismBudget))

		Expect(anyAge.pass(ctx)).To(ContainSubstring("totalEvicted=1 "))

		Eventually(ctx, web.Handovers).Should(haveCompleted(1))
	})

	It("keeps a pod that loses its protection between the question and the eviction", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", Protected())
		var evictions atomic.Int32
		policy := anyAge
		policy.flags = []string{"--kubeconfig", beforeEachEviction(func() {
			evictions.Add(1)
			cluster.Delete(ctx, web.Understudy(ctx))
			Eventually(ctx, func() Answer { return web.Original(ctx).Evict(ctx, DryRun) }).Should(BeAllowed())
		})}

		Expect(policy.pass(ctx)).To(ContainSubstring("totalEvicted=0 "))

		Expect(evictions.Load()).To(BeEquivalentTo(1))
		Expect(web.Original(ctx)).To(BeServing())
		Expect(web.Original(ctx).Status.Conditions).NotTo(ContainElement(HaveField("Type", corev1.DisruptionTarget)))
	})

	It("stops at the operator's cap, and moves nothing while the operator is down",
		Isolated(OperatorFlags("--max-optional-handovers=1")), func(ctx SpecContext) {
			cluster.DeployMany(ctx, 3, "web", Protected())

			Expect(strings.Count(anyAge.pass(ctx), "Leaving pod in place")).To(BeNumerically("<=", 1))
			Eventually(ctx, cluster.Handovers).Should(HaveLen(1))
			Consistently(ctx, cluster.Handovers).Should(HaveLen(1))

			cluster.Operator().Stop()
			Expect(anyAge.pass(ctx)).To(And(ContainSubstring("Understudy does not answer"), ContainSubstring("totalEvicted=0 ")))
			Expect(cluster.Operator().Start(ctx)).To(Succeed())
		})

	It("says in a dry run what it would move, and moves nothing", func(ctx SpecContext) {
		unprotected := cluster.Deploy(ctx, "unprotected")
		cluster.DeployMany(ctx, 3, "web", Protected())
		policy := anyAge.limited("maxNoOfPodsToEvictTotal: 2")
		policy.flags = []string{"--dry-run"}

		loop := policy.loop(ctx)

		loop.awaitPasses(ctx, 2)
		Expect(loop.output()).To(And(
			MatchRegexp(`"Evicted pod in dry run mode" pod="[^/]+/web-`), ContainSubstring("totalEvicted=2 "),
			Not(MatchRegexp(`"Evicted pod in dry run mode" pod="[^/]+/`+unprotected.Name)), Not(ContainSubstring("forbidden"))))
		Expect(cluster.Handovers(ctx)).To(BeEmpty())
	})

	It("refuses a bad policy at start, and names the cause", func(ctx SpecContext) {
		for cause, policy := range map[string]rebalancing{
			"cpu threshold not in [0, 100] range": {strategy: "LowNodeUtilization", args: `{thresholds: {cpu: 20}, targetThresholds: {cpu: 101}}`},
			"missing closing )":                   {strategy: anyAge.strategy, args: `{regex: (web, maxAge: 1h}`},
			"is not a duration":                   {strategy: anyAge.strategy, args: `{regex: web, maxAge: 7d}`},
			"namespace\\\"":                       {strategy: anyAge.strategy, args: `{regex: web, maxAge: 1h, namespace: shop}`},
			"include is empty":                    {strategy: anyAge.strategy, args: `{regex: web, maxAge: 1h, namespaces: {include: []}}`},
			"must be listed in both":              {document: strings.Replace(anyAge.policy(), "enabled: [Understudy]", "enabled: []", 1)},
		} {
			Expect(policy.refusal(ctx)).To(ContainSubstring(cause))
		}
	})
})

// beforeEachEviction returns the kubeconfig of a proxy to the cluster that calls a function before it passes on a real eviction.
func beforeEachEviction(interfere func()) string {
	GinkgoHelper()
	target, err := url.Parse(cluster.Config.Host)
	Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/eviction") && !request.URL.Query().Has("dryRun") {
			func() {
				defer GinkgoRecover()
				interfere()
			}()
		}
		proxy.ServeHTTP(w, request)
	}))
	DeferCleanup(server.Close)

	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, path)).To(Succeed())
	return path
}
