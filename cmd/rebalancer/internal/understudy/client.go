package understudy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const (
	requestTimeout = 30 * time.Second
	recordTimeout  = 10 * time.Second
)

// Client reads from the operator, and changes nothing.
type Client struct {
	Clientset kubernetes.Interface
}

// Handovers lists the cluster's Handovers. It has no cache, which could miss the moves that the last strategy started.
func (c Client) Handovers(ctx context.Context) ([]Handover, error) {
	body, err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/apis/apps.understudy.sh/v1alpha1/handovers").
		SetHeader("Accept", runtime.ContentTypeJSON).Timeout(requestTimeout).DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing Understudy's Handovers: %w", err)
	}
	var list struct {
		Items []Handover `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("reading Understudy's Handovers: %w", err)
	}
	return list.Items, nil
}

// Answer is what an eviction would meet. Both fields are empty if it would be allowed.
type Answer struct {
	// Cause is that of a 429, from Understudy or from a budget.
	Cause   metav1.CauseType
	Message string
}

// Ask sends a dry run of the descheduler's eviction of a pod.
func (c Client) Ask(ctx context.Context, namespace, name string) Answer {
	eviction := &policyv1.Eviction{Namespace: namespace, Name: name, Annotations: map[string]string{"requested-by": "sigs.k8s.io/descheduler"}}
	// A budget whose status is stale asks for retries, ten seconds apart.
	err := c.Clientset.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(namespace).Resource("pods").Name(name).SubResource("eviction").
		Param("dryRun", metav1.DryRunAll).Body(eviction).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error()
	if err == nil {
		return Answer{}
	}
	answer := Answer{Message: err.Error()}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		answer.Cause = causeOf(refusal.Status())
	}
	return answer
}

// AwaitRecord waits until a move that has been started can be counted. The webhook answers without its record if that is slow to write.
func (c Client) AwaitRecord(ctx context.Context, namespace, name string) {
	// One that takes longer has been given up by the webhook too.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, recordTimeout, true, func(ctx context.Context) (bool, error) {
		return c.Ask(ctx, namespace, name).Cause != CauseHandoverStarted, nil
	})
}

// Guards reports whether the operator's webhook answers for evictions in a namespace.
func (c Client) Guards(ctx context.Context, namespace string) bool {
	return c.Ask(ctx, namespace, ProbePodName).Cause == CauseProbe
}

func causeOf(status metav1.Status) metav1.CauseType {
	if status.Reason != metav1.StatusReasonTooManyRequests || status.Details == nil || len(status.Details.Causes) == 0 {
		return ""
	}
	return status.Details.Causes[0].Type
}
