// Package record writes requests for a move into Handovers.
package record

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
)

// +kubebuilder:rbac:groups=apps.understudy.sh,resources=handovers,verbs=get;create;patch

// Writer writes Handovers.
type Writer struct {
	// Client's reads wait until the cache has its own writes.
	Client client.Client
	// API reads past the cache.
	API client.Reader
}

// Write stores what Facts.Record returned.
func (w Writer) Write(ctx context.Context, facts *decide.Facts, wanted *v1alpha1.Handover) error {
	if facts.Handover != nil {
		return w.claim(ctx, facts.Handover, wanted)
	}
	earlier, err := w.create(ctx, wanted)
	if earlier == nil {
		return err
	}
	// Someone else was first, and may have asked for less: an early start, just before the eviction that it anticipates.
	fresh := *facts
	fresh.Handover = earlier
	if claimed := fresh.Record(wanted.Spec.Request, decide.RequestedAt(wanted)); claimed != nil {
		return w.claim(ctx, earlier, claimed)
	}
	return nil
}

// create returns the Handover that has the name already, if there is one. The facts may predate even this process's own write.
func (w Writer) create(ctx context.Context, wanted *v1alpha1.Handover) (earlier *v1alpha1.Handover, err error) {
	if earlier, err = gather.Get[v1alpha1.Handover](ctx, w.Client, wanted.Namespace, wanted.Name); earlier != nil || err != nil {
		return earlier, err
	}
	if err := w.Client.Create(ctx, wanted.DeepCopy()); !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	earlier = &v1alpha1.Handover{}
	if err := w.API.Get(ctx, client.ObjectKeyFromObject(wanted), earlier); err != nil {
		return nil, overtaken(err)
	}
	return earlier, nil
}

// claim lets an eviction win any race, since it may never be repeated.
// The requests that Understudy makes by itself yield, so that they cannot overwrite one.
func (w Writer) claim(ctx context.Context, current, wanted *v1alpha1.Handover) error {
	var options []client.MergeFromOption
	if wanted.Spec.Trigger == v1alpha1.TriggerEarlyStart || wanted.Spec.Trigger == v1alpha1.TriggerNodeDeadline {
		options = append(options, client.MergeFromWithOptimisticLock{})
	}
	return overtaken(w.Client.Patch(ctx, wanted.DeepCopy(), client.MergeFromWithOptions(current, options...)))
}

// overtaken reports a Handover that was deleted meanwhile as a conflict, to tell it from a cluster that has no such kind.
func overtaken(err error) error {
	if apierrors.IsNotFound(err) {
		return apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("handovers").GroupResource(), "", fmt.Errorf("deleted meanwhile: %w", err))
	}
	return err
}
