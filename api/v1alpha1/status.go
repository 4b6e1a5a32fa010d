package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Phase sums up the handovers of the pods that an Understudy or ClusterUnderstudy covers.
type Phase string

const (
	// PhaseIdle means that no pod is moving.
	PhaseIdle Phase = "Idle"
	// PhaseSurging means that a stand-in is starting, or is about to.
	PhaseSurging Phase = "Surging"
	// PhaseReleasing means that a stand-in is available and its original is being let go.
	PhaseReleasing Phase = "Releasing"
	// PhaseRelaxed means that a hold ended with no available stand-in.
	PhaseRelaxed Phase = "Relaxed"
	// PhaseUnsupported means that the pods cannot be handed over.
	PhaseUnsupported Phase = "Unsupported"
)

// Conditions of an Understudy or ClusterUnderstudy.
const (
	// ConditionTargetSupported is true when the pods can be handed over.
	ConditionTargetSupported = "TargetSupported"
	// ConditionProtected is true when an eviction now would be held.
	ConditionProtected = "Protected"
	// ConditionUnobstructed is false when something is known to delay or defeat a move, before any drain.
	ConditionUnobstructed = "Unobstructed"
)

// ProtectionStatus is the status of an Understudy or ClusterUnderstudy.
type ProtectionStatus struct {
	// Phase is Idle, Surging, Releasing, Relaxed or Unsupported.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Mode is the hostageMode in force.
	// +optional
	Mode string `json:"mode,omitempty"`

	// Mechanism is who refuses evictions now: hold (the webhook) or budget (a PodDisruptionBudget).
	// +optional
	Mechanism Mechanism `json:"mechanism,omitempty"`

	// Workloads is how many workloads this object's settings apply to.
	// +optional
	Workloads int32 `json:"workloads,omitempty"`

	// BlockedSince is when the oldest eviction that is still held was first held.
	// +optional
	BlockedSince *metav1.Time `json:"blockedSince,omitempty"`

	// LastSurgeTime is when a stand-in was last started.
	// +optional
	LastSurgeTime *metav1.Time `json:"lastSurgeTime,omitempty"`

	// LastReleaseTime is when an original was last let go.
	// +optional
	LastReleaseTime *metav1.Time `json:"lastReleaseTime,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Protected (the one to wait for), TargetSupported and Unobstructed.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
