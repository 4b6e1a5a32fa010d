package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Marks that a NodeRotation puts on nodes.
const (
	// AnnotationRotation names the NodeRotation that the node's other marks belong to.
	AnnotationRotation = "understudy.sh/rotation"
	// AnnotationRotateAt is when the node's retirement begins, in RFC 3339.
	AnnotationRotateAt = "understudy.sh/rotate-at"
	// AnnotationRetirement is "draining" during the node's retirement, and "drained" once removal None has ended it.
	AnnotationRetirement = "understudy.sh/retirement"
	// AnnotationCordoned is "true" if the node's cordon is the rotation's own, and so is the rotation's to lift.
	AnnotationCordoned = "understudy.sh/cordoned"
)

// Conditions of a NodeRotation.
const (
	// ConditionPlanned is true when every selected node has a time.
	ConditionPlanned = "Planned"
	// ConditionRotating is true when nodes are retired as their times come.
	ConditionRotating = "Rotating"
)

// NodeRotation retires short-lived nodes one at a time, at chosen hours, before the cloud takes them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=understudy-all
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Planned",type=string,JSONPath=`.status.conditions[?(@.type=="Planned")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Rotating")].reason`
// +kubebuilder:printcolumn:name="Retiring",type=string,JSONPath=`.status.retiring.node`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.plan[0].time`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeRotation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which nodes to retire, when and how.
	Spec NodeRotationSpec `json:"spec"`
	// Status holds the plan, and how far it has come.
	// +optional
	Status NodeRotationStatus `json:"status,omitzero"`
}

