// Package upgrade_test checks the bundle, and the upgrade to it from the v0.3 fixture, without OLM. Its folder olm does so under OLM.
package upgrade_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/blang/semver/v4"
	. "github.com/onsi/gomega"
	"github.com/operator-framework/api/pkg/manifests"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

const (
	formerBundle  = "testdata/v0.3.0"
	currentBundle = "../../bundle"

	understudies = "understudies.apps.understudy.sh"
)

func TestTheBundleSucceedsV03(t *testing.T) {
	g := NewWithT(t)
	former, current := load(g, formerBundle), load(g, currentBundle)

	for _, dir := range []string{formerBundle, currentBundle} {
		g.Expect(read[manifests.AnnotationsFile](g, filepath.Join(dir, "metadata/annotations.yaml")).Annotations).To(
			Equal(manifests.Annotations{PackageName: "understudy", Channels: "stable", DefaultChannelName: "stable"}), dir)
	}
	g.Expect(current.CSV.Name).To(Equal("understudy.v" + current.CSV.Spec.Version.String()))
	g.Expect(current.CSV.Spec.Replaces).To(Equal(former.CSV.Name))

	skips, err := semver.ParseRange(current.CSV.Annotations[operators.SkipRangeAnnotationKey])
	g.Expect(err).NotTo(HaveOccurred())
	for version, skipped := range map[string]bool{"0.2.9": false, "0.3.0": true, "0.3.7": true, current.CSV.Spec.Version.String(): false} {
		g.Expect(skips(semver.MustParse(version))).To(Equal(skipped), version)
	}
}

func load(g Gomega, dir string) *manifests.Bundle {
	bundle, err := manifests.GetBundleFromDir(dir)
	g.Expect(err).NotTo(HaveOccurred())
	return bundle
}

func crdOf(g Gomega, bundle *manifests.Bundle, name string) (crd *apiextensionsv1.CustomResourceDefinition) {
	g.Expect(bundle.V1CRDs).To(ContainElement(HaveField("Name", name), &crd))
	return crd
}

// generatedCRDs are those of the Kustomize install.
func generatedCRDs(g Gomega) map[string]*apiextensionsv1.CustomResourceDefinition {
	paths, err := filepath.Glob("../../config/crd/bases/*.yaml")
	g.Expect(paths, err).NotTo(BeEmpty())
	crds := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, path := range paths {
		crd := read[apiextensionsv1.CustomResourceDefinition](g, path)
		crds[crd.Name] = crd
	}
	return crds
}

func read[T any](g Gomega, path string) *T {
	text, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	value := new(T)
	g.Expect(yaml.Unmarshal(text, value)).To(Succeed())
	return value
}

func objectsOf[T any](g Gomega, bundle *manifests.Bundle, kind string) (found []T) {
	for _, object := range bundle.Objects {
		if object.GetKind() == kind {
			var typed T
			g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)).To(Succeed())
			found = append(found, typed)
		}
	}
	return found
}

func managerOf(g Gomega, bundle *manifests.Bundle) operators.StrategyDeploymentSpec {
	deployments := bundle.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	g.Expect(deployments).To(HaveLen(1))
	return deployments[0]
}
