package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Handover is one pod's move: a stand-in starts elsewhere, and the original leaves once it is available.
// Understudy records one for each held eviction. Create one with spec.podName alone to move a pod by hand.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas
// +kubebuilder:resource:categories=understudy-all
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters, since it labels the stand-in"
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.spec.podName`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodeName`
// +kubebuilder:printcolumn:name="Trigger",type=string,JSONPath=`.spec.trigger`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Deadline",type=string,JSONPath=`.status.deadline`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Stand-in",type=string,JSONPath=`.status.standIn.name`,priority=1
// +kubebuilder:printcolumn:name="Requested by",type=string,JSONPath=`.spec.requestedBy`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Handover struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which pod moves, and who asked.
	Spec HandoverSpec `json:"spec"`
	// Status says how far the move is, and what it waits for.
	// +optional
	Status HandoverStatus `json:"status,omitzero"`
}

// Trigger says what asked for a move.
// +kubebuilder:validation:Enum=Manual;Descheduler;Eviction;Drain;EarlyStart;NodeDeadline
type Trigger string

const (
	// TriggerManual is a Handover made by hand. The move is optional.
	TriggerManual Trigger = "Manual"
	// TriggerDescheduler is an eviction by the descheduler. The move is optional.
	TriggerDescheduler Trigger = "Descheduler"
	// TriggerEviction is an eviction with no drain behind it, such as the Vertical Pod Autoscaler's.
	TriggerEviction Trigger = "Eviction"
	// TriggerDrain is an eviction from a node that is cordoned or has a drain taint.
	TriggerDrain Trigger = "Drain"
	// TriggerEarlyStart is a draining node, before any eviction of this pod. The original stays until one comes.
	TriggerEarlyStart Trigger = "EarlyStart"
	// TriggerNodeDeadline is a node that is going to end at a known time.
	TriggerNodeDeadline Trigger = "NodeDeadline"
)

// HandoverSpec says which pod moves, and who asked. Understudy fills in everything but podName.
type HandoverSpec struct {
	// PodName is the pod to move: the original.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Handover is for one pod; create another"
	PodName string `json:"podName"`

	// PodUID ties the Handover to one pod of that name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`

	// Replicas is always 0. It gives the Handover a scale, without which every
	// percentage or maxUnavailable budget over the stand-in would fail.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=0
	// +optional
	Replicas int32 `json:"replicas"`

	Request `json:",inline"`
}

// Request is who asked for a move, and why. A more pressing request replaces an earlier one.
type Request struct {
	// Trigger says what asked for the move: Manual, Descheduler, Eviction, Drain, EarlyStart or NodeDeadline.
	// +kubebuilder:default=Manual
	// +optional
	Trigger Trigger `json:"trigger,omitempty"`

	// RequestedAt starts the clock of the deadline. The default is the Handover's creation.
	// +optional
	RequestedAt *metav1.MicroTime `json:"requestedAt,omitempty"`

	// RequestedBy is the user whose eviction was held.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`

	// Reason is why, in the requester's words.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Reason string `json:"reason,omitempty"`

	// ManualCordon is true when the node was cordoned and had no drain taint.
	// Lifting such a cordon calls the move off.
	// +optional
	ManualCordon bool `json:"manualCordon,omitempty"`
}

// HandoverPhase is how far a move is.
type HandoverPhase string

const (
	// HandoverPending has no stand-in yet.
	HandoverPending HandoverPhase = "Pending"
	// HandoverStarting has a stand-in that is not yet available.
	HandoverStarting HandoverPhase = "Starting"
	// HandoverAvailable has an available stand-in, and waits for an eviction or for leave to finish.
	HandoverAvailable HandoverPhase = "Available"
	// HandoverFinishing has had its stand-in adopted, and waits for the original to start terminating.
	HandoverFinishing HandoverPhase = "Finishing"
	// HandoverCompleted has put the stand-in in the original's place.
	HandoverCompleted HandoverPhase = "Completed"
	// HandoverRelaxed has ended its hold with no available stand-in. The original may be evicted.
	HandoverRelaxed HandoverPhase = "Relaxed"
	// HandoverCalledOff has given up its stand-in. An original that is still there stays protected.
	HandoverCalledOff HandoverPhase = "CalledOff"
)

