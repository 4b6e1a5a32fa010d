//go:build integration

package integration_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin"
	. "understudy.sh/understudy/test/story"
)

var _ = Describe("kubectl understudy move", func() {
	move := func(ctx context.Context, pod *Pod, flags ...string) pluginRun {
		return startPlugin(ctx, "kubectl-understudy", append([]string{"move", "pod/" + pod.Name, "-n", cluster.Namespace}, flags...)...)
	}

	It("moves an unprotected pod with live progress, and joins a move that is under way", func(ctx SpecContext) {
		web := cluster.Deploy(ctx, "web")
		first := move(ctx, web.Original(ctx), "--reason", "noisy neighbour")
		standIn := web.AwaitStandIn(ctx)
		Eventually(first.stdout).Should(gbytes.Say(`Starting +Waiting for stand-in ` + standIn.Name))
		second := move(ctx, web.Original(ctx), "-o", "json")
		Eventually(second.stderr).Should(gbytes.Say(`is moving already`))

		standIn.BecomeReady(ctx)

		Expect(first.wait()).To(exitWith(0, `Completed +Stand-in `+standIn.Name+` has taken`))
		var handover v1alpha1.Handover
		Expect(json.Unmarshal([]byte(second.wait().Out), &handover)).To(Succeed())
		Expect(handover).To(And(HavePhase(v1alpha1.HandoverCompleted), HaveField("Spec.Reason", "noisy neighbour")))
		Expect(web.Original(ctx)).To(HaveLeft())
		Expect(web.PodsCreated()).To(Equal(1))
	})

	It("fails, and leaves the pod, if it cannot move or the move is called off", func(ctx SpecContext) {
		lone := cluster.RunPod(ctx, "lone", "a")
		Expect(move(ctx, lone).wait()).To(exitWith(plugin.ExitBadNews, `CalledOff +The pod cannot be handed over`))
		Expect(runPlugin(ctx, "move", "absent", "-n", cluster.Namespace)).To(exitWith(plugin.ExitError, `"absent" not found`))

		web := cluster.Deploy(ctx, "web")
		Expect(move(ctx, web.Original(ctx), "--wait=false").wait()).To(exitWith(0, `Moving pod`))
		following := move(ctx, web.Original(ctx))
		Eventually(following.stdout).Should(gbytes.Say(`Starting`))
		impatient := move(ctx, web.Original(ctx), "--timeout=10ms").wait()
		Expect(impatient).To(exitWith(plugin.ExitError, `the move goes on`))

		paste(ctx, impatient.Err, `kubectl delete .*`)
		Expect(following.wait()).To(exitWith(plugin.ExitBadNews, `was deleted`))
		Expect(web.Original(ctx)).To(BeServing())
	})
})
