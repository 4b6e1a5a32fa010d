package decide_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestASettingBelowItsMinimumHasItsDefault(t *testing.T) {
	g := NewWithT(t)
	policy := func(surge, deadline, startUp int32) decide.Policy {
		settings := v1alpha1.Settings{SurgeReplicas: &surge, ReadinessDeadlineSeconds: &deadline, MinSurgeTimeSeconds: &startUp}
		return decide.PolicyOf(&v1alpha1.Understudy{Spec: v1alpha1.UnderstudySpec{Settings: settings}}, decide.DefaultConfig())
	}
	g.Expect(policy(-1, 0, -1)).To(And(HaveField("Surge", 1), HaveField("Deadline", 10*time.Minute), HaveField("MinSurgeTime", time.Minute)))
	g.Expect(policy(0, 1, 0)).To(And(HaveField("Surge", 0), HaveField("Deadline", time.Second), HaveField("MinSurgeTime", BeZero())))
}
