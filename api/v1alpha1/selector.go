package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// LabelSelector is the standard label selector, with the bounds that let the API server refuse a bad one.
// An empty selector matches everything.
// +structType=atomic
type LabelSelector struct {
	// MatchLabels lists labels that must all be present with these values.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="every key must be a valid label key"
	// +optional
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions lists requirements that must all be met.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// LabelRequirement relates a label to a set of values.
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values; Exists and DoesNotExist take none",fieldPath=".values"
type LabelRequirement struct {
	// Key is the label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	Key string `json:"key"`

	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// Values are the values for In and NotIn.
	// +kubebuilder:validation:MaxItems=4096
	// +listType=atomic
	// +optional
	Values []LabelValue `json:"values,omitempty"`
}

// Standard returns the selector as Kubernetes' own type. Nil is the same as an empty one.
func (s *LabelSelector) Standard() *metav1.LabelSelector {
	standard := &metav1.LabelSelector{}
	if s == nil {
		return standard
	}
	for key, value := range s.MatchLabels {
		metav1.AddLabelToSelector(standard, key, string(value))
	}
	for _, requirement := range s.MatchExpressions {
		converted := metav1.LabelSelectorRequirement{Key: requirement.Key, Operator: requirement.Operator}
		for _, value := range requirement.Values {
			converted.Values = append(converted.Values, string(value))
		}
		standard.MatchExpressions = append(standard.MatchExpressions, converted)
	}
	return standard
}

// Compile returns the selector in the form that matches labels. One that is not valid matches nothing.
func (s *LabelSelector) Compile() labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s.Standard())
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// Matches reports whether the selector matches a set of labels.
func (s *LabelSelector) Matches(set map[string]string) bool {
	return s.Compile().Matches(labels.Set(set))
}

// Empty reports whether the selector has no requirement.
func (s *LabelSelector) Empty() bool {
	return s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0
}
