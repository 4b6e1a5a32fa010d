package rig

import (
	"context"
	"encoding/json"
	"net"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/e2e/traffic"
)

// Load is a pod that sends requests to a Web through its Service.
type Load struct {
	pod *corev1.Pod
	rig *Rig
}

// StartLoad returns once requests are flowing from a node, which the spec must not drain.
func (w *Web) StartLoad(ctx context.Context, node string, perSecond int) *Load {
	GinkgoHelper()
	pod := &corev1.Pod{
		Namespace: w.Deployment.Namespace, GenerateName: "load-",
		Spec: appPod("load", "--url=http://"+net.JoinHostPort(w.Service.Spec.ClusterIP, "80"), "--per-second="+strconv.Itoa(perSecond)),
	}
	// A restart would forget the requests lost so far.
	pod.Spec.NodeName, pod.Spec.RestartPolicy = node, corev1.RestartPolicyNever
	Expect(w.rig.Client.Create(ctx, pod)).To(Succeed())
	await(ctx, func(g Gomega) {
		g.Expect(w.rig.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
		g.Expect(*pod).To(Satisfy(serving))
	})
	return &Load{pod: pod, rig: w.rig}
}

// Stop ends the requests and counts them.
func (l *Load) Stop(ctx context.Context) (tally traffic.Tally) {
	GinkgoHelper()
	body, err := l.rig.Clientset.CoreV1().Pods(l.pod.Namespace).ProxyGet("http", l.pod.Name, strconv.Itoa(port), "stop", nil).DoRaw(ctx)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(body, &tally)).To(Succeed())
	Expect(tally.Sent).NotTo(BeZero())
	return tally
}
