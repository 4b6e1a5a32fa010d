//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

var _ = It("Benchmark: requests lost by a pod that stops at SIGTERM, in rolling updates and in moves", Label("bench"), func(ctx SpecContext) {
	const rounds, each = 3, 4
	web := lab.Deploy(ctx, lab.Nodes[0], func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, "--linger") })
	}).Protect(ctx)
	ways := []struct {
		name    string
		replace func(client.ObjectKey)
		lost    int
	}{
		{name: "rolling updates", replace: func(pod client.ObjectKey) {
			lab.Run(ctx, "rollout", "restart", "deployment/web", "--namespace", pod.Namespace)
		}},
		{name: "moves", replace: func(pod client.ObjectKey) { Expect(lab.Evict(ctx, pod, cluster.Eviction{}).Held()).To(BeTrue()) }},
	}
	for range rounds {
		for i := range ways {
			load := web.StartLoad(ctx, lab.NodeOtherThan(lab.Nodes[0]), 200)
			for range each {
				pod := web.AwaitOnlyPod(ctx)
				ways[i].replace(client.ObjectKeyFromObject(pod))
				Eventually(ctx, web.AwaitOnlyPod, time.Minute).ShouldNot(HaveField("UID", pod.UID))
				time.Sleep(2 * time.Second) // For kube-proxy to catch up.
			}
			ways[i].lost += load.Stop(ctx).Lost
		}
	}
	for _, way := range ways {
		AddReportEntry(fmt.Sprint("Lost in ", rounds*each, " ", way.name, ", at 200 requests a second"), way.lost)
	}
})
