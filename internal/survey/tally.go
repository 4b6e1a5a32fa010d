package survey

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/probe"
)

// Result is what a Survey comes to. It keeps no pod or ReplicaSet alive.
type Result struct {
	// Tallies has one for each object that was asked about, by its UID.
	Tallies map[types.UID]*decide.Tally
	// Standings counts the workloads that those objects cover.
	Standings map[Standing]int
	// WakeAt is when the result would change by itself, or zero.
	WakeAt time.Time
}

// Standing is how a workload is protected, or why it is not. The reason is one of a fixed few.
type Standing struct {
	Protected bool
	Reason    string
}

// claim is one workload, as far as one object matches it. A selector may match only some of its pods.
type claim struct {
	source, workload types.UID
}

// assessment is the worst that any pod of a claim has shown.
type assessment struct {
	tally                           *decide.Tally
	name                            string
	obstacle, gap, outrankedBy      decide.Finding
	warnings                        []decide.Finding
	asked                           []string
	covered, budgeted, noReplicaSet bool
}

// counter is the state of one count.
type counter struct {
	*Survey
	Result
	webhook     decide.Finding
	assessments map[claim]*assessment
	// movesOf has the Handovers that name each pod, and originals the assessments of those pods.
	movesOf   map[string][]v1alpha1.Handover
	originals map[types.UID]*assessment
}

// Count tallies the namespace for some Understudies and ClusterUnderstudies.
func (s *Survey) Count(sources []client.Object, webhook probe.State, now time.Time) Result {
	c := counter{
		Survey: s, webhook: webhook.FaultIn(s.namespace),
		Tallies: make(map[types.UID]*decide.Tally, len(sources)), Standings: map[Standing]int{},
		assessments: map[claim]*assessment{}, movesOf: map[string][]v1alpha1.Handover{}, originals: map[types.UID]*assessment{},
	}
	for _, source := range sources {
		outage := decide.Outage(s.released, c.webhook)
		if source.GetNamespace() == "" {
			outage = decide.Outage(s.allReleased, webhook.Fault)
		}
		c.Tallies[source.GetUID()] = &decide.Tally{Source: source, Outage: outage}
	}
	for _, handover := range s.handovers {
		c.movesOf[handover.Spec.PodName] = append(c.movesOf[handover.Spec.PodName], handover)
	}
	for _, group := range s.groups {
		c.assess(group)
	}
	for _, assessment := range c.assessments {
		c.add(assessment)
	}
	c.addMoves(now)
	return c.Result
}

// assessment returns nil for a group that the source's status should not speak of. Under a selector, that is all but the
// long-lived workloads that someone might expect to be protected: the pods of Jobs would have it rewritten all day.
func (c *counter) assessment(source client.Object, group *group) *assessment {
	if source == nil || c.Tallies[source.GetUID()] == nil {
		return nil
	}
	workload := group.facts.Workload
	expected := (workload.ReplicaSet != nil || workload.Ref.Kind == kube.KindStatefulSet) && !group.facts.Config.OwnPod(group.facts.Pod)
	if !targeted(source) && !expected {
		return nil
	}
	key := claim{source.GetUID(), workload.Ref.UID}
	if c.assessments[key] == nil {
		name := workload.String()
		if source.GetNamespace() == "" {
			name = workload.Ref.Kind + " " + c.namespace.Name + "/" + workload.Ref.Name
		}
		c.assessments[key] = &assessment{tally: c.Tallies[key.source], name: name}
	}
	return c.assessments[key]
}

func (c *counter) assess(group *group) {
	winner := group.facts.Policy.Source
	for _, loser := range group.outranked {
		if lost := c.assessment(loser, group); lost != nil {
			lost.outrankedBy = first(lost.outrankedBy, decide.Finding{Reason: decide.ReasonOutranked, Message: describe(winner) + " takes precedence"})
		}
	}
	a := c.assessment(winner, group)
	if a == nil {
		return
	}
	a.covered, a.noReplicaSet = true, group.facts.Workload.ReplicaSet == nil
	a.budgeted = a.budgeted || group.facts.BehindOwnBudget()
	if obstacle, obstructed := group.facts.Obstacle(); obstructed {
		a.obstacle = first(a.obstacle, obstacle)
		return
	}
	c.warn(a, &group.facts)
	for _, pod := range group.pods {
		facts := c.factsOf(group, pod)
		if gap, found := facts.Gap(c.webhook); found {
			a.gap = first(a.gap, gap)
		}
		if facts.Handover != nil {
			c.originals[pod.UID] = a
		}
	}
}

