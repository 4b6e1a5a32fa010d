//go:build integration

package integration_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/procfs"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"understudy.sh/understudy/api/v1alpha1"
	harness "understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/metadata"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("The sentinel", func() {
	const account = "understudy-sentinel"
	var (
		cloud      *metadata.Service
		kubeconfig string
	)

	// The sentinel gets the token that its pod on node a would.
	BeforeEach(func(ctx SpecContext) {
		cloud = metadata.Start()
		DeferCleanup(cloud.Stop)
		install(ctx, "config/components/sentinel/rbac.yaml", "config/components/sentinel/policy.yaml")
		pod := &corev1.Pod{
			Namespace: metav1.NamespaceSystem, Name: cluster.Namespace,
			Spec: cluster.PodTemplate("sentinel").Spec,
		}
		pod.Spec.NodeName, pod.Spec.ServiceAccountName = cluster.NodeName("a"), account
		Eventually(ctx, func() error { return cluster.Client.Create(ctx, pod) }).Should(Succeed())
		token, err := cluster.Clientset.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name}},
		}, metav1.CreateOptions{})
		Expect(err).NotTo(HaveOccurred())
		kubeconfig = filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"it": {Server: cluster.Config.Host, CertificateAuthorityData: cluster.Config.CAData}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"it": {Token: token.Status.Token}},
			Contexts:       map[string]*clientcmdapi.Context{"it": {Cluster: "it", AuthInfo: "it"}},
			CurrentContext: "it",
		}, kubeconfig)).To(Succeed())
		cluster.AllowLeftover(v1alpha1.TaintTerminating)
	})

	start := func(flags ...string) *gexec.Session {
		GinkgoHelper()
		command := exec.CommandContext(context.Background(), harness.Path("bin/sentinel"), flags...)
		command.Env = []string{
			"UNDERSTUDY_KUBECONFIG=" + kubeconfig, "UNDERSTUDY_NODE_NAME=" + cluster.NodeName("a"),
			"UNDERSTUDY_METADATA_URL=" + cloud.URL.String(), "GCE_METADATA_HOST=" + cloud.URL.Host, "GORACE=atexit_sleep_ms=0",
		}
		session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { Eventually(session.Terminate()).Should(gexec.Exit()) })
		return session
	}
	runOn := func(ctx context.Context, providerID string) *gexec.Session {
		GinkgoHelper()
		node := cluster.Node("a")
		cluster.Update(ctx, node, func() { node.Spec.ProviderID = providerID })
		return start()
	}
	nodeA := readNode("a")
	beWatched := HaveField("Annotations", HaveKey(v1alpha1.AnnotationSentinel))
	beTainted := func(more ...OmegaMatcher) OmegaMatcher {
		return HaveField("Spec.Taints", ContainElement(And(append(more, HaveField("Key", v1alpha1.TaintTerminating))...)))
	}
	endAt := func(at time.Time) OmegaMatcher {
		return beTainted(HaveField("Value", strconv.FormatInt(at.Unix(), 10)))
	}

	It("has a pod moved off a spot node that AWS reclaims, through an expired token and a failing path", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web", OnNode("a"), StartUp(time.Second), Protected(Settle(0)))
		session := runOn(ctx, "aws:///eu-west-1a/i-0123")
		Eventually(ctx, nodeA).Should(beWatched)

		cloud.ExpireTokens()
		cloud.Fail(metadata.AWSEvents, http.StatusInternalServerError)
		end := time.Now().Add(2 * time.Minute)
		cloud.Set(metadata.AWSSpot, metadata.SpotAction(end))
		Eventually(ctx, nodeA).Should(endAt(end))
		Eventually(ctx, web.Original).Should(HaveLeft())

		By("leaving the taint and not the annotation when it stops")
		Eventually(session.Terminate()).Should(gexec.Exit(0))
		Expect(nodeA(ctx)).To(And(endAt(end), Not(beWatched)))
	})

	It("heeds only its own machine's events on Azure, once they are near, and lifts the taint when one is cancelled", func(ctx SpecContext) {
		cluster.Taint(ctx, "a", corev1.Taint{Key: "team", Value: "shop"})
		soon := time.Now().Add(5 * time.Minute)
		cloud.DelayOnce(metadata.AzureEvents, 3*time.Second)
		cloud.Set(metadata.AzureEvents, metadata.AzureDocument(
			metadata.AzureEvent("Preempt", "another", soon), metadata.AzureEvent("Redeploy", metadata.AzureMachine, soon.Add(72*time.Hour))))
		runOn(ctx, "azure:///subscriptions/s/virtualMachines/11")
		Eventually(ctx, nodeA).Should(beWatched)
		Expect(nodeA(ctx)).NotTo(beTainted())

		cloud.Set(metadata.AzureEvents, metadata.AzureDocument(metadata.AzureEvent("Redeploy", metadata.AzureMachine, soon)))
		Eventually(ctx, nodeA).Should(endAt(soon))
		cloud.Fail(metadata.AzureEvents, http.StatusServiceUnavailable)
		Consistently(ctx, nodeA).Should(endAt(soon))

		cloud.Set(metadata.AzureEvents, metadata.AzureDocument())
		cloud.Fail(metadata.AzureEvents, 0)
		Eventually(ctx, nodeA).Should(HaveField("Spec.Taints", ConsistOf(HaveField("Key", "team"))))
	})

	It("keeps a preemption's deadline when it is restarted", func(ctx SpecContext) {
		cloud.Set(metadata.GCPPreempted, "TRUE")
		session := runOn(ctx, "gce://shop/europe-west1-b/a")
		Eventually(ctx, nodeA).Should(beTainted())
		taints := nodeA(ctx).Spec.Taints
		Eventually(session.Terminate()).Should(gexec.Exit(0))
		Consistently(ctx, nodeA).Should(HaveField("Spec.Taints", taints))

		start()
		Eventually(ctx, nodeA).Should(beWatched)
		Expect(nodeA(ctx).Spec.Taints).To(Equal(taints))
	})

	It("asks no metadata service on a node of no known cloud, and refuses bad flags", func(ctx SpecContext) {
		session := runOn(ctx, "kind://docker/a")
		Eventually(session.Err).Should(gbytes.Say("names no known cloud"))
		Consistently(session).ShouldNot(gexec.Exit())
		Expect(cloud.Requests()).To(BeZero())

		Eventually(start("--cloud=ibm").Err).Should(gbytes.Say("--cloud must be aws, gcp, azure or auto"))
	})

	It("may change nothing but its own taint and annotation, on its own node", func(ctx SpecContext) {
		patch := func(node, change string) func() string {
			return func() string {
				output, _ := cluster.Kubectl(ctx, "--kubeconfig", kubeconfig, "patch", "node", cluster.NodeName(node),
					"--type=merge", "--dry-run=server", "--patch", change).CombinedOutput()
				return string(output)
			}
		}
		const taint = `{"spec":{"taints":[{"key":"understudy.sh/terminating","value":"1","effect":"NoSchedule"}]}}`
		Eventually(ctx, patch("b", taint)).Should(ContainSubstring("may only change the node that it runs on"))
		Expect(patch("a", taint)()).To(ContainSubstring("patched"))
		for _, change := range []string{
			`{"metadata":{"labels":{"trusted":"yes"}}}`,
			`{"metadata":{"annotations":{"understudy.sh/release":"true"}}}`,
			`{"spec":{"unschedulable":true}}`,
			`{"spec":{"taints":[{"key":"other","effect":"NoSchedule"}]}}`,
			`{"spec":{"taints":[{"key":"understudy.sh/terminating","effect":"NoExecute"}]}}`,
		} {
			Expect(patch("a", change)()).To(ContainSubstring("may only change its own taint and annotation"), change)
		}
	})

	if os.Getenv("TEST_BENCHMARKS") == "" {
		return // What follows asserts no speed, and only reports it: make bench-sentinel.
	}

	DescribeTable("is timed from a notice to its taint", func(ctx SpecContext, providerID, path, calm string, notice func(end time.Time) string) {
		const notices, poll = 10, 10 * time.Millisecond
		session := runOn(ctx, providerID)
		Eventually(ctx, nodeA).Should(beWatched)
		var took []time.Duration
		for i := range notices {
			// The last change came just after the sentinel had asked. This spreads the notices over its second, ending with the worst moment.
			time.Sleep(time.Duration((i+1)%notices) * time.Second / notices)
			posted := time.Now()
			cloud.Set(path, notice(posted.Add(2*time.Minute)))
			Eventually(ctx, nodeA).WithPolling(poll).Should(beTainted())
			took = append(took, time.Since(posted).Round(poll))
			cloud.Set(path, calm)
			Eventually(ctx, nodeA).WithPolling(poll).ShouldNot(beTainted())
		}
		process, err := procfs.NewProc(session.Command.Process.Pid)
		Expect(err).NotTo(HaveOccurred())
		status, err := process.NewStatus()
		Expect(err).NotTo(HaveOccurred())
		slices.Sort(took)
		AddReportEntry(providerID, fmt.Sprintf("%d notices: median %s, slowest %s, peak RSS %.1f MiB",
			notices, took[notices/2], took[notices-1], float64(status.VmHWM)/(1<<20)))
	},
		Entry("on AWS", "aws:///eu-west-1a/i-0123", metadata.AWSSpot, "", metadata.SpotAction),
		Entry("on GCP", "gce://shop/europe-west1-b/a", metadata.GCPPreempted, "FALSE", func(time.Time) string { return "TRUE" }),
		Entry("on Azure", "azure:///subscriptions/s/virtualMachines/11", metadata.AzureEvents, metadata.AzureDocument(), func(end time.Time) string {
			return metadata.AzureDocument(metadata.AzureEvent("Preempt", metadata.AzureMachine, end))
		}),
	)
})

// install applies manifests of the repository. Specs that share a cluster may do so at the same time.
func install(ctx context.Context, paths ...string) {
	GinkgoHelper()
	for _, path := range paths {
		output, err := cluster.Kubectl(ctx, "apply", "--server-side", "--filename", harness.Path(path)).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
}

// readNode returns a function for Eventually that reads one of the scene's nodes.
func readNode(name string) func(context.Context) *corev1.Node {
	return func(ctx context.Context) *corev1.Node {
		node := cluster.Node(name)
		cluster.Refresh(ctx, node)
		return node
	}
}
