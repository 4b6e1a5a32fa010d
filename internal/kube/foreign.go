package kube

// Names that belong to other projects.
const (
	// AnnotationSafeToEvict, "false", keeps cluster-autoscaler off a pod's node.
	AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// AnnotationDoNotDisrupt, "true", keeps Karpenter off a pod's node.
	AnnotationDoNotDisrupt = "karpenter.sh/do-not-disrupt"
	// AnnotationKarpenterTermination is when Karpenter will end a node whatever is on it.
	AnnotationKarpenterTermination = "karpenter.sh/nodeclaim-termination-timestamp"
	// LabelKarpenterNodePool is on every node that Karpenter manages.
	LabelKarpenterNodePool = "karpenter.sh/nodepool"
	// LabelRolloutHash tells the revisions of an Argo Rollout apart.
	LabelRolloutHash = "rollouts-pod-template-hash"
	// AnnotationRequestEvictOnly opts a pod into the descheduler's evictions in the background.
	AnnotationRequestEvictOnly = "descheduler.alpha.kubernetes.io/request-evict-only"
	// AnnotationEvictionInProgress tells the descheduler that such an eviction is under way.
	AnnotationEvictionInProgress = "descheduler.alpha.kubernetes.io/eviction-in-progress"
)
