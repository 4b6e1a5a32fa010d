package probe

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

func webhookFor(namespaceLabels map[string]string) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: v1alpha1.WebhookName, TimeoutSeconds: new(int32(5)),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: namespaceLabels},
		ClientConfig:      admissionv1.WebhookClientConfig{CABundle: []byte("ca")},
	}
}

func namespace(name string, set map[string]string) *corev1.Namespace {
	return &corev1.Namespace{Name: name, Labels: set}
}

var (
	optedIn    = map[string]string{"understudy": "on"}
	everywhere = Webhooks{webhookFor(nil)}
)

// play gives a State one attempt a second: + is a success, - an admitted probe, ? an error of the API server's,
// m a success among mixed versions, and c a success with a changed configuration.
func play(attempts string) State {
	var state State
	for i, symbol := range attempts {
		state = state.after(map[rune]attempt{
			'+': {webhooks: everywhere},
			'-': {webhooks: everywhere, fault: decide.Finding{Reason: ReasonUnreachable}},
			'?': {webhooks: everywhere, fault: decide.Finding{Reason: ReasonProbeFailed, Message: strings.Repeat("x", i)}},
			'm': {webhooks: everywhere, mixed: true},
			'c': {webhooks: Webhooks{webhookFor(nil), webhookFor(nil)}},
		}[symbol], time.Unix(int64(i), 0))
	}
	return state
}

func TestStateFollowsRunsOfResults(t *testing.T) {
	type outcome struct {
		known  bool
		fault  string
		proven bool
	}
	for name, test := range map[string]struct {
		attempts string
		want     outcome
	}{
		"nothing is known at first":                   {"", outcome{}},
		"one success is enough to be reachable":       {"+", outcome{known: true}},
		"three are proof":                             {"+++", outcome{known: true, proven: true}},
		"one lost probe costs only the proof":         {"+++-", outcome{known: true}},
		"so do failures that do not last":             {"+-------+-------", outcome{known: true}},
		"failures that last are a fault":              {"+--------", outcome{known: true, fault: ReasonUnreachable}},
		"one success ends it":                         {"+--------+", outcome{known: true}},
		"a new replica waits to be behind a Service":  {strings.Repeat("-", 30), outcome{}},
		"but not for ever":                            {strings.Repeat("-", 31), outcome{known: true, fault: ReasonUnreachable}},
		"the API server's own trouble gets more time": {"+" + strings.Repeat("?", 30), outcome{known: true}},
		"and is then a fault":                         {"+" + strings.Repeat("?", 31), outcome{known: true, fault: ReasonProbeFailed}},
		"mixed versions prove nothing":                {"+++mmmm++", outcome{known: true}},
		"a changed configuration needs new proof":     {"+++cc", outcome{known: true}},
		"and gets it":                                 {"+++ccc", outcome{known: true, proven: true}},
	} {
		t.Run(name, func(t *testing.T) {
			state := play(test.attempts)
			NewWithT(t).Expect(outcome{state.Known, state.Fault.Reason, state.Proves(namespace("shop", nil))}).To(Equal(test.want))
		})
	}
}

func TestSubscribersHearOnlyOfNews(t *testing.T) {
	g, failing := NewWithT(t), strings.Repeat("?", 40)
	g.Expect(play("++++").differs(play("+++"))).To(BeFalse())
	g.Expect(play(failing+"?").differs(play(failing))).To(BeFalse(), "an error's wording has changed")
	g.Expect(play("+++").differs(play("++"))).To(BeTrue())
	g.Expect(play("+c").differs(play("+"))).To(BeTrue())
}

func TestReach(t *testing.T) {
	g := NewWithT(t)
	in, out, ending := namespace("in", optedIn), namespace("a-out", nil), namespace("ending", optedIn)
	ending.DeletionTimestamp = &metav1.Time{}
	narrow, state := Webhooks{webhookFor(optedIn)}, play("+++")
	all := []*corev1.Namespace{out, namespace("later", optedIn), ending, in}
	g.Expect(Where(all, narrow.Reach)).To(Equal("in"))
	g.Expect(Where(all, narrow.Reach, out.Name, ending.Name, "later")).To(Equal("later"))

	state.webhooks = narrow
	g.Expect(state.FaultIn(in)).To(BeZero())
	g.Expect(state.FaultIn(out).Reason).To(Equal(ReasonOutOfReach))
	g.Expect(state.Proves(out)).To(BeFalse())

	state.webhooks = append(state.webhooks, webhookFor(nil))
	g.Expect(state.FaultIn(out)).To(BeZero())
	g.Expect(state.Proves(out)).To(BeFalse(), "the one that reaches it may not be the one that answered")
	g.Expect(state.Proves(in)).To(BeTrue())
}

func TestDiagnose(t *testing.T) {
	untrusted := Webhooks{{Name: v1alpha1.WebhookName}}
	for want, seen := range map[string]observation{
		"":                  {webhooks: untrusted, namespace: "a", reached: true, took: time.Minute},
		ReasonNotConfigured: {},
		ReasonOutOfReach:    {webhooks: everywhere},
		ReasonProbeFailed:   {webhooks: everywhere, namespace: "a", err: errors.New("forbidden")},
		ReasonNoService:     {webhooks: everywhere, namespace: "a", noService: true},
		ReasonNoCABundle:    {webhooks: untrusted, namespace: "a"},
		ReasonTimedOut:      {webhooks: everywhere, namespace: "a", took: 5 * time.Second},
		ReasonUnreachable:   {webhooks: everywhere, namespace: "a", took: time.Second},
	} {
		NewWithT(t).Expect(seen.diagnose().Reason).To(Equal(want))
	}
}

func TestMixedVersions(t *testing.T) {
	config := decide.DefaultConfig()
	today := map[string]string{"app.kubernetes.io/name": "understudy", "app.kubernetes.io/component": "manager"}
	former := map[string]string{"app.kubernetes.io/name": "understudy"}
	pod := func(deployment, replicaSet types.UID, set map[string]string, ready corev1.ConditionStatus) neighbour {
		return neighbour{workload: deployment, pod: &corev1.Pod{
			Namespace: config.Namespace, Labels: set, OwnerReferences: []metav1.OwnerReference{{UID: replicaSet, Controller: new(true)}},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}}
	}
	terminating := pod("manager", "old", former, "True")
	terminating.pod.DeletionTimestamp = &metav1.Time{}
	for name, test := range map[string]struct {
		other    neighbour
		services []labels.Selector
		want     bool
	}{
		"a second replica":                       {other: pod("manager", "new", today, "True")},
		"an older pod without today's labels":    {other: pod("manager", "old", former, "True"), want: true},
		"one that is terminating and Ready":      {other: terminating, want: true},
		"one that is not Ready":                  {other: pod("manager", "old", former, "False")},
		"another Deployment's pod":               {other: pod("rebalancer", "other", former, "True")},
		"another Deployment's, behind a Service": {pod("v0.3", "other", former, "True"), []labels.Selector{labels.SelectorFromSet(former)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(mixedVersions([]neighbour{test.other, pod("manager", "new", today, "True")}, test.services, config)).To(Equal(test.want))
		})
	}
}
