package decide_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func TestGapAgreesWithTheWebhook(t *testing.T) {
	choices := []edit{
		cordoned, behindOurBudget,
		func(m *decide.Move) { m.Released = true },
		func(m *decide.Move) { m.Policy.Mode = v1alpha1.HostageOff },
		func(m *decide.Move) { m.Policy.Mode = v1alpha1.HostageVoluntaryOnly },
		nodeEndsIn(time.Hour),
		inTemplate(func(spec *corev1.PodSpec) { spec.NodeName = "a" }),
		func(m *decide.Move) {
			drained(m)
			m.Handover.Status.Phase, m.Handover.Status.Reason = v1alpha1.HandoverRelaxed, v1alpha1.ReasonDeadlineExceeded
		},
	}
	for chosen := range 1 << len(choices) {
		var edits []edit
		for i, choice := range choices {
			if chosen>>i&1 == 1 {
				edits = append(edits, choice)
			}
		}
		facts := &scene(edits...).Facts
		gap, found := facts.Gap(decide.Finding{})
		if verdict := decide.Answer(facts, decide.Eviction{}, noon); verdict.Held() == found {
			t.Errorf("edits %b: the gap is %q, but the answer %+v", chosen, gap.Reason, verdict)
		}
	}
}

func TestOurBudgetProtectsWithoutTheWebhook(t *testing.T) {
	g, down := NewWithT(t), decide.Finding{Reason: "Down"}
	gap, found := scene().Gap(down)
	g.Expect(found).To(BeTrue())
	g.Expect(gap).To(Equal(down))
	_, found = scene(behindOurBudget).Gap(down)
	g.Expect(found).To(BeFalse())
}

func TestConditions(t *testing.T) {
	type (
		spec  = v1alpha1.UnderstudySpec
		tally = decide.Tally
	)
	target, all := &v1alpha1.TargetRef{Kind: "Deployment", Name: "web"}, &v1alpha1.LabelSelector{}
	job, pin := &v1alpha1.TargetRef{Kind: "Job", Name: "batch"}, v1alpha1.Settings{Pin: &v1alpha1.Pin{MaxSeconds: 60}}
	listing := func(reason string) (l decide.Listing) {
		l.Add("Deployment db", decide.Finding{Reason: reason, Message: "why"})
		return l
	}
	well, down := tally{Workloads: 1, Protected: 1}, decide.Finding{Reason: "Down"}
	rigid := tally{Workloads: 1, Obstacles: listing("NoOverlap")}

	for name, test := range map[string]struct {
		spec       spec
		annotation string
		tally      tally
		// want is the phase, the mechanism, and the reasons of Protected, TargetSupported and Unobstructed, with ! for false.
		want string
	}{
		"a protected target":      {spec{TargetRef: target}, "", well, "Idle hold Hold Supported NothingInTheWay"},
		"a missing target":        {spec{TargetRef: target}, "", tally{}, "Idle hold !TargetNotFound !TargetNotFound NothingInTheWay"},
		"one that cannot move":    {spec{TargetRef: target}, "", rigid, "Unsupported hold !NoOverlap !NoOverlap NothingInTheWay"},
		"even with a pin":         {spec{TargetRef: target, Settings: pin}, "", rigid, "Unsupported hold !NoOverlap !NoOverlap NothingInTheWay"},
		"a Job":                   {spec{TargetRef: job}, "", tally{}, "Unsupported hold !NoReplicaSet !NoReplicaSet NothingInTheWay"},
		"a pinned Job":            {spec{TargetRef: job, Settings: pin}, "", tally{}, "Unsupported hold PinsOnly !NoReplicaSet NothingInTheWay"},
		"only a pin":              {spec{Settings: pin}, "", tally{}, "Idle hold PinsOnly PinsOnly NothingInTheWay"},
		"a pin and no webhook":    {spec{Settings: pin}, "", tally{Outage: down}, "Idle hold !Down PinsOnly NothingInTheWay"},
		"an empty spec":           {spec{}, "", tally{}, "Idle hold !NothingSelected !NothingSelected NothingInTheWay"},
		"targetRef and selector":  {spec{TargetRef: target, Selector: all}, "", well, "Idle hold Hold Supported !SelectorIgnored"},
		"a selector over nothing": {spec{Selector: all}, "", tally{}, "Idle hold !NoWorkloads !NoWorkloads NothingInTheWay"},
		"outranked":               {spec{Selector: all}, "", tally{Outranked: listing("Outranked")}, "Idle hold !Outranked !Outranked NothingInTheWay"},
		"a fleet with exceptions": {
			spec{Selector: all}, "", tally{Workloads: 2, Protected: 1, Obstacles: listing("NoOverlap")}, "Idle hold Hold Supported NothingInTheWay",
		},
		"no deadline": {
			spec{TargetRef: target, ReadinessDeadlineSeconds: new(int32)}, "", well, "Idle hold Hold Supported !BelowMinimum",
		},
		"mode off": {
			spec{Selector: all, HostageMode: "off"}, "", tally{Workloads: 1, Outage: down}, "Idle hold !ModeOff Supported NothingInTheWay",
		},
		"our budget, no webhook": {
			spec{TargetRef: target}, "false", tally{Workloads: 1, Protected: 1, BehindBudget: 1, Outage: down}, "Idle budget Budget Supported NothingInTheWay",
		},
		"the webhook in its place": {spec{TargetRef: target}, " False", well, "Idle hold Hold Supported NothingInTheWay"},
		"a budget with no target":  {spec{Selector: all}, "false", well, "Idle hold Hold Supported !BudgetNeedsTargetRef"},
		"an unreadable mechanism":  {spec{TargetRef: target}, "budget", well, "Idle hold Hold Supported !MechanismUnreadable"},
		"a deadline over the cap": {
			spec{TargetRef: target, ReadinessDeadlineSeconds: new(int32(3601))}, "", well, "Idle hold Hold Supported !HoldCapped",
		},
		"a pin over the cap": {spec{Pin: &v1alpha1.Pin{MaxSeconds: 86401}}, "", tally{}, "Idle hold PinsOnly PinsOnly !PinCapped"},
		"a stuck move, before any warning": {
			spec{TargetRef: target}, "",
			tally{Workloads: 1, Protected: 1, Stuck: listing("Unschedulable"), Warnings: listing("TwoBudgets"), Activity: decide.Activity{Phase: "Surging"}},
			"Surging hold Hold Supported !Unschedulable",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, understudy := NewWithT(t), &v1alpha1.Understudy{Spec: test.spec}
			if test.annotation != "" {
				metav1.SetMetaDataAnnotation(&understudy.ObjectMeta, v1alpha1.AnnotationEvictionHold, test.annotation)
			}
			test.tally.Source = understudy
			status := decide.ProtectionStatus(&test.tally, v1alpha1.ProtectionStatus{}, decide.DefaultConfig(), noon)

			got := []string{string(status.Phase), string(status.Mechanism)}
			for _, condition := range status.Conditions {
				got = append(got, map[metav1.ConditionStatus]string{"False": "!"}[condition.Status]+condition.Reason)
			}
			g.Expect(strings.Join(got, " ")).To(Equal(test.want))
			g.Expect(decide.ProtectionStatus(&test.tally, status, decide.DefaultConfig(), noon.Add(time.Hour))).To(Equal(status), "an hour later")
		})
	}
}

