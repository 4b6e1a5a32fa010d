package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A refused eviction has one of these as the type of its only cause, in the details of the 429.
// Programs read the cause; the message is for people. A dry run gets the same cause as the real eviction would.
const (
	// CauseHandoverStarted means that this eviction has started, or claimed, a move.
	CauseHandoverStarted metav1.CauseType = "HandoverStarted"
	// CauseHandoverInProgress means that the pod was moving already.
	CauseHandoverInProgress metav1.CauseType = "HandoverInProgress"
	// CauseStandIn means that the pod is the stand-in of a move that has yet to finish.
	CauseStandIn metav1.CauseType = "StandIn"
	// CausePinned means that the pod is pinned.
	CausePinned metav1.CauseType = "Pinned"
	// CauseBackingOff means that an optional move of the pod failed a short while ago.
	CauseBackingOff metav1.CauseType = "BackingOff"
	// CauseTooManyMoves means that the operator's --max-optional-handovers is reached.
	CauseTooManyMoves metav1.CauseType = "TooManyMoves"
	// CauseProbe means that the pod has ProbePodName.
	CauseProbe metav1.CauseType = "Probe"
)
