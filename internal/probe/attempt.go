package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubectl/pkg/util/podutils"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// attempt is the outcome of one probe.
type attempt struct {
	webhooks Webhooks
	// fault is zero if the webhook answered.
	fault decide.Finding
	// mixed is true if the next call may go to another version of the operator. v0.3 admits everything.
	mixed bool
}

// Send asks for the eviction of the reserved name, as a dry run. It returns whether the webhook answered,
// and an error if something else did, so that there is no telling.
func Send(ctx context.Context, c client.Client, namespace string) (reached bool, err error) {
	name := metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.ProbePodName}
	err = c.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{ObjectMeta: name}, client.DryRunAll)
	if apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, v1alpha1.CauseProbe) {
		return true, nil
	}
	return false, client.IgnoreNotFound(err) // The API server looks for the pod only once the eviction is admitted.
}

func (p *Prober) attempt(ctx context.Context) (attempt, error) {
	var (
		seen observation
		err  error
	)
	if seen.webhooks, err = p.webhooks(ctx); err != nil {
		return attempt{}, err
	}
	if seen.namespace, err = p.namespace(ctx, seen.webhooks); err != nil {
		return attempt{}, err
	}
	if seen.namespace != "" {
		start := p.Clock.Now()
		seen.reached, seen.err = Send(ctx, p.Client, seen.namespace)
		seen.took = p.Clock.Since(start)
	}
	selectors, serviceErr := p.serviceSelectors(ctx, seen.webhooks)
	seen.noService = apierrors.IsNotFound(serviceErr)
	mixed, err := p.mixed(ctx, selectors)
	return attempt{seen.webhooks, seen.diagnose(), mixed || client.IgnoreNotFound(serviceErr) != nil}, err
}

func (p *Prober) webhooks(ctx context.Context) (Webhooks, error) {
	var list admissionv1.ValidatingWebhookConfigurationList
	if err := p.Cache.Reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("reading the webhook configurations: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b admissionv1.ValidatingWebhookConfiguration) int { return cmp.Compare(a.Name, b.Name) })
	return WebhooksIn(list.Items...), nil
}

// namespace prefers the operator's own, where no tenant's policy gets in the way.
func (p *Prober) namespace(ctx context.Context, webhooks Webhooks) (string, error) {
	namespaces, err := store.All[corev1.Namespace](ctx, p.Cache.Lister, "")
	return Where(namespaces, webhooks.Reach, p.Cache.Config.Namespace), err
}

// serviceSelectors also returns the last error that it met.
func (p *Prober) serviceSelectors(ctx context.Context, webhooks Webhooks) (selectors []labels.Selector, lastErr error) {
	for i := range webhooks {
		ref := webhooks[i].ClientConfig.Service
		if ref == nil || ref.Namespace != p.Cache.Config.Namespace {
			continue
		}
		var service corev1.Service
		if err := p.API.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &service); err != nil {
			lastErr = err
		} else if len(service.Spec.Selector) > 0 {
			selectors = append(selectors, labels.SelectorFromSet(service.Spec.Selector))
		}
	}
	return selectors, lastErr
}

func (p *Prober) mixed(ctx context.Context, services []labels.Selector) (bool, error) {
	namespace := p.Cache.Config.Namespace
	pods, err := p.Cache.Pods(ctx, namespace)
	if err != nil {
		return false, err
	}
	neighbours := make([]neighbour, len(pods))
	for i := range pods {
		workload, err := p.Cache.Workload(ctx, namespace, kube.Controller(&pods[i]))
		if err != nil {
			return false, err
		}
		neighbours[i] = neighbour{&pods[i], workload.Ref.UID}
	}
	return mixedVersions(neighbours, services, p.Cache.Config), nil
}

// neighbour is a pod in the operator's namespace.
type neighbour struct {
	pod      *corev1.Pod
	workload types.UID
}

// mixedVersions reports whether pods of several ReplicaSets may answer. An older version's pods may
// lack today's labels, so they are known by their Deployment, or by the Service that selects them.
func mixedVersions(neighbours []neighbour, services []labels.Selector, config decide.Config) bool {
	ours, replicaSets := sets.New[types.UID](), sets.New[types.UID]()
	for _, n := range neighbours {
		if config.OwnPod(n.pod) || slices.ContainsFunc(services, func(service labels.Selector) bool { return service.Matches(labels.Set(n.pod.Labels)) }) {
			ours.Insert(n.workload)
		}
	}
	for _, n := range neighbours {
		if ours.Has(n.workload) && serving(n.pod) {
			replicaSets.Insert(kube.Controller(n.pod).UID)
		}
	}
	return replicaSets.Len() > 1
}

// serving includes a terminating pod that is still Ready: the API server keeps its connections to it.
func serving(pod *corev1.Pod) bool {
	return podutils.IsPodReady(pod)
}
