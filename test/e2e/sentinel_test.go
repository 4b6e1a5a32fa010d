//go:build e2e

package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// That takes its image, its rights, and a real pod's token passing its admission policy.
var _ = It("A sentinel that its cloud does not answer takes the annotation off its own node", func(ctx SpecContext) {
	name, manifests := lab.Nodes[0], cluster.Path("test/e2e/testdata/sentinel")
	lab.Run(ctx, "annotate", "node", name, v1alpha1.AnnotationSentinel+"=azure")
	lab.Run(ctx, "apply", "--kustomize", manifests)
	DeferCleanup(func(ctx SpecContext) { lab.Delete(ctx, "--kustomize", manifests) })
	Eventually(ctx, readNode(name)).Should(HaveField("Annotations", Not(HaveKey(v1alpha1.AnnotationSentinel))))
})
