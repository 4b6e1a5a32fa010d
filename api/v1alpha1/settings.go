package v1alpha1

// HostageMode says which evictions are held.
// +kubebuilder:validation:Enum=always;voluntary-only;off
type HostageMode string

const (
	// HostageAlways holds every eviction.
	HostageAlways HostageMode = "always"
	// HostageVoluntaryOnly holds no eviction on a node with a deadline.
	HostageVoluntaryOnly HostageMode = "voluntary-only"
	// HostageOff holds and pins nothing, and counts what would have been held.
	HostageOff HostageMode = "off"
)

// Mechanism says who refuses an eviction.
type Mechanism string

const (
	// MechanismHold has the webhook refuse it.
	MechanismHold Mechanism = "hold"
	// MechanismBudget has a PodDisruptionBudget refuse it.
	MechanismBudget Mechanism = "budget"
)

// The schema's defaults. They also apply to a hand-made Handover of a pod that nothing protects.
const (
	DefaultSurgeReplicas            = 1
	DefaultReadinessDeadlineSeconds = 600
	DefaultMinSurgeTimeSeconds      = 60
	DefaultSettleSeconds            = 2
)

// Settings say how pods are protected.
type Settings struct {
	// HostageMode says which evictions are held: always; voluntary-only, which holds none on a node with a deadline;
	// or "off" (quoted, in YAML), which holds and pins nothing and counts what would have been held.
	// +kubebuilder:default=always
	// +optional
	HostageMode HostageMode `json:"hostageMode,omitempty"`

	// SurgeReplicas is how many stand-ins one workload may have at a time; 0 is no limit.
	// It is ignored on a node with a deadline.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	SurgeReplicas *int32 `json:"surgeReplicas,omitempty"`

	// ReadinessDeadlineSeconds is the longest hold of a pod, from its first held eviction.
	// The operator's --max-hold caps it.
	// +kubebuilder:default=600
	// +kubebuilder:validation:Minimum=1
	// +optional
	ReadinessDeadlineSeconds *int32 `json:"readinessDeadlineSeconds,omitempty"`

	// MinSurgeTimeSeconds is your estimate of a pod's start-up.
	// On a node that ends sooner than this, pods are evicted at once.
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinSurgeTimeSeconds *int32 `json:"minSurgeTimeSeconds,omitempty"`

	// SettleSeconds is an extra wait once the stand-in is ready, for proxies and load balancers to catch up.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +optional
	SettleSeconds *int32 `json:"settleSeconds,omitempty"`

	// EarlyStart starts the stand-in at a cordon or drain taint, before any eviction.
	// +optional
	EarlyStart bool `json:"earlyStart,omitempty"`

	// AllowOverlap hands pods over although their Deployment's strategy is Recreate or has maxSurge 0.
	// +optional
	AllowOverlap bool `json:"allowOverlap,omitempty"`

	// Pin names pods that must not be evicted at all, for a limited time.
	// +optional
	Pin *Pin `json:"pin,omitempty"`
}

// Pin names pods that cannot be replaced, only waited for.
type Pin struct {
	// Selector picks the pods to pin, of any owner, among those that this object covers.
	Selector LabelSelector `json:"selector"`

	// MaxSeconds is the longest pin of a pod, from when it first matched. The operator's --max-pin caps it.
	// +kubebuilder:validation:Minimum=1
	MaxSeconds int32 `json:"maxSeconds"`
}
