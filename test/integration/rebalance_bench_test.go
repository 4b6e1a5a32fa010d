//go:build integration

package integration_test

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	plane "understudy.sh/understudy/test/cluster"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("Timing a pass of the rebalancer", func() {
	if os.Getenv("TEST_BENCHMARKS") == "" {
		return // It takes minutes: make bench-rebalancer.
	}

	// Creating the pods directly, each with its node, spares the control plane most of the work of setting up.
	noReplicaSetController := func(s *Setup) { s.Cluster.ControllerManagerFlags = []string{"--controllers=*,-replicaset"} }

	DescribeTable("over", Isolated(noReplicaSetController), func(ctx SpecContext, pods int) {
		const replicas, podsPerNode, namespace = 10, 100, "fleet"
		var nodes []*corev1.Node
		for i := range max(replicas, pods/podsPerNode) {
			nodes = append(nodes, plane.NewNode(fmt.Sprint("node-", i), cluster.Selector()))
		}
		Expect(cluster.AddNodes(ctx, nodes...)).To(Succeed())
		Expect(cluster.AddNamespace(ctx, &corev1.Namespace{Name: namespace})).To(Succeed())
		for first := 0; first < pods; first += replicas {
			like := plane.NewDeployment(namespace, fmt.Sprint("web-", first))
			replicaSet := &appsv1.ReplicaSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.ReplicaSetSpec{
				Replicas: new(int32(replicas)), Selector: like.Spec.Selector, Template: like.Spec.Template,
			}}
			cluster.Create(ctx, replicaSet)
			var group errgroup.Group
			for i := first; i < first+replicas; i++ {
				template := like.Spec.Template.DeepCopy()
				pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
				pod.Namespace, pod.Name, pod.Spec.NodeName = namespace, fmt.Sprint("web-", i), nodes[i%len(nodes)].Name
				pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
				group.Go(func() error { return cluster.Client.Create(ctx, pod) })
			}
			Expect(group.Wait()).To(Succeed())
		}
		Eventually(ctx, func() (int, error) {
			var list corev1.PodList
			err := cluster.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{"status.phase": "Pending"})
			return len(list.Items), err
		}).WithTimeout(10 * time.Minute).WithPolling(5 * time.Second).Should(BeZero())

		measure := func(name string, policy rebalancing, moves string) {
			command := policy.command(ctx, "--client-connection-qps=0", "--client-connection-burst=0")
			log, err := command.CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), "%s", log[max(0, len(log)-4000):])
			usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
			AddReportEntry(name, fmt.Sprintf("%d pods: pass %s, process CPU %s, peak RSS %d MiB", pods,
				loggedAt(log, `"Number of evictions/requests" totalEvicted=`+moves).Sub(loggedAt(log, "Resetting pod evictor counters")).Round(time.Millisecond),
				(command.ProcessState.UserTime()+command.ProcessState.SystemTime()).Round(time.Millisecond), usage.Maxrss>>10))
		}
		measure("every pod picked, none protected", anyAge, "0 ")
		protection := &v1alpha1.Understudy{
			Namespace: namespace, Name: "all", Spec: v1alpha1.UnderstudySpec{Selector: &v1alpha1.LabelSelector{}},
		}
		cluster.Create(ctx, protection)
		Eventually(ctx, func() *v1alpha1.Understudy {
			cluster.Refresh(ctx, protection)
			return protection
		}).Should(HaveCondition(v1alpha1.ConditionProtected, metav1.ConditionTrue))
		dryRun := samplePolicy()
		dryRun.flags = []string{"--dry-run"}
		measure("the sample policy, as a dry run", dryRun, `\d+ `)
		measure("the sample policy", samplePolicy(), `\d+ `)
		measure("every pod picked, all protected, a limit of 5", anyAge.limited("maxNoOfPodsToEvictTotal: 5"), `[1-5] `)
	}, Entry("100 pods", 100), Entry("5,000 pods", 5000))
})

func loggedAt(log []byte, pattern string) time.Time {
	GinkgoHelper()
	match := regexp.MustCompile(`(?m)^I(\S+ \S+) .*` + pattern).FindSubmatch(log)
	Expect(match).NotTo(BeNil(), "the log lacks %s", pattern)
	at, err := time.Parse("0102 15:04:05.000000", string(match[1]))
	Expect(err).NotTo(HaveOccurred())
	return at
}
