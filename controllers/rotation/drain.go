package rotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubectl/pkg/drain"

	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/record"
	"understudy.sh/understudy/internal/rotation"
	"understudy.sh/understudy/internal/store"
)

// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create

// evictionRound bounds one round of evictions, so that a webhook that hangs does not hold up the plan.
// It outlasts a webhook's default timeout, after which the API server may well go on without it.
const evictionRound = 20 * time.Second

var errReleased = errors.New("the off switch came on during the drain")

// remnant is a pod that is still on a retiring node.
type remnant struct {
	pod       *corev1.Pod
	treatment rotation.Treatment
	why       string
	// stays is true if the node may not be removed under the pod.
	stays bool
}

// drain asks once for the moves and evictions that are still needed, and returns the pods that are left.
// It lists them from the API server, so that none that has only just landed is overlooked.
func (p *pass) drain(ctx context.Context, node string, pace rotation.Pace) ([]remnant, error) {
	helper := drain.Helper{
		Ctx: ctx, Client: p.clientset, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
	}
	list, errs := helper.GetPodsForDeletion(node)
	if len(errs) > 0 {
		return nil, fmt.Errorf("listing the pods to drain from %s: %w", node, errors.Join(errs...))
	}
	var left []remnant
	for _, pod := range list.Pods() {
		treatment, err := p.treat(ctx, &pod, pace.Timeout)
		if err != nil {
			treatment = rotation.Treatment{Stays: "cannot be handed over yet: " + err.Error()}
		}
		left = append(left, remnant{pod: &pod, treatment: treatment, why: cmp.Or(treatment.Stays, "has yet to go"), stays: treatment.Stays != ""})
	}
	residents, err := p.pinnedResidents(ctx, node, left)
	if err != nil {
		return nil, err
	}
	left = append(left, residents...)
	// The off switch may have come on since this pass began. It then shows every pod as free to go, and it means that none should.
	if stopped, err := p.Cache.EverythingReleased(ctx); stopped || err != nil {
		return nil, cmp.Or(err, errReleased)
	}
	if !pace.Paused() {
		p.evict(ctx, left)
	}
	return left, nil
}

// treat decides about a pod, and asks for its move if it needs one.
func (p *pass) treat(ctx context.Context, pod *corev1.Pod, timeout time.Time) (rotation.Treatment, error) {
	facts, err := p.Cache.Pod(ctx, pod)
	if err != nil {
		return rotation.Treatment{}, err
	}
	treatment := rotation.Treat(facts, p.rotation.Name, timeout, p.now)
	if treatment.Record == nil {
		return treatment, nil
	}
	err = record.Writer{Client: p.Client, API: p.API}.Write(ctx, facts, treatment.Record)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		treatment.Evict, err = true, nil // With no Handover the hold would never end, so the webhook lets such a pod go.
	}
	return treatment, err
}

// pinnedResidents returns the pinned pods that the drain library skips. They would end with the node all the same.
func (p *pass) pinnedResidents(ctx context.Context, node string, drained []remnant) (found []remnant, _ error) {
	pods, err := p.Cache.Pods(ctx, "", store.OnNode(node))
	if err != nil {
		return nil, err
	}
	for i := range pods {
		if slices.ContainsFunc(drained, func(r remnant) bool { return r.pod.UID == pods[i].UID }) {
			continue
		}
		facts, err := p.Cache.Coverage(ctx, &pods[i])
		if err != nil {
			return nil, err
		}
		if treatment := rotation.TreatResident(facts, p.now); treatment.Stays != "" {
			found = append(found, remnant{pod: &pods[i], treatment: treatment, why: treatment.Stays, stays: true})
		}
	}
	return found, nil
}

// evict notes each answer on its remnant. It asks for all at once, so that slow answers cannot use up the turn of the others.
func (p *pass) evict(ctx context.Context, left []remnant) {
	ctx, cancel := context.WithTimeout(ctx, evictionRound)
	defer cancel()
	holding := slices.ContainsFunc(left, func(r remnant) bool { return r.stays && r.pod.DeletionTimestamp == nil })
	var evictions sync.WaitGroup
	for i := range left {
		r := &left[i]
		if !r.treatment.Evict || r.treatment.Last && holding {
			continue
		}
		evictions.Go(func() {
			// The library's own eviction has no UID precondition, and could take a StatefulSet's next pod on another node.
			switch err := kube.Evict(ctx, p.Client, r.pod, nil); {
			case err == nil || apierrors.IsNotFound(err):
				r.why, r.stays = "is shutting down", true
			case !r.stays:
				r.why, r.stays = "cannot be evicted: "+err.Error(), rotation.MustAskAgain(err)
			}
		})
	}
	evictions.Wait()
}
