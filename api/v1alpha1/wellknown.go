package v1alpha1

// Annotations that users set.
const (
	// AnnotationEvictionHold, "true" or "false" on an Understudy, chooses the hold or the budget mechanism.
	AnnotationEvictionHold = "understudy.sh/experimental-eviction-hold"
	// AnnotationEnabled, "false" on a workload, pod or namespace, opts it out of every ClusterUnderstudy.
	AnnotationEnabled = "understudy.sh/enabled"
	// AnnotationRelease, "true" on a pod, node or namespace, ends its holds and pins.
	// On the operator's own namespace it ends everything.
	AnnotationRelease = "understudy.sh/release"
)

// Marks that Understudy puts on pods.
const (
	// LabelHandover names a stand-in's Handover, until the ReplicaSet adopts it.
	LabelHandover = "understudy.sh/handover"
	// AnnotationTemplateHash identifies the pod template that a stand-in was built from.
	AnnotationTemplateHash = "understudy.sh/template-hash"
	// AnnotationMarkedBy names the Handover that has changed an original's annotations.
	AnnotationMarkedBy = "understudy.sh/marked-by"
	// AnnotationFormerCost keeps an original's own deletion cost (empty for none) while it carries the lowest.
	AnnotationFormerCost = "understudy.sh/former-deletion-cost"
	// AnnotationPinnedAt is when a pod's pin began, in RFC 3339.
	AnnotationPinnedAt = "understudy.sh/pinned-at"
	// AnnotationPinMarks lists the autoscaler annotations that a pin added, separated by commas.
	AnnotationPinMarks = "understudy.sh/pin-marks"
)

// Marks that Understudy puts on nodes.
const (
	// TaintTerminating is the sentinel's taint. Its value is when the node ends, in Unix seconds.
	TaintTerminating = "understudy.sh/terminating"
	// AnnotationSentinel is present on a node that a sentinel watches. Its value names the cloud.
	AnnotationSentinel = "understudy.sh/sentinel"
	// AnnotationEndsAt is when a node ends according to another tool, in RFC 3339.
	AnnotationEndsAt = "understudy.sh/ends-at"
)

// Marks of the budget mechanism.
const (
	// LabelOwned is "true" on the PodDisruptionBudgets that Understudy manages.
	LabelOwned = "understudy.sh/owned"
	// AnnotationRetiring hands one of those budgets over to the webhook. It is empty at first, and then has when that was seen, in RFC 3339.
	// The webhook holds that budget's pods while it is there, so that deleting it opens no gap.
	AnnotationRetiring = "understudy.sh/retiring"
)

// Marks of a surge that v0.3 left in progress.
const (
	// AnnotationBaseReplicas is a Deployment's replica count before v0.3 raised it.
	AnnotationBaseReplicas = "understudy.sh/base-replicas"
	// SurgedCost is the deletion cost of the pod that it did so for.
	SurgedCost = "-1000"
)

// Names of the installation.
const (
	// WebhookName is the name of the eviction webhook, inside its configuration.
	WebhookName = "eviction-hold.understudy.sh"
	// WebhookPath is where the webhook listens. It is v0.3's path, since both are live during an upgrade.
	WebhookPath = "/observe-eviction"
	// ProbePodName is reserved: the webhook refuses its eviction, which proves that the webhook is reachable.
	ProbePodName = "probe.understudy.sh"
	// LeaseName is the leader election Lease, in the operator's namespace.
	LeaseName = "understudy-leader"
)