// NodeRotationSpec says which nodes to retire, when and how.
// +kubebuilder:validation:XValidation:rule="duration(self.drainTimeout) < duration(self.lifetime)",message="drainTimeout (10m by default) must be shorter than lifetime",fieldPath=".drainTimeout"
// +kubebuilder:validation:XValidation:rule="!has(self.minAge) || duration(self.minAge) < duration(self.lifetime)",message="minAge must be shorter than lifetime",fieldPath=".minAge"
type NodeRotationSpec struct {
	// NodeSelector picks the nodes by label; {} is all of them.
	// A node that several NodeRotations select belongs to the first by name.
	NodeSelector LabelSelector `json:"nodeSelector"`

	// Lifetime is the age at which the cloud takes a node, such as 24h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s') && duration(self) <= duration('8760h')",message="must be from 1s to 8760h, in the units h, m and s, such as 24h or 1h30m"
	Lifetime metav1.Duration `json:"lifetime"`

	// MinAge is the age below which no node is retired. The default is half of the lifetime, or the age
	// by which half of the allowed hours in the node's life have passed, if that comes sooner.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self) <= duration('8760h')",message="must be from 0s to 8760h, in the units h, m and s, such as 12h or 1h30m"
	// +optional
	MinAge *metav1.Duration `json:"minAge,omitempty"`

	// AllowedHours are the times of day at which nodes may be retired. Leave it out to allow the whole day.
	// +kubebuilder:validation:MaxItems=24
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="an empty list allows no hour; leave allowedHours out to allow the whole day"
	// +listType=atomic
	// +optional
	AllowedHours []Hours `json:"allowedHours,omitzero"`

	// ForbiddenHours are taken out of the allowed hours.
	// +kubebuilder:validation:MaxItems=24
	// +listType=atomic
	// +optional
	ForbiddenHours []Hours `json:"forbiddenHours,omitempty"`

	// TimeZone is the IANA time zone of the hours, such as Europe/Berlin.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][-+/_A-Za-z0-9]*$') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",message="must be an IANA time zone with its own capitals, such as Europe/Berlin or UTC"
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// MinInterval is the least time between the beginnings of two retirements.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s') && duration(self) <= duration('8760h')",message="must be from 1s to 8760h, in the units h, m and s, such as 2h or 1h30m"
	// +optional
	MinInterval metav1.Duration `json:"minInterval,omitzero"`

	// DrainTimeout is the time that the plan sets aside for a drain. After it the node is removed although
	// a budget still refuses an eviction, but never under a pod that is pinned, held or in its grace period.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self) >= duration('1s') && duration(self) <= duration('8760h')",message="must be from 1s to 8760h, in the units h, m and s, such as 10m or 300s"
	// +optional
	DrainTimeout metav1.Duration `json:"drainTimeout,omitzero"`

	// Removal is what follows the drain: None leaves the node cordoned, DeleteNode deletes the Node object,
	// and DeleteGCEInstance deletes its Compute Engine instance as well. The last two need the node-removal component.
	// +kubebuilder:default=None
	// +optional
	Removal Removal `json:"removal,omitempty"`

	// Suspend retires no node, and calls off a drain in progress. The plan is still made.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Hours are ranges of the day, separated by commas: "12:00 - 17:00", "22:00-4:00, 9am to 11am".
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule=`self.matches(r'(?i)^[\s\pZ,;]*((([01]?\d|2[0-3])[:.][0-5]\d[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(([01]?\d|2[0-3])[:.][0-5]\d|24[:.]00)|(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m)[\s\pZ]*([,;\n][\s\pZ,;]*|$))+$')`,message="must be one or more ranges such as 9:00 - 17:00 or 9am - 5pm, separated by commas, with times from 0:00 to 24:00"
type Hours string

// Removal is what follows a node's drain.
// +kubebuilder:validation:Enum=None;DeleteNode;DeleteGCEInstance
type Removal string

const (
	// RemovalNone leaves the node drained and cordoned.
	RemovalNone Removal = "None"
	// RemovalDeleteNode deletes the Node object.
	RemovalDeleteNode Removal = "DeleteNode"
	// RemovalDeleteGCEInstance deletes the node's Compute Engine instance, then the Node object.
	RemovalDeleteGCEInstance Removal = "DeleteGCEInstance"
)

// MaxListedNodes bounds each list in a NodeRotation's status, so that the object always fits in etcd.
const MaxListedNodes = 1000

// NodeRotationStatus holds the plan, and how far it has come.
type NodeRotationStatus struct {
	// Nodes is how many nodes belong to this rotation.
	// +optional
	Nodes int32 `json:"nodes"`

	// Plan lists the next 1,000 retirements, soonest first.
	// +listType=atomic
	// +optional
	Plan []PlannedRetirement `json:"plan,omitempty"`

	// Unplanned lists the first 1,000 nodes that do not fit, and why.
	// +listType=atomic
	// +optional
	Unplanned []UnplannedNode `json:"unplanned,omitempty"`

	// Retiring is the retirement in progress.
	// +optional
	Retiring *Retirement `json:"retiring,omitempty"`

	// AwaitingReplacement is the last retirement, until its capacity has come back.
	// +optional
	AwaitingReplacement *Retirement `json:"awaitingReplacement,omitempty"`

	// LastRetirementTime is when the last retirement began.
	// +optional
	LastRetirementTime *metav1.Time `json:"lastRetirementTime,omitempty"`

	// RuleHash identifies the settings that the nodes' times were chosen under. When it changes they are chosen anew.
	// +optional
	RuleHash string `json:"ruleHash,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Planned and Rotating.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PlannedRetirement is one node's place in the plan.
type PlannedRetirement struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Time is when its retirement begins.
	Time metav1.Time `json:"time"`
	// Expires is when its lifetime ends. It is before the time if the node is overdue.
	Expires metav1.Time `json:"expires"`
}

// UnplannedReason says why a node has no place in the plan.
type UnplannedReason string

const (
	// UnplannedNoAllowedHours means that no allowed hour is left between the node's minimum age and its end.
	UnplannedNoAllowedHours UnplannedReason = "NoAllowedHours"
	// UnplannedNoRoom means that every allowed time is within minInterval of another retirement.
	UnplannedNoRoom UnplannedReason = "NoRoom"
)

// UnplannedNode is a node that has no place in the plan.
type UnplannedNode struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Expires is when its lifetime ends.
	Expires metav1.Time `json:"expires"`
	// Reason is NoAllowedHours or NoRoom.
	Reason UnplannedReason `json:"reason"`
	// Message says the same for people, with what would help.
	Message string `json:"message"`
}

// Retirement is the record of one node's retirement, from which a new leader resumes it.
type Retirement struct {
	// Node is the node's name.
	Node string `json:"node"`
	// UID tells the node from a replacement with the same name.
	UID types.UID `json:"uid"`
	// Since is when the retirement began.
	Since metav1.Time `json:"since"`
	// Ended is when it ended, if it has.
	// +optional
	Ended metav1.Time `json:"ended,omitzero"`
	// Capacity is how many of the rotation's nodes were Ready and schedulable then.
	Capacity int32 `json:"capacity"`
	// Stranded names the pods that were still on the node as its removal began.
	// +optional
	Stranded string `json:"stranded,omitempty"`
	// Operation is the Compute Engine operation that is deleting the node's instance.
	// +optional
	Operation string `json:"operation,omitempty"`
	// FailedOperations counts those that have failed.
	// +optional
	FailedOperations int32 `json:"failedOperations,omitempty"`
}

// NodeRotationList is a list of NodeRotations.
// +kubebuilder:object:root=true
type NodeRotationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeRotation `json:"items"`
}

func init() { register(&NodeRotation{}, &NodeRotationList{}) }
