//go:build e2e

package olm_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/e2e/rig"
)

// named is the name of each of OLM's objects, and of the package.
var named = metav1.ObjectMeta{Namespace: rig.OperatorNamespace, Name: "understudy"}

// serveCatalog runs opm in a pod, and returns an address that needs no cluster DNS.
func serveCatalog(ctx context.Context, node string) string {
	GinkgoHelper()
	const port = 50051
	catalog, err := os.ReadFile(cluster.Path("bin/olm/catalog/understudy.yaml"))
	Expect(err).NotTo(HaveOccurred(), "`make test-olm` writes the catalog")
	meta := metav1.ObjectMeta{Namespace: lab.Namespace(ctx), Name: "catalog", Labels: map[string]string{"app": "catalog"}}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: meta.Labels, Ports: []corev1.ServicePort{{Port: port}}}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: node,
		Containers: []corev1.Container{{
			Name:           "opm",
			Image:          os.Getenv("E2E_OPM_IMAGE"),
			Args:           []string{"serve", "/catalog", "--port", strconv.Itoa(port)},
			ReadinessProbe: &corev1.Probe{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}, PeriodSeconds: 1},
			// With the whole volume, opm would find the file again in the kubelet's hidden folders.
			VolumeMounts: []corev1.VolumeMount{{Name: "catalog", MountPath: "/catalog/index.yaml", SubPath: "index.yaml"}, {Name: "tmp", MountPath: "/tmp"}},
		}},
		Volumes: []corev1.Volume{
			{Name: "catalog", ConfigMap: &corev1.ConfigMapVolumeSource{Name: meta.Name}},
			{Name: "tmp"},
		},
	}}
	create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"index.yaml": string(catalog)}}, service, pod)
	Eventually(ctx, refreshed(pod)).Should(Satisfy(cluster.Serving))
	return net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(port))
}

func subscribe(ctx context.Context, catalogAddress, version string) {
	GinkgoHelper()
	create(ctx,
		&operatorsv1.OperatorGroup{ObjectMeta: named},
		&operators.CatalogSource{ObjectMeta: named, Spec: operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Address: catalogAddress}},
		&operators.Subscription{ObjectMeta: named, Spec: &operators.SubscriptionSpec{
			CatalogSource: named.Name, CatalogSourceNamespace: named.Namespace, Package: named.Name, Channel: "stable",
			StartingCSV: version, InstallPlanApproval: operators.ApprovalManual,
		}},
	)
}

// approve lets OLM install a version, and waits until nothing is left of any other.
func approve(ctx context.Context, version string) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		subscription := &operators.Subscription{ObjectMeta: named}
		g.Expect(refreshed(subscription)(ctx)).To(HaveField("Status.InstallPlanRef", Not(BeNil())))
		// OLM cannot plan while two versions are installed, and does not try again when the older has gone until something changes.
		if subscription.Status.GetCondition(operators.SubscriptionResolutionFailed).Status == corev1.ConditionTrue {
			patch(ctx, subscription, fmt.Sprintf(`{"metadata": {"annotations": {"retry": "%d"}}}`, time.Now().Unix()/5))
		}
		plan := &operators.InstallPlan{Namespace: named.Namespace, Name: subscription.Status.InstallPlanRef.Name}
		g.Expect(refreshed(plan)(ctx)).To(And(
			HaveField("Spec.ClusterServiceVersionNames", ConsistOf(version)), HaveField("Status.Phase", operators.InstallPlanPhaseRequiresApproval)))
		plan.Spec.Approved = true
		g.Expect(lab.Client.Update(ctx, plan)).To(Succeed())
	}).Should(Succeed())
	awaitOnly(ctx, version)
}

// awaitOnly waits until one version has succeeded with all its replicas, and has the only pods and the only webhook.
func awaitOnly(ctx context.Context, version string) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		csvs, err := installedVersions(ctx)
		g.Expect(csvs, err).To(ConsistOf(And(HaveField("Name", version), HaveField("Status.Phase", operators.CSVPhaseSucceeded))))
		deployment := csvs[0].Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0]
		g.Expect(lab.OperatorPods(ctx)).To(And(HaveLen(int(*deployment.Spec.Replicas)), HaveEach(And(
			HaveField("Name", HavePrefix(deployment.Name)),
			Satisfy(func(pod corev1.Pod) bool { return cluster.Serving(&pod) }),
		))))
		g.Expect(webhookOwners(ctx)).To(ConsistOf(version))
	}).Should(Succeed())
}

func installedVersions(ctx context.Context) ([]operators.ClusterServiceVersion, error) {
	var csvs operators.ClusterServiceVersionList
	err := lab.Client.List(ctx, &csvs, client.InNamespace(named.Namespace))
	return slices.DeleteFunc(csvs.Items, func(csv operators.ClusterServiceVersion) bool { return csv.IsCopied() }), err
}

func webhookOwners(ctx context.Context) (versions []string, _ error) {
	var configurations admissionv1.ValidatingWebhookConfigurationList
	err := lab.Client.List(ctx, &configurations, client.MatchingLabels{"olm.owner.namespace": named.Namespace})
	for _, configuration := range configurations.Items {
		versions = append(versions, configuration.Labels["olm.owner"])
	}
	return versions, err
}

// unsubscribe uninstalls as consoles do. It leaves the CRDs and their objects.
func unsubscribe(ctx context.Context) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(lab.Client.Delete(ctx, &operators.Subscription{ObjectMeta: named}))).To(Succeed())
	Expect(lab.Client.DeleteAllOf(ctx, &operators.ClusterServiceVersion{}, client.InNamespace(named.Namespace))).To(Succeed())
	Eventually(ctx, installedVersions).Should(BeEmpty())
	Eventually(ctx, webhookOwners).Should(BeEmpty())
	Eventually(ctx, lab.OperatorPods).Should(BeEmpty())
}

func create(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(lab.Client.Create(ctx, object)).To(Succeed())
	}
}

func patch(ctx context.Context, object client.Object, json string) {
	GinkgoHelper()
	Expect(lab.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(json)))).To(Succeed())
}

func refreshed[T client.Object](object T) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		return object, lab.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
}
