package decide_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

func anyMove(t *rapid.T) *decide.Move {
	age := rapid.SampledFrom([]time.Duration{0, time.Second, time.Minute, 10 * time.Minute, time.Hour})
	nothing := func(*decide.Move) {}
	pick := func(label string, edits ...edit) edit { return edits[rapid.IntRange(0, len(edits)-1).Draw(t, label)] }
	trigger := rapid.SampledFrom([]v1alpha1.Trigger{
		v1alpha1.TriggerManual, v1alpha1.TriggerDescheduler, v1alpha1.TriggerEviction,
		v1alpha1.TriggerDrain, v1alpha1.TriggerEarlyStart, v1alpha1.TriggerNodeDeadline,
	})
	return scene(
		requested(trigger.Draw(t, "trigger"), age.Draw(t, "age")),
		pick("node", nothing, cordoned, nodeEndsIn(age.Draw(t, "ends"))),
		pick("stand-in", standInAvailable, nothing, standInStarting, standInOn("", notReady), standInOn("a", time.Minute), standInOn("b", time.Second)),
		pick("peer", nothing, withPeer(notReady), withPeer(time.Hour)),
		wantsReplicas(rapid.Int32Range(0, 2).Draw(t, "replicas")),
		pick("budget", nothing, underBudget(0, 2), underBudget(1, 1)),
		pick("other", nothing, nothing, podPinned, originalTerminating, func(m *decide.Move) { m.Released = true }),
	)
}

func TestEveryStepIsSafeAndEveryMoveEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, move := NewGomega(func(message string, _ ...int) { t.Fatal(message) }), anyMove(t)
		step, trigger := decide.Next(move, noon), move.Handover.Spec.Trigger

		if step.Action == decide.ActionAdoptFirst || step.Action == decide.ActionEvictFirst {
			_, pinned := move.PinnedUntil(noon)
			g.Expect(move.StandInAvailable(noon)).To(BeTrue(), "the original goes only for an available stand-in")
			g.Expect(trigger).NotTo(Equal(v1alpha1.TriggerEarlyStart), "a cordon alone removes nothing")
			g.Expect(pinned).To(BeFalse())
			g.Expect(step.Discard).NotTo(ContainElement(move.StandIn))
		}
		if step.Action == decide.ActionCreate {
			g.Expect(move.StandIn).To(BeNil())
		}
		if step.Status.Phase == v1alpha1.HandoverRelaxed {
			g.Expect(decide.Holds(trigger)).To(BeTrue(), "an optional move never relaxes")
		}
		if !step.Status.Phase.Ended() {
			g.Expect(step.WakeAt).To(And(BeTemporally(">", noon), BeTemporally("<=", move.Deadline(move.Handover))))
		}
		if step.Status.Phase == v1alpha1.HandoverCalledOff && kube.Active(move.StandIn) {
			g.Expect(step.Discard).To(ContainElement(move.StandIn))
		}
	})
}

func TestNoDrainIsHeldPastTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		move := anyMove(t)
		move.PinFor = 0
		cordoned(move)
		if record := decide.Answer(&move.Facts, decide.Eviction{}, noon).Record; record != nil {
			move.Handover = record
		}
		if verdict := decide.Answer(&move.Facts, decide.Eviction{}, noon.Add(move.Policy.Deadline)); verdict.Held() {
			t.Fatalf("still held at the deadline: %s", verdict.Message)
		}
	})
}
