// Package understudy is all that the rebalancer knows of the operator: its answers to evictions, its Handovers and its marks on pods.
//
// It cannot import the operator's API, which needs newer Kubernetes libraries than the descheduler builds with.
package understudy

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// These repeat constants of api/v1alpha1 under the same names, and a test compares them.
const (
	CauseHandoverStarted metav1.CauseType = "HandoverStarted"
	CauseTooManyMoves    metav1.CauseType = "TooManyMoves"
	CauseProbe           metav1.CauseType = "Probe"

	AnnotationPinnedAt = "understudy.sh/pinned-at"
	AnnotationRelease  = "understudy.sh/release"

	LabelHandover = "understudy.sh/handover"
	ProbePodName  = "probe.understudy.sh"

	TriggerDescheduler = "Descheduler"
	TriggerEarlyStart  = "EarlyStart"

	HandoverCompleted = "Completed"
	HandoverRelaxed   = "Relaxed"
	HandoverCalledOff = "CalledOff"
)
