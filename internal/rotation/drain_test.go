package rotation

import (
	"context"
	"errors"
	"io"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestOnlyAnothersRefusalLetsANodeGoFromUnderAPod(t *testing.T) {
	refusal := func(cause metav1.CauseType) error {
		err := apierrors.NewTooManyRequests("not now", 0)
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: cause}}
		return err
	}
	for name, c := range map[string]struct {
		err   error
		again bool
	}{
		"pinned a moment ago":    {refusal(v1alpha1.CausePinned), true},
		"Ready a moment ago":     {refusal(v1alpha1.CauseHandoverStarted), true},
		"a broken connection":    {&url.Error{Op: "Post", Err: io.EOF}, true},
		"an API server stopping": {apierrors.NewServiceUnavailable("shutting down"), true},
		"a closed budget":        {refusal(policyv1.DisruptionBudgetCause), false},
		"a hanging webhook":      {&url.Error{Op: "Post", Err: context.DeadlineExceeded}, false},
		"two budgets":            {apierrors.NewInternalError(errors.New("more than one PodDisruptionBudget")), false},
	} {
		if got := MustAskAgain(c.err); got != c.again {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAResidentKeepsItsNodeOnlyWhilePinned(t *testing.T) {
	g := NewWithT(t)
	facts := &decide.Facts{Config: decide.DefaultConfig(), Pod: &corev1.Pod{
		Annotations: map[string]string{v1alpha1.AnnotationPinnedAt: monday.Format(time.RFC3339)},
		Spec:        corev1.PodSpec{NodeName: "a"},
	}}
	g.Expect(TreatResident(facts, monday)).To(BeZero())
	facts.PinFor = time.Hour
	g.Expect(TreatResident(facts, monday)).To(Equal(Treatment{Stays: "is pinned until 2027-03-01T01:00:00Z"}))
	g.Expect(TreatResident(facts, monday.Add(time.Hour))).To(BeZero())
}

func TestALateCordonRestartsTheClock(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Beginning(monday, monday.Add(5*time.Second))).To(Equal(monday))
	g.Expect(Beginning(monday, monday.Add(time.Hour+time.Millisecond))).To(Equal(monday.Add(time.Hour)))
}

func TestOnlyANodeWithNoFurtherTaintReceivesPods(t *testing.T) {
	pool := corev1.Taint{Key: "pool", Value: "spot", Effect: corev1.TaintEffectNoSchedule}
	from := &corev1.Node{UID: "from", Spec: corev1.NodeSpec{Taints: []corev1.Taint{pool}}}
	for name, c := range map[string]struct {
		taints   []corev1.Taint
		receives bool
	}{
		"no taint":          {nil, true},
		"the same taint":    {[]corev1.Taint{pool}, true},
		"a preference":      {[]corev1.Taint{{Key: "later", Effect: corev1.TaintEffectPreferNoSchedule}}, true},
		"the control plane": {[]corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}, false},
		"another pool":      {[]corev1.Taint{{Key: "pool", Value: "gpu", Effect: corev1.TaintEffectNoSchedule}}, false},
		"one taint more":    {[]corev1.Taint{pool, {Key: "broken", Effect: corev1.TaintEffectNoExecute}}, false},
	} {
		if got := Receives(&corev1.Node{Spec: corev1.NodeSpec{Taints: c.taints}}, from); got != c.receives {
			t.Errorf("%s: got %t", name, got)
		}
	}
	NewWithT(t).Expect(Receives(from, from)).To(BeFalse())
}
