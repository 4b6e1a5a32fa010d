package upgrade_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"

	"understudy.sh/understudy/api/v1alpha1"
)

func TestEveryKindAndFieldIsDescribed(t *testing.T) {
	g := NewWithT(t)
	csv := load(g, currentBundle).CSV
	for name, crd := range generatedCRDs(g) {
		var kind operators.CRDDescription
		g.Expect(csv.Spec.CustomResourceDefinitions.Owned).To(ContainElement(HaveField("Name", name), &kind))
		g.Expect(kind.Description).NotTo(BeEmpty(), name)
		g.Expect(kind.Resources).NotTo(BeEmpty(), "list what %s acts on in config/manifests/bases", name)
		g.Expect(csv.Annotations["alm-examples"]).To(ContainSubstring(`"kind": %q`, kind.Kind), "config/samples needs one")

		described := map[string]string{}
		for _, descriptor := range kind.SpecDescriptors {
			described[".spec."+descriptor.Path] = descriptor.Description
		}
		for _, descriptor := range kind.StatusDescriptors {
			described[".status."+descriptor.Path] = descriptor.Description
		}
		for path := range flatten(crd.Spec.Versions[0]) {
			inside := strings.HasPrefix(path, ".spec.") || strings.HasPrefix(path, ".status.")
			if inside && !strings.HasSuffix(path, "[0]") && !strings.HasPrefix(path, ".status.conditions[0]") {
				g.Expect(described[path]).NotTo(BeEmpty(), "%s has no descriptor, or no comment, for %s", kind.Kind, path)
			}
		}
	}
}

func TestTheWebhookIsTheOneThatTheOperatorLooksFor(t *testing.T) {
	g := NewWithT(t)
	bundle := load(g, currentBundle)
	manager := managerOf(g, bundle)

	g.Expect(bundle.CSV.Spec.WebhookDefinitions).To(ConsistOf(And(
		HaveField("GenerateName", v1alpha1.WebhookName),
		HaveField("WebhookPath", HaveValue(Equal(v1alpha1.WebhookPath))),
		HaveField("DeploymentName", manager.Name),
		HaveField("TargetPort.IntVal", BeEquivalentTo(10250)),
	)))
	container := manager.Spec.Template.Spec.Containers[0]
	g.Expect(container.Env).To(ContainElement(corev1.EnvVar{Name: "UNDERSTUDY_CERT_DIR", Value: "/tmp/k8s-webhook-server/serving-certs"}))
	g.Expect(container.Args).To(BeEmpty(), "an argument would win over a Subscription's env")
	g.Expect(bundle.CSV.Spec.RelatedImages).To(ContainElement(HaveField("Image", container.Image)))
}

func TestTheWebhookReachesEveryNamespace(t *testing.T) {
	g := NewWithT(t)
	modes := slices.DeleteFunc(load(g, currentBundle).CSV.Spec.InstallModes, func(mode operators.InstallMode) bool { return !mode.Supported })
	g.Expect(modes).To(ConsistOf(HaveField("Type", operators.InstallModeTypeAllNamespaces)))
}

func TestVersionsRunSideBySideUnderOneBudget(t *testing.T) {
	g := NewWithT(t)
	bundle := load(g, currentBundle)
	former, current := managerOf(g, load(g, formerBundle)), managerOf(g, bundle)
	version := bundle.CSV.Spec.Version.String()

	g.Expect(current.Name).To(HaveSuffix(strings.ReplaceAll(version, ".", "-")))
	g.Expect(current.Spec.Selector.MatchLabels).To(ContainElement(version))
	g.Expect(labels.SelectorFromSet(current.Spec.Selector.MatchLabels).Matches(labels.Set(former.Spec.Template.Labels))).To(BeFalse())

	// The operator knows its own pods by these two. A second budget over a pod would make its eviction fail with 500.
	own := map[string]string{"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager"}
	g.Expect(labels.SelectorFromSet(own).Matches(labels.Set(current.Spec.Template.Labels))).To(BeTrue())
	g.Expect(objectsOf[policyv1.PodDisruptionBudget](g, bundle, "PodDisruptionBudget")).To(ConsistOf(And(
		HaveField("Name", "understudy-manager"), HaveField("Spec.Selector.MatchLabels", own))))
}

func TestTheOperatorCannotIssueCertificates(t *testing.T) {
	g := NewWithT(t)
	rules := operatorRules(load(g, currentBundle).CSV)
	g.Expect(allows(rules, "", "pods", "create")).To(BeTrue())
	g.Expect(rules).NotTo(ContainElement(HaveField("Resources", ContainElement("secrets"))))
	for _, rule := range rules {
		if slices.Contains(rule.Resources, "validatingwebhookconfigurations") {
			g.Expect(rule.Verbs).To(HaveEach(BeElementOf("get", "list", "watch")))
		}
	}
}

// A bundle cannot carry the admission policy that ties a Handover to the right to evict.
func TestOurRolesLetUsersWriteOnlyUnderstudies(t *testing.T) {
	g := NewWithT(t)
	bundle := load(g, currentBundle)
	var rules []rbacv1.PolicyRule
	for _, role := range objectsOf[rbacv1.ClusterRole](g, bundle, "ClusterRole") {
		rules = append(rules, role.Rules...)
	}
	for name := range generatedCRDs(g) {
		resource, group, _ := strings.Cut(name, ".")
		for _, verb := range []string{"create", "update", "patch", "delete"} {
			g.Expect(allows(rules, group, resource, verb)).To(Equal(name == understudies), "%s %s", verb, resource)
		}
	}
}

func operatorRules(csv *operators.ClusterServiceVersion) (rules []rbacv1.PolicyRule) {
	strategy := csv.Spec.InstallStrategy.StrategySpec
	for _, permissions := range slices.Concat(strategy.ClusterPermissions, strategy.Permissions) {
		rules = append(rules, permissions.Rules...)
	}
	return rules
}

func allows(rules []rbacv1.PolicyRule, group, resource, verb string) bool {
	covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{verb}}})
	return covered
}
