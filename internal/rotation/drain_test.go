package rotation

import (
	"context"
	"errors"
	"io"
	"net/url"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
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
		"a stale budget":         {&url.Error{Op: "Post", Err: context.DeadlineExceeded}, false},
		"two budgets":            {apierrors.NewInternalError(errors.New("more than one PodDisruptionBudget")), false},
	} {
		if got := MustAskAgain(c.err); got != c.again {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
