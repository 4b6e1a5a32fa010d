package takeover

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func starting(age time.Duration) corev1.Pod {
	return corev1.Pod{CreationTimestamp: metav1.NewTime(noon.Add(-age))}
}

func readyFor(age time.Duration) corev1.Pod {
	pod := starting(age)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
	return pod
}

func original() corev1.Pod {
	pod := readyFor(time.Hour)
	pod.Annotations = map[string]string{corev1.PodDeletionCost: v1alpha1.SurgedCost}
	return pod
}

func surgeOf(base string, replicas int32, pods ...corev1.Pod) *Surge {
	return &Surge{
		Deployment: &appsv1.Deployment{
			Annotations: map[string]string{v1alpha1.AnnotationBaseReplicas: base},
			Spec:        appsv1.DeploymentSpec{Replicas: &replicas},
		},
		Pods:   pods,
		Policy: decide.PolicyOf(nil, decide.DefaultConfig()),
	}
}

func TestBase(t *testing.T) {
	wide := surgeOf("2", 5)
	wide.Policy.Surge = 3
	for name, test := range map[string]struct {
		surge *Surge
		want  int32
		kept  bool
	}{
		"raised by one":           {surgeOf("1", 2), 1, false},
		"typed loosely":           {surgeOf(" 1\n", 2), 1, false},
		"raised for two pods":     {surgeOf("2", 4, original(), original()), 2, false},
		"raised by surgeReplicas": {wide, 2, false},
		"already put back":        {surgeOf("2", 2), 2, false},
		"scaled up since":         {surgeOf("1", 3, original()), 3, true},
		"scaled down since":       {surgeOf("3", 1), 1, true},
		"scaled to nothing":       {surgeOf("1", 0), 0, true},
		"from nothing":            {surgeOf("0", 1), 1, true},
		"negative":                {surgeOf("-1", 0), 0, true},
		"empty":                   {surgeOf("", 2), 2, true},
		"too large":               {surgeOf("4294967297", 2), 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			base, kept := test.surge.Base()
			g.Expect(base).To(Equal(test.want))
			g.Expect(kept != nil).To(Equal(test.kept))
		})
	}
}

func TestNext(t *testing.T) {
	rolling := func(surge *Surge) *Surge {
		surge.ReplicaSets = make([]appsv1.ReplicaSet, 2)
		return surge
	}
	refused := surgeOf("1", 2, original())
	refused.ReplicaSets = []appsv1.ReplicaSet{{Status: appsv1.ReplicaSetStatus{
		Conditions: []appsv1.ReplicaSetCondition{{Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue}},
	}}}
	lower, old := step{lower: true}, readyFor(time.Hour)
	for name, test := range map[string]struct {
		surge   *Surge
		seenFor time.Duration
		want    step
	}{
		"the extra pod is starting":        {surgeOf("1", 2, original(), starting(time.Minute)), 0, step{wakeAt: noon.Add(9 * time.Minute)}},
		"it is settling":                   {surgeOf("1", 2, original(), readyFor(time.Second)), 0, step{wakeAt: noon.Add(2 * time.Second)}},
		"it is available":                  {surgeOf("1", 2, original(), readyFor(time.Minute)), 0, lower},
		"it has had its time":              {surgeOf("1", 2, original(), starting(10*time.Minute)), 0, lower},
		"it keeps being replaced":          {surgeOf("1", 2, original(), starting(time.Second)), 10 * time.Minute, lower},
		"it is about to be created":        {surgeOf("1", 2, original()), 0, step{wakeAt: noon.Add(10 * time.Minute)}},
		"it cannot be created":             {refused, 0, lower},
		"the original has been replaced":   {surgeOf("1", 2, old, starting(time.Second)), 0, lower},
		"a sibling has long been unready":  {surgeOf("2", 3, original(), starting(time.Hour), readyFor(time.Minute)), 0, lower},
		"one extra pod for two originals":  {surgeOf("2", 3, original(), original(), readyFor(time.Minute)), 0, lower},
		"a rollout is under way":           {rolling(surgeOf("1", 2, original(), old)), time.Minute, step{wakeAt: noon.Add(9 * time.Minute)}},
		"a rollout is stuck":               {rolling(surgeOf("1", 2, original(), old)), 10 * time.Minute, lower},
		"the ReplicaSet has yet to choose": {surgeOf("1", 1, original(), old), 0, step{}},
		"it has chosen":                    {surgeOf("1", 1, old), 0, step{unmark: true}},
		"someone has scaled it":            {surgeOf("1", 5, original(), starting(time.Second)), 0, step{unmark: true}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(test.surge.next(noon.Add(-test.seenFor), noon)).To(Equal(test.want))
		})
	}
}
