// Package rig drives a cluster with real nodes from Ginkgo specs. What a helper makes is removed when its spec ends.
// Run such specs through hack/with-cluster.sh, as `make e2e` does.
package rig

import (
	"context"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

const (
	// Patience bounds every wait.
	Patience = 3 * time.Minute
	poll     = 200 * time.Millisecond

	labelName = "app.kubernetes.io/name"
	// appName labels the pods of the specs.
	appName = "understudy-e2e"
)

// Rig is a cluster with real nodes.
type Rig struct {
	*cluster.Connection
	// Nodes are those that take any pod.
	Nodes []string
}

// Connect reaches the cluster that E2E_KUBECONFIG names. It never falls back on the current context, since specs drain nodes.
func Connect(ctx context.Context) *Rig {
	GinkgoHelper()
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	Expect(kubeconfig).To(BeARegularFile(), "E2E_KUBECONFIG must name a kubeconfig; `make e2e` sets it")
	connection, err := cluster.Connect(kubeconfig)
	Expect(err).NotTo(HaveOccurred())

	r := &Rig{Connection: connection}
	await(ctx, func(g Gomega) {
		var nodes corev1.NodeList
		g.Expect(r.Client.List(ctx, &nodes)).To(Succeed())
		r.Nodes = nil
		for _, node := range nodes.Items {
			if len(node.Spec.Taints) == 0 {
				r.Nodes = append(r.Nodes, node.Name)
			}
		}
		g.Expect(len(r.Nodes)).To(BeNumerically(">=", 2), "the specs need two nodes with no taint")
	})
	return r
}

// Run runs kubectl, which has to succeed, and returns what it printed.
func (r *Rig) Run(ctx context.Context, args ...string) string {
	GinkgoHelper()
	output, err := r.Kubectl(ctx, args...).CombinedOutput()
	GinkgoWriter.Printf("kubectl %v\n%s", args, output)
	Expect(err).NotTo(HaveOccurred(), "kubectl %v\n%s", args, output)
	return string(output)
}

// Delete runs kubectl delete, and waits for the objects' pods too: kubectl drain refuses a node with a pod whose DaemonSet is gone.
func (r *Rig) Delete(ctx context.Context, args ...string) {
	GinkgoHelper()
	r.Run(ctx, append([]string{"delete", "--cascade=foreground", "--timeout", Patience.String()}, args...)...)
}

// Namespace makes a namespace for this spec.
func (r *Rig) Namespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{GenerateName: appName + "-"}
	Expect(r.Client.Create(ctx, namespace)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) {
		if CurrentSpecReport().Failed() {
			r.Run(ctx, "get", "pods,handovers,understudies,events", "--output=wide", "--namespace", namespace.Name)
		}
		Expect(r.Client.Delete(ctx, namespace)).To(Succeed())
		await(ctx, func(g Gomega) { // Or the next spec would drain them.
			var pods corev1.PodList
			g.Expect(r.Client.List(ctx, &pods, client.InNamespace(namespace.Name))).To(Succeed())
			g.Expect(pods.Items).To(BeEmpty())
		})
	})
	await(ctx, func(g Gomega) {
		g.Expect(r.Client.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})).To(Succeed())
	})
	return namespace.Name
}

// Drain runs kubectl drain once, and returns how long it took. Pods other than the specs' and the operator's stay.
func (r *Rig) Drain(ctx context.Context, node string) time.Duration {
	GinkgoHelper()
	DeferCleanup(func(ctx SpecContext) { r.Run(ctx, "uncordon", node) })
	start := time.Now()
	r.Run(ctx, "drain", node, "--ignore-daemonsets", "--timeout", Patience.String(), "--pod-selector", labelName+" in (understudy,"+appName+")")
	return time.Since(start)
}

// NodeOtherThan returns a node that is none of these.
func (r *Rig) NodeOtherThan(nodes ...string) string {
	GinkgoHelper()
	index := slices.IndexFunc(r.Nodes, func(node string) bool { return !slices.Contains(nodes, node) })
	Expect(index).NotTo(Equal(-1), "the cluster has no node but %v", nodes)
	return r.Nodes[index]
}

func await(ctx context.Context, check func(Gomega)) {
	GinkgoHelper()
	Eventually(ctx, check).WithTimeout(Patience).WithPolling(poll).Should(Succeed())
}
