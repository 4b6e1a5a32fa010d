package eviction

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

// request is an admission review, as far as it matters.
type request struct {
	decide.Eviction
	pod    types.NamespacedName
	uid    *types.UID
	dryRun bool
	// awaited is true once the answer has been put off for the controller to finish.
	awaited bool
	// due is when patience runs out.
	due time.Time
}

func parse(review admission.Request, identity string) (request, error) {
	var eviction policyv1.Eviction // A policy/v1beta1 body has the same fields.
	if err := json.Unmarshal(review.Object.Raw, &eviction); err != nil {
		return request{}, fmt.Errorf("reading the Eviction: %w", err)
	}
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	_, finishing := eviction.Annotations[v1alpha1.LabelHandover]
	return request{
		User:        review.UserInfo.Username,
		Reason:      eviction.Annotations["reason"],
		Descheduler: eviction.Annotations["requested-by"] == "sigs.k8s.io/descheduler",
		Finishing:   finishing && review.UserInfo.Username == identity,
		pod:         types.NamespacedName{Namespace: review.Namespace, Name: review.Name},
		uid:         ptr.Deref(options.Preconditions, metav1.Preconditions{}).UID,
		// kubectl drain --dry-run=server says so only in the body.
		dryRun: ptr.Deref(review.DryRun, false) || len(options.DryRun) > 0,
	}, nil
}

// isFor is false if the request is for an earlier pod of the same name. The API server will tell the drainer so.
func (r request) isFor(pod *corev1.Pod) bool {
	return pod != nil && (r.uid == nil || *r.uid == pod.UID)
}

// briefly bounds a wait that a refusal may be behind.
func (r request) briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, r.due)
}

// respond sets no retryAfterSeconds: client-go would retry by itself, for minutes, out of the drainer's sight.
func respond(verdict decide.Verdict, request request) admission.Response {
	if !verdict.Held() {
		if verdict.Message == "" {
			return admission.Allowed("")
		}
		return admission.Allowed("").WithWarnings(verdict.Message)
	}
	message := verdict.Message
	if request.dryRun {
		message = "(dry run) " + message
	}
	return admission.Response{Result: &metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusTooManyRequests,
		Reason:  metav1.StatusReasonTooManyRequests,
		Message: message,
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: verdict.Cause, Message: string(verdict.Cause)}}},
	}}
}

func failOpen(ctx context.Context, err error) admission.Response {
	ctrl.LoggerFrom(ctx).Error(err, "Allowing an eviction that could not be judged")
	return admission.Allowed("").WithWarnings("Understudy could not judge this eviction: " + err.Error())
}