func TestTimesOutliveTheirHandovers(t *testing.T) {
	g, tally := NewWithT(t), decide.Tally{Source: &v1alpha1.Understudy{}}
	done := sceneHandover("done", v1alpha1.TriggerDrain, time.Hour)
	done.Status.Phase, done.Status.EndedAt = v1alpha1.HandoverCompleted, &metav1.MicroTime{Time: noon.Add(time.Millisecond)}
	tally.Activity.Add(done, false)
	tally.Activity.Add(sceneHandover("early", v1alpha1.TriggerEarlyStart, time.Hour), true)
	tally.Activity.Add(sceneHandover("held", v1alpha1.TriggerDrain, time.Minute), true)
	during := decide.ProtectionStatus(&tally, v1alpha1.ProtectionStatus{}, decide.DefaultConfig(), noon)
	g.Expect(during.BlockedSince.Time).To(Equal(before(time.Minute)))

	after := decide.ProtectionStatus(&decide.Tally{Source: tally.Source}, during, decide.DefaultConfig(), noon)
	g.Expect(after.BlockedSince).To(BeNil())
	g.Expect(after.LastReleaseTime.Time).To(Equal(noon))
}

func TestAFleetsStatusIsBoundedAndIndependentOfOrder(t *testing.T) {
	status := func(namespaces ...[]int) v1alpha1.ProtectionStatus {
		sum := decide.Tally{Source: &v1alpha1.ClusterUnderstudy{}, Workloads: 1, Protected: 1}
		for _, workloads := range namespaces {
			part := decide.Tally{Workloads: int32(len(workloads))}
			for _, n := range workloads {
				part.Obstacles.Add(fmt.Sprint("Deployment ", n), decide.Finding{Reason: fmt.Sprint("Reason", n%3), Message: fmt.Sprint("why ", n%2)})
			}
			sum.Add(&part)
		}
		return decide.ProtectionStatus(&sum, v1alpha1.ProtectionStatus{}, decide.DefaultConfig(), noon)
	}
	rapid.Check(t, func(t *rapid.T) {
		g, workloads := NewWithT(t), rapid.SliceOf(rapid.IntRange(0, 99)).Draw(t, "workloads")
		shuffled := rapid.Permutation(workloads).Draw(t, "order")
		split := slices.Collect(slices.Chunk(shuffled, rapid.IntRange(1, 9).Draw(t, "per namespace")))

		g.Expect(status(split...)).To(Equal(status(workloads)))
		g.Expect(len(status(workloads).Conditions[0].Message)).To(BeNumerically("<", 300))
	})
}