// Ended reports whether the move is over.
func (p HandoverPhase) Ended() bool {
	return p == HandoverCompleted || p == HandoverRelaxed || p == HandoverCalledOff
}

// HandoverReason says what a Handover waits for, or why it ended.
type HandoverReason string

// What a Handover waits for.
const (
	ReasonWaitingForTurn     HandoverReason = "WaitingForTurn"
	ReasonWaitingForQuota    HandoverReason = "WaitingForQuota"
	ReasonGaveWay            HandoverReason = "GaveWay"
	ReasonStandInLost        HandoverReason = "StandInLost"
	ReasonCreateFailed       HandoverReason = "CreateFailed"
	ReasonUnschedulable      HandoverReason = "Unschedulable"
	ReasonStandInStarting    HandoverReason = "StandInStarting"
	ReasonSettling           HandoverReason = "Settling"
	ReasonWaitingForEviction HandoverReason = "WaitingForEviction"
	ReasonWaitingForBudget   HandoverReason = "WaitingForBudget"
	ReasonFinishRefused      HandoverReason = "FinishRefused"
	ReasonOriginalLeaving    HandoverReason = "OriginalLeaving"
	ReasonPinned             HandoverReason = "Pinned"
)

// Why a Handover ended.
const (
	ReasonHandedOver       HandoverReason = "HandedOver"
	ReasonOriginalGone     HandoverReason = "OriginalGone"
	ReasonDeadlineExceeded HandoverReason = "DeadlineExceeded"
	ReasonNodeDeadline     HandoverReason = "NodeDeadline"
	ReasonStandInRefused   HandoverReason = "StandInRefused"
	ReasonReleased         HandoverReason = "Released"
	ReasonDrainEnded       HandoverReason = "DrainEnded"
	ReasonUnclaimed        HandoverReason = "Unclaimed"
	ReasonNotProtected     HandoverReason = "NotProtected"
	ReasonCannotMove       HandoverReason = "CannotMove"
	ReasonDuplicate        HandoverReason = "Duplicate"
)

// Conditions of a Handover.
const (
	// ConditionCompleted is true once the stand-in has taken the original's place.
	ConditionCompleted = "Completed"
	// ConditionProgressing is false once the move is over, whatever its outcome.
	ConditionProgressing = "Progressing"
)

// HandoverStatus says how far a move is, and what it waits for.
type HandoverStatus struct {
	// Phase is Pending, Starting, Available or Finishing, and in the end Completed, Relaxed or CalledOff.
	// +optional
	Phase HandoverPhase `json:"phase,omitempty"`

	// Reason is what the move waits for, or why it ended, in one word.
	// +optional
	Reason HandoverReason `json:"reason,omitempty"`

	// Message is the same in full, in the scheduler's or the quota's own words where they have any.
	// +optional
	Message string `json:"message,omitempty"`

	// NodeName is the original's node.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// Deadline is when the hold ends.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`

	// StandIn describes the latest stand-in.
	// +optional
	StandIn StandInStatus `json:"standIn,omitzero"`

	// Since is when the move entered its present phase and reason.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`

	// EndedAt is when the move ended.
	// +optional
	EndedAt *metav1.MicroTime `json:"endedAt,omitempty"`

	// Replicas is always 0; see spec.replicas.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Completed and Progressing.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// StandInStatus describes a Handover's latest stand-in.
type StandInStatus struct {
	// Attempt counts the stand-ins before this one. It is part of the name, so that a retry cannot make two.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`

	// Name is the stand-in's name, once it has been created.
	// +optional
	Name string `json:"name,omitempty"`

	// CreatedAt is when the latest stand-in was created.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty"`

	// ReadySince is when the stand-in last became Ready, more exactly than the pod's own condition says.
	// +optional
	ReadySince *metav1.MicroTime `json:"readySince,omitempty"`
}

// HandoverList is a list of Handovers.
// +kubebuilder:object:root=true
type HandoverList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Handover `json:"items"`
}

func init() { register(&Handover{}, &HandoverList{}) }
