//go:build integration

package install_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"understudy.sh/understudy/test/cluster"
)

var serviceName = regexp.MustCompile(`name: (understudy-webhook|understudy-metrics)\n`)

var _ = Describe("The API server accepts", Ordered, ContinueOnFailure, func() {
	BeforeAll(func(ctx SpecContext) {
		kubectl(ctx, "create", "--filename", "testdata/foreign_crds.yaml")
		Expect(installed.AwaitCRDs(ctx)).To(Succeed())
	})

	for _, dir := range append(find("config/overlays/*"), "config/base", "config/default") {
		It(dir, func(ctx SpecContext) { expectAccepted(ctx, cluster.Path(dir)) })
	}
	for _, component := range find("config/components/*") {
		It(component, func(ctx SpecContext) {
			Expect(expectAccepted(ctx, baseWith(component))).NotTo(Equal(kubectl(ctx, "kustomize", cluster.Path("config/base"))))
		})
	}
	It("all the components together", func(ctx SpecContext) {
		expectAccepted(ctx, baseWith(find("config/components/*")...))
	})
	for _, sample := range find("config/samples/*.yaml") {
		source := []string{"--filename", cluster.Path(sample)}
		if filepath.Base(sample) == "kustomization.yaml" {
			source = []string{"--kustomize", cluster.Path(filepath.Dir(sample))}
		}
		It(sample, func(ctx SpecContext) { kubectl(ctx, append([]string{"create", "--dry-run=server"}, source...)...) })
	}
})

var _ = It("has admission policies that pass the API server's type check", func(ctx SpecContext) {
	var policies admissionv1.ValidatingAdmissionPolicyList
	Eventually(ctx, func(g Gomega) {
		g.Expect(installed.Client.List(ctx, &policies)).To(Succeed())
		g.Expect(policies.Items).To(HaveEach(HaveField("Status.TypeChecking", Not(BeNil()))))
	}).Should(Succeed())
	for _, policy := range policies.Items {
		Expect(policy.Status.TypeChecking.ExpressionWarnings).To(BeEmpty(), policy.Name)
	}
})

var _ = It("leaves the operator no right to Secrets when cert-manager has the certificate", func(ctx SpecContext) {
	Expect(kubectl(ctx, "kustomize", baseWith("config/components/cert-manager"))).NotTo(
		Or(ContainSubstring("understudy-certificate"), ContainSubstring("- secrets")))
})

// expectAccepted applies a kustomization as a dry run, and returns what it renders.
func expectAccepted(ctx context.Context, dir string) string {
	GinkgoHelper()
	rendered := kubectl(ctx, "kustomize", dir)
	Expect(rendered).NotTo(MatchRegexp(`(?m)image: [a-z]+$`), "an image has no name: include the component config/image")

	// The harness has rewritten the Services that it installed, so these go in beside them.
	apply := installed.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "--filename=-")
	apply.Stdin = strings.NewReader(serviceName.ReplaceAllString(rendered, "name: other-$1\n"))
	output, err := apply.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	return rendered
}

// baseWith writes a kustomization that adds components to config/base.
func baseWith(components ...string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	root, err := filepath.Rel(dir, cluster.Path("."))
	Expect(err).NotTo(HaveOccurred())
	lines := []string{"resources:", "- " + filepath.Join(root, "config/base"), "components:"}
	for _, component := range components {
		lines = append(lines, "- "+filepath.Join(root, component))
	}
	Expect(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(strings.Join(lines, "\n")), 0o600)).To(Succeed())
	return dir
}

// find returns the repository's paths that match a pattern. There has to be one.
func find(pattern string) []string {
	paths, err := fs.Glob(os.DirFS(cluster.Path(".")), pattern)
	if err != nil || len(paths) == 0 {
		panic("nothing matches " + pattern)
	}
	return paths
}
