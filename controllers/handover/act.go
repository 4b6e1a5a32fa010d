package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/standin"
	"understudy.sh/understudy/internal/wake"
)

// act carries out a step's action. It returns the step to record, which is another if the API server said no.
func (r *Reconciler) act(ctx context.Context, move *decide.Move, step decide.Step) (decide.Step, error) {
	var err error
	switch step.Action {
	case decide.ActionBind:
		err = r.bind(ctx, move)
	case decide.ActionCreate:
		return r.create(ctx, move, step)
	case decide.ActionOwn:
		err = r.own(ctx, move.StandIn, move.Handover)
	case decide.ActionAdoptFirst:
		return r.adoptFirst(ctx, move, step)
	case decide.ActionEvictFirst:
		return r.evictFirst(ctx, move, step)
	case decide.ActionAdopt:
		err = r.adopt(ctx, move)
	case decide.ActionEvict:
		if err = r.evict(ctx, move); answered(err) {
			err = nil // The ReplicaSet will remove the original in any case.
		}
	case decide.ActionForget:
		err = kube.DeleteUnchanged(ctx, r.Client, move.Handover) // A request may just have reopened the record.
	}
	if err != nil {
		return step, fmt.Errorf("%s: %w", step.Action, err)
	}
	return step, nil
}

// answered reports whether an error is an answer from the API server that belongs in the status.
func answered(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && !wake.Stale(err)
}

func (r *Reconciler) bind(ctx context.Context, move *decide.Move) error {
	bound, workload := move.Handover.DeepCopy(), move.Workload.Owner()
	bound.Spec.PodUID = move.Pod.UID
	bound.OwnerReferences = slices.DeleteFunc(bound.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == workload.UID })
	bound.OwnerReferences = append(bound.OwnerReferences, workload)
	return r.Client.Patch(ctx, bound, client.MergeFromWithOptions(move.Handover, client.MergeFromWithOptimisticLock{}))
}

func (r *Reconciler) create(ctx context.Context, move *decide.Move, step decide.Step) (decide.Step, error) {
	cached, replicaSet := move.Workload.ReplicaSet, &appsv1.ReplicaSet{}
	if err := r.API.Get(ctx, client.ObjectKeyFromObject(cached), replicaSet); err != nil {
		return step, fmt.Errorf("reading the pod template: %w", err)
	}
	standIn := standin.Build(move.Handover, replicaSet, step.AvoidNode)
	if replicaSet.UID != cached.UID || standIn.Annotations[v1alpha1.AnnotationTemplateHash] != cached.Annotations[v1alpha1.AnnotationTemplateHash] {
		return step, apierrors.NewConflict(appsv1.Resource("replicasets"), cached.Name, errors.New("the template has just changed"))
	}
	err := r.Client.Create(ctx, standIn)
	if answered(err) {
		neighbours, gatherErr := r.neighbours(ctx, move.Handover)
		return decide.CreateFailed(move, err, neighbours, r.Clock.Now()), gatherErr
	}
	if err != nil {
		return step, fmt.Errorf("creating the stand-in: %w", err)
	}
	r.reportSurge(ctx, move, standIn)
	step.Status.StandIn.CreatedAt = &standIn.CreationTimestamp
	return step, r.own(ctx, standIn, move.Handover)
}

// own needs no lock against the scheduler's writes: the patch names both owners by UID, and a pod cannot have two controllers.
func (r *Reconciler) own(ctx context.Context, standIn *corev1.Pod, handover *v1alpha1.Handover) error {
	if kube.Controller(standIn).UID == handover.UID {
		return nil
	}
	return r.Client.Patch(ctx, standin.Owned(standIn, handover), client.StrategicMergeFrom(standIn))
}

func (r *Reconciler) adopt(ctx context.Context, move *decide.Move, options ...client.MergeFromOption) error {
	return r.Client.Patch(ctx, standin.Adopted(move.StandIn, move.Workload.ReplicaSet), client.StrategicMergeFrom(move.StandIn, options...))
}

// adoptFirst makes no third pod and no dip in the workload's status. The ReplicaSet deletes rather than evicts,
// so a dry run asks budgets and other webhooks first. The lock on the stand-in proves that it is still available.
func (r *Reconciler) adoptFirst(ctx context.Context, move *decide.Move, step decide.Step) (decide.Step, error) {
	err := r.evict(ctx, move, client.DryRunAll)
	if err != nil {
		return r.evictionFailed(move, step, err)
	}
	if err = r.markOriginal(ctx, move, v1alpha1.HandoverFinishing); err == nil {
		err = r.adopt(ctx, move, client.MergeFromWithOptimisticLock{})
	}
	if answered(err) {
		return r.evictFirst(ctx, move, decide.AdoptionFailed(move, r.Clock.Now()))
	}
	return step, err
}

func (r *Reconciler) evictFirst(ctx context.Context, move *decide.Move, step decide.Step) (decide.Step, error) {
	current := &corev1.Pod{}
	if err := r.API.Get(ctx, client.ObjectKeyFromObject(move.StandIn), current); err != nil {
		return step, fmt.Errorf("checking the stand-in: %w", err)
	}
	if current.ResourceVersion != move.StandIn.ResourceVersion {
		return step, apierrors.NewConflict(corev1.Resource("pods"), current.Name, errors.New("the stand-in has just changed"))
	}
	if err := r.evict(ctx, move); err != nil {
		return r.evictionFailed(move, step, err)
	}
	return step, r.adopt(ctx, move)
}

func (r *Reconciler) evictionFailed(move *decide.Move, step decide.Step, err error) (decide.Step, error) {
	if answered(err) {
		return decide.FinishRefused(move, err, r.Clock.Now()), nil
	}
	return step, err
}

// evict names the Handover on the Eviction, which with the operator's identity tells the webhook to let it pass.
func (r *Reconciler) evict(ctx context.Context, move *decide.Move, options ...client.SubResourceCreateOption) error {
	return kube.Evict(ctx, r.Client, move.Pod, map[string]string{v1alpha1.LabelHandover: move.Handover.Name}, options...)
}

// markOriginal gives the original the annotations that go with a phase, and takes back those that do not.
func (r *Reconciler) markOriginal(ctx context.Context, move *decide.Move, phase v1alpha1.HandoverPhase) error {
	if !kube.Active(move.Pod) || phase == v1alpha1.HandoverCompleted {
		return nil
	}
	annotations := decide.OriginalAnnotations(move.Pod, move.Handover, phase)
	if err := kube.Annotate(ctx, r.Client, move.Pod, annotations); err != nil {
		return fmt.Errorf("annotating the original: %w", err)
	}
	marked := *move.Pod
	marked.Annotations, move.Pod = annotations, &marked
	return nil
}
