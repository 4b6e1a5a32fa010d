package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/controllers/takeover"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/kube"
)

func (c *Cleaner) deployments(ctx context.Context) error {
	deployments, err := c.find[appsv1.DeploymentList](ctx, func(deployment *appsv1.Deployment) bool { return takeover.Marked(deployment) })
	err = errors.Join(err, each(deployments, func(deployment *appsv1.Deployment) error { return c.endSurge(ctx, deployment) }))
	if c.dryRun {
		return err
	}
	return errors.Join(err, c.awaitController(ctx, deployments))
}

// awaitController waits until their controller has seen the Deployments as they are. Until then it may copy their marks to a ReplicaSet.
func (c *Cleaner) awaitController(ctx context.Context, deployments []*appsv1.Deployment) error {
	const poll, patience = 100 * time.Millisecond, time.Minute
	for _, deployment := range deployments {
		key := client.ObjectKeyFromObject(deployment)
		err := wait.PollUntilContextTimeout(ctx, poll, patience, true, func(ctx context.Context) (bool, error) {
			current, err := gather.Get[appsv1.Deployment](ctx, c.client, key.Namespace, key.Name)
			return current == nil || current.Status.ObservedGeneration >= current.Generation, err
		})
		if err != nil {
			return fmt.Errorf("waiting for the controller manager to see the change to Deployment %s: %w", key, err)
		}
	}
	return nil
}

// endSurge does not wait for v0.3's extra pod. A ReplicaSet removes unready pods first, so as many stay Ready as were before the surge.
func (c *Cleaner) endSurge(ctx context.Context, deployment *appsv1.Deployment) error {
	surge, err := c.surgeOf(ctx, deployment)
	if err != nil {
		return err
	}
	if base, kept := surge.Base(); kept != nil {
		_ = c.report(deployment, fmt.Sprintf("replicas left at %d: %v", base, kept), nil) // Fails only if given an error.
	} else if base != *deployment.Spec.Replicas {
		if err := c.report(deployment, fmt.Sprintf("replicas lowered to %d", base), surge.Lower(ctx, c.client)); err != nil {
			return err
		}
	}
	if err := each(surge.Doomed(), func(pod *corev1.Pod) error { return c.annotate(ctx, pod, takeover.WithoutCost(pod)) }); err != nil {
		return err
	}
	return c.annotate(ctx, surge.Deployment, takeover.WithoutMarks(surge.Deployment))
}

func (c *Cleaner) surgeOf(ctx context.Context, deployment *appsv1.Deployment) (*takeover.Surge, error) {
	selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := c.client.List(ctx, &pods, client.InNamespace(deployment.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	surge := &takeover.Surge{Deployment: deployment, Pods: slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return kube.Controller(&pod).Name != deployment.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	})}
	target := v1alpha1.TargetRef{Kind: kube.KindDeployment, Name: deployment.Name}
	understudies, err := c.find[v1alpha1.UnderstudyList](ctx, func(understudy *v1alpha1.Understudy) bool {
		return understudy.Spec.TargetRef != nil && *understudy.Spec.TargetRef == target
	}, client.InNamespace(deployment.Namespace))
	if len(understudies) > 0 {
		surge.Policy = decide.PolicyOf(understudies[0], decide.DefaultConfig())
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return surge, nil
	}
	return surge, err
}

func (c *Cleaner) replicaSets(ctx context.Context) error {
	replicaSets, err := c.find[appsv1.ReplicaSetList](ctx, func(replicaSet *appsv1.ReplicaSet) bool { return takeover.Marked(replicaSet) })
	return errors.Join(err, each(replicaSets, func(replicaSet *appsv1.ReplicaSet) error {
		return c.annotate(ctx, replicaSet, takeover.WithoutMarks(replicaSet))
	}))
}
