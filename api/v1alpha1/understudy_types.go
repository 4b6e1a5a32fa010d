package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Understudy protects pods in its namespace: their eviction is held until a stand-in is available on another node.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=understudy-all
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.targetRef.name`
// +kubebuilder:printcolumn:name="Protected",type=string,JSONPath=`.status.conditions[?(@.type=="Protected")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Mechanism",type=string,JSONPath=`.status.mechanism`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.conditions[?(@.status=="False")].reason`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.status.mode`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Understudy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to protect, and how.
	Spec UnderstudySpec `json:"spec"`
	// Status says whether it is protected, and what is being held.
	// +optional
	Status ProtectionStatus `json:"status,omitzero"`
}

// UnderstudySpec says what to protect, and how.
// +kubebuilder:validation:XValidation:rule="!(has(self.targetRef) && has(self.selector))",message="set targetRef or selector, not both",fieldPath=".selector"
// +kubebuilder:validation:XValidation:rule="has(self.targetRef) || has(self.selector) || has(self.pin)",message="set targetRef or selector; selector: {} is the whole namespace",fieldPath=".targetRef"
type UnderstudySpec struct {
	// TargetRef names one workload. Its pods are matched through their owners, never by labels.
	// +optional
	TargetRef *TargetRef `json:"targetRef,omitempty"`

	// Selector picks pods by label, instead of targetRef; {} is the whole namespace.
	// With neither, the object only pins.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`

	Settings `json:",inline"`
}

// TargetRef names a workload in the same namespace.
type TargetRef struct {
	// Kind is the workload's kind. Pods of a Deployment, Rollout or ReplicaSet can be handed over;
	// those of a StatefulSet, DaemonSet or Job can only be pinned.
	// +kubebuilder:default=Deployment
	// +kubebuilder:validation:Enum=Deployment;Rollout;ReplicaSet;StatefulSet;DaemonSet;Job
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name is the workload's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// UnderstudyList is a list of Understudies.
// +kubebuilder:object:root=true
type UnderstudyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Understudy `json:"items"`
}

func init() { register(&Understudy{}, &UnderstudyList{}) }