// warn asks once for each ReplicaSet and set of budgets. Pods with labels of their own are each a group, and a warning may look at all of them.
func (c *counter) warn(a *assessment, facts *decide.Facts) {
	names := []string{facts.Workload.ReplicaSet.Name}
	for _, budget := range facts.Budgets {
		names = append(names, budget.Name)
	}
	question := strings.Join(names, " ")
	if slices.Contains(a.asked, question) {
		return
	}
	a.asked = append(a.asked, question)
	for _, warning := range c.Warnings(facts) {
		if !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
		}
	}
}

func (c *counter) factsOf(group *group, pod *corev1.Pod) decide.Facts {
	facts := group.facts
	facts.Pod, facts.Node, facts.Handover = pod, c.described[pod.Spec.NodeName], decide.Current(c.movesOf[pod.Name], pod)
	facts.Released = c.released || facts.Node.Released || decide.Released(pod)
	return facts
}

func (c *counter) add(a *assessment) {
	tally := a.tally
	if !a.covered {
		tally.Outranked.Add(a.name, a.outrankedBy)
		return
	}
	tally.Workloads++
	for _, warning := range a.warnings {
		tally.Warnings.Add(a.name, warning)
	}
	standing := Standing{Reason: cmp.Or(a.obstacle, a.gap).Reason}
	switch {
	case a.obstacle.Reason != "":
		tally.Obstacles.Add(a.name, a.obstacle)
	case a.gap.Reason != "":
		tally.Gaps.Add(a.name, a.gap)
	case a.budgeted:
		tally.Protected++
		tally.BehindBudget++
		standing = Standing{true, decide.ReasonBudget}
	default:
		tally.Protected++
		standing = Standing{true, decide.ReasonHold}
	}
	if a.noReplicaSet {
		tally.WithoutReplicaSet++
	}
	c.Standings[standing]++
}

// addMoves credits each Handover to the object that covers its original or, once that has left, its workload.
func (c *counter) addMoves(now time.Time) {
	workloads := map[types.UID]claim{}
	for key, a := range c.assessments {
		if other, taken := workloads[key.workload]; a.covered && (!taken || key.source < other.source) {
			workloads[key.workload] = key
		}
	}
	for i := range c.handovers {
		handover := &c.handovers[i]
		a, present := c.originals[handover.Spec.PodUID]
		if a = cmp.Or(a, c.assessments[workloads[decide.WorkloadOf(handover)]]); a == nil {
			continue
		}
		a.tally.Activity.Add(handover, present)
		if until := decide.InFluxUntil(handover); now.Before(until) && targeted(a.tally.Source) {
			a.tally.InFlux, c.WakeAt = true, decide.Earliest(c.WakeAt, until)
		}
		switch finding, from, stuck := decide.Stuck(handover, c.standIns[handover.Status.StandIn.Name]); {
		case stuck && now.Before(from):
			c.WakeAt = decide.Earliest(c.WakeAt, from)
		case stuck:
			a.tally.Stuck.Add(a.name, finding)
		}
	}
}

// first picks between two findings whatever the order in which the cache lists pods. Zero loses.
func first(a, b decide.Finding) decide.Finding {
	if a.Reason == "" || cmp.Or(cmp.Compare(b.Reason, a.Reason), cmp.Compare(b.Message, a.Message)) < 0 {
		return b
	}
	return a
}

func targeted(source client.Object) bool {
	understudy, ok := source.(*v1alpha1.Understudy)
	return ok && understudy.Spec.TargetRef != nil
}

func describe(source client.Object) string {
	if source.GetNamespace() == "" {
		return "ClusterUnderstudy " + source.GetName()
	}
	return "Understudy " + source.GetName()
}
