package decide

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Finding is something for a person to know: a constant reason, and a message that says what to do.
type Finding struct {
	Reason, Message string
}

// Why a pod cannot be handed over.
const (
	ReasonNoReplicaSet    = "NoReplicaSet"
	ReasonBoundToNode     = "BoundToNode"
	ReasonExclusiveVolume = "ExclusiveVolume"
	ReasonNoOverlap       = "NoOverlap"
)

// Obstacle returns why the pod cannot be handed over, if it cannot.
func (f *Facts) Obstacle() (Finding, bool) {
	replicaSet := f.Workload.ReplicaSet
	if replicaSet == nil || replicaSet.DeletionTimestamp != nil {
		return Finding{ReasonNoReplicaSet, fmt.Sprintf("only a ReplicaSet's pods can have a stand-in, and this one belongs to %s", f.Workload)}, true
	}
	template := &replicaSet.Spec.Template.Spec
	if template.NodeName != "" {
		return Finding{ReasonBoundToNode, fmt.Sprintf("its template binds it to node %s", template.NodeName)}, true
	}
	for _, claim := range f.Claims {
		if exclusive(claim, template) {
			return Finding{ReasonExclusiveVolume, fmt.Sprintf("claim %s is %v, so two nodes cannot use it at once", claim.Name, claim.Spec.AccessModes)}, true
		}
	}
	if strategy := forbidsOverlap(f.Workload.Deployment); strategy != "" && !f.Policy.AllowOverlap {
		return Finding{ReasonNoOverlap, fmt.Sprintf("its strategy (%s) forbids an extra pod; set allowOverlap if one is safe", strategy)}, true
	}
	return Finding{}, false
}

func exclusive(claim *corev1.PersistentVolumeClaim, template *corev1.PodSpec) bool {
	modes := claim.Spec.AccessModes
	if slices.Contains(modes, corev1.ReadWriteMany) {
		return false
	}
	written := slices.ContainsFunc(template.Volumes, func(volume corev1.Volume) bool {
		source := volume.PersistentVolumeClaim
		return source != nil && source.ClaimName == claim.Name && !source.ReadOnly
	})
	return !slices.Contains(modes, corev1.ReadOnlyMany) || (len(modes) > 1 && written)
}

func forbidsOverlap(deployment *appsv1.Deployment) string {
	if deployment == nil {
		return ""
	}
	strategy := deployment.Spec.Strategy
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return "Recreate"
	}
	if strategy.RollingUpdate != nil && strategy.RollingUpdate.MaxSurge != nil {
		if surge, err := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, 1, true); err == nil && surge == 0 {
			return "maxSurge: 0"
		}
	}
	return ""
}
