//go:build e2e

// Package e2e_test installs the real image and manifests on a cluster with real kubelets. Run it with `make e2e`.
package e2e_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"understudy.sh/understudy/test/e2e/rig"
	"understudy.sh/understudy/test/story"
)

var lab *rig.Rig

func TestEndToEnd(t *testing.T) { story.Run(t, "End to end", rig.Patience) }

var _ = BeforeSuite(func(ctx SpecContext) {
	lab = rig.Connect(ctx)
	installed := false
	DeferCleanup(func(ctx SpecContext) {
		if !installed {
			lab.DescribeOperator(ctx)
		}
	})
	lab.Install(ctx, "config/default")
	installed = true
})

var _ = BeforeEach(func(ctx SpecContext) { lab.AwaitOperator(ctx) })

var _ = JustAfterEach(func(ctx SpecContext) {
	if CurrentSpecReport().Failed() {
		lab.DescribeOperator(ctx)
	}
})
