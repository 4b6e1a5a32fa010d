//go:build integration

package integration_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
)

var _ = Describe("kubectl apply", func() {
	apply := func(ctx SpecContext, kind, name, spec string, flags ...string) (string, error) {
		kubectl := cluster.Kubectl(ctx, append([]string{"apply", "--namespace", cluster.Namespace, "--filename", "-"}, flags...)...)
		kubectl.Stdin = strings.NewReader(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", v1alpha1.GroupVersion, kind, name, spec))
		output, err := kubectl.CombinedOutput()
		return string(output), err
	}

	// One spec for all, since a scene costs more than a refusal.
	It("refuses a bad object, and names the field", func(ctx SpecContext) {
		for _, bad := range []struct{ kind, spec, complaint string }{
			{"Understudy", `{}`, "spec.targetRef: Invalid value"},
			{"Understudy", `{targetRef: {name: web}, selector: {}}`, "not both"},
			{"Understudy", `{targetRef: {kind: Deployment}}`, "spec.targetRef.name: Required value"},
			{"Understudy", `{targetRef: {name: "Web App"}}`, "spec.targetRef.name: Invalid value"},
			{"Understudy", `{targetRef: {kind: deployment, name: web}}`, "spec.targetRef.kind: Unsupported value"},
			{"Understudy", `{selector: {app: web}}`, `unknown field "spec.selector.app"`},
			{"Understudy", `{selector: {matchLabels: {"a b": c}}}`, "spec.selector.matchLabels: Invalid value"},
			{"Understudy", `{selector: {matchLabels: {app: "a b"}}}`, "spec.selector.matchLabels.app: Invalid value"},
			{"Understudy", `{selector: {matchExpressions: [{key: app, operator: In}]}}`, "spec.selector.matchExpressions[0].values"},
			{"Understudy", `{selector: {matchExpressions: [{key: app, operator: Is}]}}`, "spec.selector.matchExpressions[0].operator"},
			{"Understudy", `{selector: {}, hostageMode: sometimes}`, "spec.hostageMode: Unsupported value"},
			{"Understudy", `{selector: {}, hostageMode: off}`, "spec.hostageMode"},
			{"Understudy", `{selector: {}, surgeReplicas: -1}`, "spec.surgeReplicas: Invalid value"},
			{"Understudy", `{selector: {}, readinessDeadlineSeconds: 0}`, "spec.readinessDeadlineSeconds: Invalid value"},
			{"Understudy", `{selector: {}, readinessDeadlineSeconds: 10m}`, "spec.readinessDeadlineSeconds: Invalid value"},
			{"Understudy", `{selector: {}, minSurgeTimeSeconds: -1}`, "spec.minSurgeTimeSeconds: Invalid value"},
			{"Understudy", `{selector: {}, settleSeconds: -1}`, "spec.settleSeconds: Invalid value"},
			{"Understudy", `{pin: {selector: {}}}`, "spec.pin.maxSeconds: Required value"},
			{"ClusterUnderstudy", `{maxReplicas: 0}`, "spec.maxReplicas: Invalid value"},
			{"Handover", `{}`, "spec.podName: Required value"},
			{"Handover", `{podName: pod/web}`, "spec.podName: Invalid value"},
			{"Handover", `{podName: web, replicas: 1}`, "spec.replicas: Invalid value"},
			{"Handover", `{podName: web, trigger: Whim}`, "spec.trigger: Unsupported value"},
		} {
			output, err := apply(ctx, bad.kind, "bad", bad.spec, "--dry-run=server")
			Expect(err).To(HaveOccurred(), "%s %s was accepted", bad.kind, bad.spec)
			Expect(output).To(ContainSubstring(bad.complaint), "%s %s", bad.kind, bad.spec)
		}
	})

	It("refuses to point a Handover at another pod", func(ctx SpecContext) {
		Expect(apply(ctx, "Handover", "move", `{podName: one}`)).To(ContainSubstring("created"))

		output, err := apply(ctx, "Handover", "move", `{podName: another}`)

		Expect(err).To(HaveOccurred())
		Expect(output).To(ContainSubstring("spec.podName"))
	})

	It("fills in the defaults of the smallest Understudy", func(ctx SpecContext) {
		Expect(apply(ctx, "Understudy", "web", `{targetRef: {name: web}}`)).To(ContainSubstring("created"))

		understudy := &v1alpha1.Understudy{ObjectMeta: cluster.Meta("web")}
		cluster.Refresh(ctx, understudy)
		Expect(understudy.Spec.TargetRef.Kind).To(Equal("Deployment"))
		Expect(understudy.Spec.Settings).To(Equal(v1alpha1.Settings{
			HostageMode:              v1alpha1.HostageAlways,
			SurgeReplicas:            new(int32(v1alpha1.DefaultSurgeReplicas)),
			ReadinessDeadlineSeconds: new(int32(v1alpha1.DefaultReadinessDeadlineSeconds)),
			MinSurgeTimeSeconds:      new(int32(v1alpha1.DefaultMinSurgeTimeSeconds)),
			SettleSeconds:            new(int32(v1alpha1.DefaultSettleSeconds)),
		}))
	})
})
