package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterUnderstudy protects pods across namespaces, wherever no Understudy covers them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=understudy-all
// +kubebuilder:printcolumn:name="Protected",type=string,JSONPath=`.status.conditions[?(@.type=="Protected")].status`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.status.mode`
// +kubebuilder:printcolumn:name="Workloads",type=integer,JSONPath=`.status.workloads`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.conditions[?(@.status=="False")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterUnderstudy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to protect, and how.
	Spec ClusterUnderstudySpec `json:"spec"`
	// Status says whether it is protected, and what is being held.
	// +optional
	Status ProtectionStatus `json:"status,omitzero"`
}

// ClusterUnderstudySpec says what to protect across the cluster, and how.
type ClusterUnderstudySpec struct {
	// NamespaceSelector picks namespaces by label; the default is all of them.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// Selector picks pods by label; the default is all of them.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`

	// MaxReplicas protects only workloads with at most this many replicas. It does not limit pins.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`

	Settings `json:",inline"`
}

// ClusterUnderstudyList is a list of ClusterUnderstudies.
// +kubebuilder:object:root=true
type ClusterUnderstudyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterUnderstudy `json:"items"`
}

func init() { register(&ClusterUnderstudy{}, &ClusterUnderstudyList{}) }
