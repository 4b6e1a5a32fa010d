//go:build integration

package integration_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("kubectl understudy release", func() {
	DescribeTable("turns the off switch on, and off again with --undo",
		func(ctx SpecContext, target func(pod string) []string) {
			original := cluster.Deploy(ctx, "web", Protected()).Original(ctx)
			args := slices.Concat([]string{"release", "-n", cluster.Namespace}, target(original.Name))

			Expect(runPlugin(ctx, args...)).To(exitWith(0, `released\. .*--undo`))
			Eventually(ctx, answerFor(original)).Should(BeAllowed())
			Expect(runPlugin(ctx, "check", cluster.NodeName("a"))).To(exitWith(plugin.ExitBadNews, `Outage .*the off switch is on`, `--undo`))

			Expect(runPlugin(ctx, append(args, "--undo")...)).To(exitWith(0, `no longer released`))
			Eventually(ctx, answerFor(original)).Should(BeHeld())
		},
		Entry("for a pod", func(pod string) []string { return []string{"pod/" + pod} }),
		Entry("for nodes", func(string) []string { return []string{"nodes", cluster.NodeName("b"), cluster.NodeName("a")} }),
		Entry("for a namespace", func(string) []string { return []string{"ns", cluster.Namespace} }),
		Entry("for everything", Isolated(), func(string) []string { return []string{"everything"} }),
	)

	It("never guesses what to release, and goes on past a name that is wrong", func(ctx SpecContext) {
		for _, args := range [][]string{{}, {"node"}, {"web"}, {"everything", "else"}, {"deployment/web"}} {
			Expect(runPlugin(ctx, append([]string{"release"}, args...)...)).To(exitWith(plugin.ExitError, `say what to release`))
		}
		cluster.AllowLeftover(v1alpha1.AnnotationRelease)
		Expect(runPlugin(ctx, "release", "node", "absent", cluster.NodeName("a"))).To(exitWith(plugin.ExitError, `"absent" not found`, `-a released`))
	})
})
