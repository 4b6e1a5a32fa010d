// Package assess works out the plugin's reports from a snapshot, with the operator's own decisions.
package assess

import (
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/probe"
)

// ReasonNotCovered is why most workloads are unprotected. The operator has no word for it, having no status to put it in.
const ReasonNotCovered = "NotCovered"

// gap returns why a pod's eviction would not be held for a move, if it would not. What no Understudy
// could change comes first, so that nobody is advised to create one in vain.
func (s situation) gap() (decide.Finding, bool) {
	var webhook decide.Finding
	if s.OutOfReach {
		webhook = decide.Finding{Reason: probe.ReasonOutOfReach, Message: "the webhook's namespaceSelector leaves out its namespace"}
	} else if !s.Heard() {
		webhook = decide.Finding{Reason: probe.ReasonUnreachable, Message: "the operator does not answer"}
	}
	why, found := s.Gap(webhook)
	switch { // A table's line has less room than a condition.
	case why.Reason == decide.ReasonModeOff && s.Policy.Source == nil:
		why = decide.Finding{Reason: ReasonNotCovered, Message: "no Understudy covers it"}
	case why.Reason == decide.ReasonNoReplicaSet:
		why.Message = "only a ReplicaSet's pods can have a stand-in"
	case why.Reason == decide.ReasonOffSwitch:
		why.Message = "the off switch is on"
	case !found:
		why = decide.Finding{}
	}
	return why, found
}
