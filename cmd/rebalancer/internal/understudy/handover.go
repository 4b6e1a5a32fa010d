package understudy

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Handover is one pod's move, as far as it matters here.
type Handover struct {
	Metadata struct {
		Namespace  string `json:"namespace"`
		Generation int64  `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		PodName string    `json:"podName"`
		PodUID  types.UID `json:"podUID"`
		Trigger string    `json:"trigger"`
	} `json:"spec"`
	Status struct {
		Phase              string `json:"phase"`
		ObservedGeneration int64  `json:"observedGeneration"`
		StandIn            struct {
			Name string `json:"name"`
		} `json:"standIn"`
	} `json:"status"`
}

// Moving reports whether the original is on its way out. A new request reopens a Handover that had ended,
// and an early start removes nothing until an eviction claims it.
func (h *Handover) Moving() bool {
	ended := slices.Contains([]string{HandoverCompleted, HandoverRelaxed, HandoverCalledOff}, h.Status.Phase)
	return h.Spec.Trigger != TriggerEarlyStart && (!ended || h.Status.ObservedGeneration != h.Metadata.Generation)
}

// Completed reports whether the stand-in has taken the original's place.
func (h *Handover) Completed() bool { return h.Status.Phase == HandoverCompleted }

// Failed reports whether the move ended with the original in place.
func (h *Handover) Failed() bool {
	return h.Status.Phase == HandoverRelaxed || h.Status.Phase == HandoverCalledOff
}

// Rebalances reports whether a descheduler asked for the move.
func (h *Handover) Rebalances() bool { return h.Spec.Trigger == TriggerDescheduler }
