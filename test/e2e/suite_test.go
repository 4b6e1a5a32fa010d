//go:build e2e

// Package e2e_test installs the real image and manifests on a cluster with real kubelets. Run it with `make e2e`.
package e2e_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/test/e2e/rig"
)

var lab *rig.Rig

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(rig.Patience)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "End to end")
}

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
