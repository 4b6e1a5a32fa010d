package rig

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// Where the Kustomize install puts the operator.
const (
	OperatorNamespace  = "understudy-system"
	OperatorDeployment = "understudy-manager"
)

// Probe is the pod whose eviction the webhook always refuses.
var Probe = client.ObjectKey{Namespace: OperatorNamespace, Name: v1alpha1.ProbePodName}

var operatorLabels = client.MatchingLabels{labelName: "understudy", "app.kubernetes.io/component": "manager"}

// Install applies a kustomization of the repository, as a user would, and waits for the operator.
func (r *Rig) Install(ctx context.Context, kustomization string) {
	GinkgoHelper()
	r.Run(ctx, "apply", "--kustomize", cluster.Path(kustomization))
	r.AwaitOperator(ctx)
}

// AwaitOperator waits until every replica is current and ready, no former one is left, and the API server reaches the webhook.
func (r *Rig) AwaitOperator(ctx context.Context) {
	GinkgoHelper()
	await(ctx, func(g Gomega) {
		var deployment appsv1.Deployment
		g.Expect(r.Client.Get(ctx, client.ObjectKey{Namespace: OperatorNamespace, Name: OperatorDeployment}, &deployment)).To(Succeed())
		replicas := *deployment.Spec.Replicas
		g.Expect(deployment.Status).To(And(
			HaveField("ObservedGeneration", deployment.Generation), HaveField("UpdatedReplicas", replicas), HaveField("AvailableReplicas", replicas)))
		g.Expect(r.OperatorPods(ctx)).To(And(HaveLen(int(replicas)), HaveEach(Satisfy(serving))))
		answer := r.Evict(ctx, Probe, cluster.Eviction{DryRunInQuery: true})
		g.Expect(answer.Held()).To(BeTrue(), "the probe was answered with %s", answer)
	})
}

// OperatorPods returns the operator's replicas.
func (r *Rig) OperatorPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := r.Client.List(ctx, &pods, client.InNamespace(OperatorNamespace), operatorLabels)
	return pods.Items, err
}

// Leader waits until a running replica holds the lease, and returns it.
func (r *Rig) Leader(ctx context.Context) *corev1.Pod {
	GinkgoHelper()
	leader := &corev1.Pod{}
	await(ctx, func(g Gomega) {
		var lease coordinationv1.Lease
		g.Expect(r.Client.Get(ctx, client.ObjectKey{Namespace: OperatorNamespace, Name: v1alpha1.LeaseName}, &lease)).To(Succeed())
		name, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		g.Expect(r.Client.Get(ctx, client.ObjectKey{Namespace: OperatorNamespace, Name: name}, leader)).To(Succeed())
		g.Expect(leader.DeletionTimestamp).To(BeNil())
	})
	return leader
}

// DescribeOperator writes the operator's pods and logs to the spec's output.
func (r *Rig) DescribeOperator(ctx context.Context) {
	for _, args := range [][]string{
		{"get", "pods,events", "--output=wide"},
		{"logs", "--selector", labelName + "=understudy", "--prefix", "--tail=60", "--ignore-errors"},
	} {
		output, _ := r.Kubectl(ctx, append(args, "--namespace", OperatorNamespace)...).CombinedOutput()
		GinkgoWriter.Printf("%s\n", output)
	}
}
