// Package v03 makes the state that Understudy v0.3 leaves in a cluster. It is a fixture, written from a
// description of that version and not from its code. It spells out every name, so that renaming one in the operator fails a test.
package v03

import (
	"context"
	"fmt"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
)

// v0.3's annotations.
const (
	Heartbeat      = "understudy.sh/heartbeat"
	Relaxed        = "understudy.sh/relaxed"
	BaseReplicas   = "understudy.sh/base-replicas"
	TargetRevision = "understudy.sh/target-revision"
)

// Understudy is an object with v0.3's fields alone, at their defaults. It has its Deployment's name.
func Understudy(deployment client.Object) *v1alpha1.Understudy {
	return &v1alpha1.Understudy{
		Namespace: deployment.GetNamespace(), Name: deployment.GetName(),
		Spec: v1alpha1.UnderstudySpec{
			TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: deployment.GetName()},
			Settings: v1alpha1.Settings{
				HostageMode: "always", SurgeReplicas: new(int32(1)), ReadinessDeadlineSeconds: new(int32(600)), MinSurgeTimeSeconds: new(int32(60)),
			},
		},
	}
}

// Protect creates an Understudy with the status that v0.3 stored, and returns the budget that it kept for it.
func Protect(ctx context.Context, c client.Client, understudy *v1alpha1.Understudy) (*policyv1.PodDisruptionBudget, error) {
	deployment := &appsv1.Deployment{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: understudy.Namespace, Name: understudy.Spec.TargetRef.Name}, deployment); err != nil {
		return nil, err
	}
	if err := c.Create(ctx, understudy); err != nil {
		return nil, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	status := fmt.Appendf(nil, `{"status": {"phase": "Idle", "mode": "always", "observedGeneration": 1, "lastSurgeTime": %[1]q, "lastReleaseTime": %[1]q,
		"conditions": [{"type": "TargetSupported", "status": "True", "reason": "Supported", "message": "", "lastTransitionTime": %[1]q}]}}`, now)
	if err := c.Status().Patch(ctx, understudy, client.RawPatch(types.MergePatchType, status)); err != nil {
		return nil, err
	}
	budget := &policyv1.PodDisruptionBudget{
		Namespace:       understudy.Namespace,
		Name:            "understudy-" + understudy.Name,
		Labels:          map[string]string{"understudy.sh/owned": "true"},
		Annotations:     map[string]string{Heartbeat: now},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(understudy, v1alpha1.GroupVersion.WithKind("Understudy"))},
		Spec:            policyv1.PodDisruptionBudgetSpec{Selector: deployment.Spec.Selector, MinAvailable: new(intstr.FromInt32(*deployment.Spec.Replicas))},
	}
	return budget, c.Create(ctx, budget)
}

// Relax opens a budget, as v0.3 did when a surge ran out of time.
func Relax(ctx context.Context, c client.Client, budget *policyv1.PodDisruptionBudget) error {
	return patch(ctx, c, budget, `{"metadata": {"annotations": {%q: "true"}}, "spec": {"minAvailable": 0}}`, Relaxed)
}

// Surge begins a surge for some of a Deployment's pods: it raises the replicas by their number, and makes them the cheapest to delete.
func Surge(ctx context.Context, c client.Client, key client.ObjectKey, pods ...*corev1.Pod) error {
	deployment := &appsv1.Deployment{}
	if err := c.Get(ctx, key, deployment); err != nil {
		return err
	}
	for _, pod := range pods {
		if err := patch(ctx, c, pod.DeepCopy(), `{"metadata": {"annotations": {%q: "-1000"}}}`, corev1.PodDeletionCost); err != nil {
			return err
		}
	}
	base := int(*deployment.Spec.Replicas)
	return patch(ctx, c, deployment, `{"metadata": {"annotations": {%q: %q, %q: %q}}, "spec": {"replicas": %d}}`,
		BaseReplicas, strconv.Itoa(base), TargetRevision, deployment.Annotations["deployment.kubernetes.io/revision"], base+len(pods))
}

// Observer is v0.3's webhook configuration, given how to reach whatever serves /observe-eviction.
func Observer(server admissionv1.WebhookClientConfig) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		Name: "understudy-eviction-observer",
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    "eviction-observer.understudy.sh",
			ClientConfig:            server,
			AdmissionReviewVersions: []string{"v1"},
			FailurePolicy:           new(admissionv1.Ignore),
			SideEffects:             new(admissionv1.SideEffectClassNoneOnDryRun),
			Rules: []admissionv1.RuleWithOperations{{
				Operations:  []admissionv1.OperationType{admissionv1.Create},
				APIGroups:   []string{""},
				APIVersions: []string{"v1"},
				Resources:   []string{"pods/eviction"},
			}},
		}},
	}
}

// RunFailsafe does what one run of v0.3's CronJob would at some time: it deletes a namespace's budgets whose heartbeat is older.
func RunFailsafe(ctx context.Context, c client.Client, namespace string, staleBefore time.Time) error {
	var budgets policyv1.PodDisruptionBudgetList
	if err := c.List(ctx, &budgets, client.InNamespace(namespace), client.MatchingLabels{"understudy.sh/owned": "true"}); err != nil {
		return err
	}
	for i := range budgets.Items {
		if beat, err := time.Parse(time.RFC3339, budgets.Items[i].Annotations[Heartbeat]); err == nil && beat.Before(staleBefore) {
			if err := c.Delete(ctx, &budgets.Items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func patch(ctx context.Context, c client.Client, object client.Object, format string, args ...any) error {
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}
