//go:build integration

package integration_test

import (
	"context"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/certs"
	"understudy.sh/understudy/test/cluster/apiproxy"
	. "understudy.sh/understudy/test/story"
)

// answerFor returns a function for Eventually that asks what a pod's eviction would be answered.
func answerFor(pod *Pod) func(context.Context) Answer {
	return func(ctx context.Context) Answer { return pod.Evict(ctx, DryRun) }
}

// saying matches a Handover whose message contains this text.
func saying(text string) OmegaMatcher { return HaveField("Status.Message", ContainSubstring(text)) }

func moveByHand(ctx context.Context, name, pod string) {
	GinkgoHelper()
	cluster.Create(ctx, &v1alpha1.Handover{ObjectMeta: cluster.Meta(name), Spec: v1alpha1.HandoverSpec{PodName: pod}})
}

// ofMove is true for the writes that carry a move forward.
func ofMove(write apiproxy.Write) bool {
	return !write.Housekeeping() && (write.Resource == "pods" || write.Resource == "handovers")
}

// recordWrites returns a function that lists the operator's writes from now on, other than housekeeping.
func recordWrites() func() []string {
	var mu sync.Mutex
	var writes []string
	cluster.Operator().Intercept(func(_ *Replica, write apiproxy.Write, forward func()) error {
		defer forward() // Last, so that a write whose effect has been seen is on the list.
		mu.Lock()
		defer mu.Unlock()
		if !write.Housekeeping() {
			writes = append(writes, write.String())
		}
		return nil
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(writes)
	}
}

// apart gives a workload required anti-affinity, so that no two of its pods share a node.
var apart = Deployment(func(d *appsv1.Deployment) {
	d.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: d.Spec.Selector}},
	}}
})

func ownWebhookConfiguration() *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{Name: certs.DefaultConfiguration}
}
