//go:build integration

package integration_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	plane "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

// rebalancing is a policy with one strategy, and the program that follows it on the scene's nodes.
type rebalancing struct {
	// strategy is a plugin's name, args its arguments and limits any top-level fields, in YAML.
	strategy, args, limits string
	// document replaces the whole policy.
	document string
	// anyPod leaves out Understudy's evictor plugin.
	anyPod bool
	// stock runs the unmodified descheduler.
	stock bool
	flags []string
}

// anyAge is a strategy that wants every pod gone, however young.
var anyAge = rebalancing{strategy: "RemovePodsByNameAndAge", args: `{regex: ., maxAge: 1ms}`}

func samplePolicy() rebalancing {
	GinkgoHelper()
	sample, err := os.ReadFile(plane.Path("config/components/rebalancer/policy.yaml"))
	Expect(err).NotTo(HaveOccurred())
	return rebalancing{document: string(sample)}
}

func (r rebalancing) limited(limits string) rebalancing {
	r.limits = limits
	return r
}

func (r rebalancing) policy() string {
	point, config, filter := "balance", "{name: Understudy}", "Understudy"
	if r.strategy == "PodLifeTime" || r.strategy == anyAge.strategy {
		point = "deschedule"
	}
	if r.anyPod || r.stock {
		config, filter = "", ""
	}
	return cmp.Or(r.document, fmt.Sprintf(`
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
%s
profiles:
  - name: tidy
    pluginConfig: [{name: %s, args: %s}, %s]
    plugins: {%s: {enabled: [%[2]s]}, filter: {enabled: [%[6]s]}}
`, r.limits, r.strategy, cmp.Or(r.args, "{}"), config, point, filter)) + fmt.Sprintf("nodeSelector: %s=%s\n", LabelScene, cluster.Namespace)
}

// command runs the program under the role that config/components/rebalancer gives it.
func (r rebalancing) command(ctx context.Context, flags ...string) *exec.Cmd {
	GinkgoHelper()
	const account = "system:serviceaccount:understudy-system:understudy-rebalancer"
	Eventually(ctx, func() error {
		if cluster.Kubectl(ctx, "auth", "can-i", "list", "handovers", "--all-namespaces", "--as", account).Run() == nil {
			return nil
		}
		output, _ := cluster.Kubectl(ctx, "apply", "--server-side", "--filename", plane.Path("config/components/rebalancer/rbac.yaml")).CombinedOutput()
		return fmt.Errorf("the role is not in force: %s", output)
	}).Should(Succeed())

	dir := GinkgoT().TempDir()
	kubeconfig, policy := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "policy.yaml")
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	for _, user := range config.AuthInfos {
		user.Impersonate = account
	}
	Expect(clientcmd.WriteToFile(*config, kubeconfig)).To(Succeed())
	Expect(os.WriteFile(policy, []byte(r.policy()), 0o600)).To(Succeed())

	program := plane.Path("bin/rebalancer")
	if r.stock {
		program = plane.Path("bin/descheduler")
	}
	Expect(program).To(BeARegularFile(), "run make rebalancer bin/descheduler")
	common := []string{"--kubeconfig", kubeconfig, "--policy-config-file", policy, "--secure-port=0", "--client-connection-qps=500", "--v=3"}
	command := exec.CommandContext(ctx, program, slices.Concat(common, []string{"--client-connection-burst=500"}, r.flags, flags)...)
	command.Env = []string{"HOME=" + dir}
	return command
}

// pass runs one pass, and returns its log.
func (r rebalancing) pass(ctx context.Context) string {
	GinkgoHelper()
	output, err := r.command(ctx).CombinedOutput()
	AddReportEntry("pass", string(output), ReportEntryVisibilityFailureOrVerbose)
	Expect(err).NotTo(HaveOccurred())
	Expect(string(output)).NotTo(ContainSubstring("forbidden"))
	return string(output)
}

// refusal returns what the program says on refusing to start.
func (r rebalancing) refusal(ctx context.Context) string {
	GinkgoHelper()
	output, err := r.command(ctx).CombinedOutput()
	Expect(err).To(MatchError("exit status 1"), string(output))
	return string(output)
}

// rebalancingLoop is a program that runs pass after pass.
type rebalancingLoop struct{ log *gbytes.Buffer }

func (r rebalancing) loop(ctx context.Context) rebalancingLoop {
	GinkgoHelper()
	loop := rebalancingLoop{gbytes.NewBuffer()}
	command := r.command(ctx, "--descheduling-interval=200ms")
	command.Stdout, command.Stderr = loop.log, loop.log
	Expect(command.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = command.Wait() // The end of the spec's context has killed it.
		log := loop.output()
		AddReportEntry("the last passes", log[max(0, len(log)-8000):], ReportEntryVisibilityFailureOrVerbose)
	})
	return loop
}

func (l rebalancingLoop) output() string { return string(l.log.Contents()) }

// awaitPasses waits for this many whole passes from now.
func (l rebalancingLoop) awaitPasses(ctx context.Context, n int) {
	GinkgoHelper()
	passes := func() int { return strings.Count(l.output(), `"Number of evictions/requests"`) }
	Eventually(ctx, passes).Should(BeNumerically(">", passes()+n))
}

// movedAtOnce makes stand-ins available as soon as they have a node.
func movedAtOnce(options ...Option) []Option {
	return append([]Option{StartUp(0), Protected(Settle(0))}, options...)
}

func requesting(name corev1.ResourceName, amount string) Option {
	return Template(func(template *corev1.PodTemplateSpec) {
		list := corev1.ResourceList{name: resource.MustParse(amount)}
		template.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: list, Limits: list}
	})
}

// sizeNodes gives nodes a, b and c this much of a resource each.
func sizeNodes(ctx context.Context, name corev1.ResourceName, amount string) {
	GinkgoHelper()
	patch := fmt.Sprintf(`{"status": {"capacity": {%[1]q: %[2]q}, "allocatable": {%[1]q: %[2]q}}}`, name, amount)
	for _, node := range []string{"a", "b", "c"} {
		Expect(cluster.Client.Status().Patch(ctx, cluster.Node(node), client.RawPatch(client.Merge.Type(), []byte(patch)))).To(Succeed())
	}
}

func haveCompleted(moves int) OmegaMatcher {
	return And(HaveLen(moves), HaveEach(HavePhase(v1alpha1.HandoverCompleted, v1alpha1.ReasonHandedOver)))
}
