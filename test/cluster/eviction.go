package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Eviction says how to ask for one. The zero value is a real policy/v1 eviction.
type Eviction struct {
	DryRunInQuery, DryRunInBody bool
	// V1beta1 sends the body that cluster-autoscaler and Argo Rollouts do.
	V1beta1 bool
	// Annotations go on the Eviction, where the descheduler signs its own.
	Annotations map[string]string
	// OnlyVersion is a precondition on the pod's resource version.
	OnlyVersion *string
	// As is a user to impersonate, with an administrator's rights.
	As string
}

// Answer is the API server's answer to an eviction.
type Answer struct {
	// Err is nil if the eviction was allowed.
	Err      error
	Warnings []string
}

// Evict asks for a pod's eviction, exactly once.
func (c *Connection) Evict(ctx context.Context, pod client.ObjectKey, how Eviction) Answer {
	eviction := policyv1.Eviction{
		APIVersion: "policy/v1", Kind: "Eviction",
		Namespace: pod.Namespace, Name: pod.Name, Annotations: how.Annotations,
	}
	request := c.Clientset.CoreV1().RESTClient().Post().
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").MaxRetries(0)
	if how.V1beta1 {
		eviction.APIVersion = "policy/v1beta1"
	}
	if how.OnlyVersion != nil {
		eviction.DeleteOptions = metav1.NewRVDeletionPrecondition(*how.OnlyVersion)
	}
	if how.DryRunInBody {
		eviction.DeleteOptions = &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	}
	if how.DryRunInQuery {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if how.As != "" {
		request.SetHeader("Impersonate-User", how.As).SetHeader("Impersonate-Group", "system:masters")
	}
	body, err := json.Marshal(eviction)
	if err != nil {
		return Answer{Err: err}
	}
	result := request.Body(body).Do(ctx)
	answer := Answer{Err: result.Error()}
	for _, warning := range result.Warnings() {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	return answer
}

// Held reports whether Understudy's webhook, under its own name or v0.3's, refused the eviction, as opposed to a budget or anything else.
func (a Answer) Held() bool {
	return apierrors.IsTooManyRequests(a.Err) && strings.Contains(a.Message(), `.understudy.sh" denied`)
}

// Status is the refusal. It is empty if there was none.
func (a Answer) Status() metav1.Status {
	if refusal, ok := errors.AsType[*apierrors.StatusError](a.Err); ok {
		return refusal.Status()
	}
	return metav1.Status{}
}

// Message is the text of the refusal.
func (a Answer) Message() string { return a.Status().Message }

// Cause is the type of the refusal's first cause.
func (a Answer) Cause() metav1.CauseType {
	if details := a.Status().Details; details != nil && len(details.Causes) > 0 {
		return details.Causes[0].Type
	}
	return ""
}

func (a Answer) String() string {
	if a.Err == nil {
		return fmt.Sprintf("allowed, with the warnings %q", a.Warnings)
	}
	return fmt.Sprintf("%d (%s) %v", a.Status().Code, a.Cause(), a.Err)
}
