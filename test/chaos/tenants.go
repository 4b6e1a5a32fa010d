package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/story"
)

// shortDeadline is that of the tenants whose pods take longer than that to start. Their holds run out, and they do go down.
const (
	shortDeadline = 3 * time.Second
	slowPrefix    = "slow"
)

// tenant is a workload and its user, who does one thing to it at a time.
// Whatever the user does lowers the watcher's floor by exactly what it may cost, until the workload has recovered.
// Any other lost endpoint is Understudy's doing.
type tenant struct {
	*story.Workload
	run      *run
	replicas int
	rolls    bool
	slow     bool
}

func (r *run) deploy(ctx context.Context) (tenants []*tenant) {
	safeRollouts := story.Deployment(func(d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	})
	minReady := story.Deployment(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 1 })
	for i, kind := range []struct {
		name     string
		replicas int
		options  []story.Option
		settings []story.Setting
		budget   string
	}{
		{name: "plain", replicas: 1},
		{name: "settling", replicas: 1, options: []story.Option{minReady}, settings: []story.Setting{story.Settle(time.Second)}},
		{name: "early", replicas: 2, settings: []story.Setting{story.EarlyStart()}},
		{name: "wide", replicas: 3, settings: []story.Setting{story.Surge(0)}},
		{name: "bare", replicas: 1, options: []story.Option{story.BareReplicaSet()}},
		{name: "budgeted", replicas: 2, budget: "0"},
		{name: "legacy", replicas: 1, settings: []story.Setting{story.Mechanism(v1alpha1.MechanismBudget)}},
		{name: slowPrefix, replicas: 1, options: []story.Option{story.StartUp(2 * shortDeadline)}, settings: []story.Setting{story.Deadline(shortDeadline)}},
	} {
		options := slices.Concat([]story.Option{
			story.OnNode(nodeName(i), nodeName(i), nodeName(i+1)), story.Replicas(int32(kind.replicas)), safeRollouts,
			story.StartUp(700 * time.Millisecond), story.ShutDown(300 * time.Millisecond),
			story.Protected(append([]story.Setting{story.Settle(0)}, kind.settings...)...),
		}, kind.options)
		for _, workload := range r.DeployMany(ctx, 3, kind.name, options...) {
			t := &tenant{Workload: workload, run: r, replicas: kind.replicas, rolls: kind.name != "bare", slow: kind.name == slowPrefix}
			if kind.budget != "" {
				t.AddBudget(ctx, story.MaxUnavailable(kind.budget))
			}
			if t.slow {
				t.AllowDipTo(0)
			}
			tenants = append(tenants, t)
		}
	}
	return tenants
}

func (t *tenant) act(ctx context.Context, d dice) {
	for wait := time.Now().Add(d.upTo(40 * time.Second)); time.Now().Before(wait); time.Sleep(200 * time.Millisecond) {
		if t.run.over.Load() {
			return
		}
	}
	if t.slow {
		return
	}
	actions := []func(context.Context, dice){t.scale, t.flap, t.evictOnce}
	if t.rolls {
		actions = append(actions, t.rollOut)
	}
	actions[d.IntN(len(actions))](ctx, d)

	t.awaitSteady(ctx)
	t.awaitService(ctx)
	t.AllowDipTo(t.replicas)
}

func (t *tenant) scale(ctx context.Context, d dice) {
	t.replicas = 1 + (t.replicas+d.IntN(2))%3
	t.Scale(ctx, int32(t.replicas))
	t.run.Scalings.Add(1)
}

func (t *tenant) rollOut(ctx context.Context, _ dice) {
	image := fmt.Sprint("registry.example/app:", 2+t.run.Rollouts.Add(1))
	t.Change(ctx, func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = image })
	Eventually(ctx, t.Pods, 3*time.Minute).Should(HaveEach(HaveField("Spec.Containers", ConsistOf(HaveField("Image", image)))))
}

// flap picks a stand-in as readily as an original. The pod may go at any moment, so errors mean nothing.
func (t *tenant) flap(ctx context.Context, d dice) {
	pod := t.pick(ctx, d)
	t.AllowDipTo(t.replicas - 1)
	for _, ready := range []bool{false, true} {
		attempt, cancel := context.WithTimeout(ctx, 20*time.Second)
		_ = t.run.SetReady(attempt, client.ObjectKeyFromObject(pod), ready)
		cancel()
		t.awaitService(ctx)
		time.Sleep(d.upTo(time.Second))
	}
	t.run.Flaps.Add(1)
}

// evictOnce is the Vertical Pod Autoscaler's way.
func (t *tenant) evictOnce(ctx context.Context, d dice) {
	t.run.evict(ctx, t.pick(ctx, d))
}

func (t *tenant) pick(ctx context.Context, d dice) *corev1.Pod {
	var pods []*story.Pod
	Eventually(ctx, func() []*story.Pod { pods = t.Pods(ctx); return pods }).ShouldNot(BeEmpty())
	return pods[d.IntN(1<<16)%len(pods)].Pod
}

func (t *tenant) awaitSteady(ctx context.Context) {
	Eventually(ctx, func() []*story.Pod {
		return slices.DeleteFunc(t.Pods(ctx), func(pod *story.Pod) bool {
			_, leaving := pod.Annotations[v1alpha1.AnnotationFormerCost] // Its stand-in may have been adopted already.
			return pod.IsStandIn() || leaving
		})
	}, 3*time.Minute).Should(And(HaveLen(t.replicas), HaveEach(story.BeServing())), t.Name)
}

// awaitService waits until the Service has heard of what the user did, which would otherwise count as Understudy's dip later.
func (t *tenant) awaitService(ctx context.Context) {
	Eventually(ctx, func(g Gomega) {
		var serving, endpoints []string
		for _, pod := range t.Pods(ctx) {
			if cluster.Serving(pod.Pod) {
				serving = append(serving, pod.Name)
			}
		}
		var list discoveryv1.EndpointSliceList
		g.Expect(t.run.Client.List(ctx, &list, client.InNamespace(t.run.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: t.Name})).To(Succeed())
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if ptr.Deref(endpoint.Conditions.Ready, false) {
					endpoints = append(endpoints, endpoint.TargetRef.Name)
				}
			}
		}
		g.Expect(endpoints).To(ConsistOf(serving))
	}, 3*time.Minute).Should(Succeed(), t.Name)
}

func adopted(tenants []*tenant) (count int64) {
	for _, tenant := range tenants {
		for _, pod := range tenant.run.Watcher.Workload(client.ObjectKeyFromObject(tenant.Object)).Record().Created {
			if !pod.Adopted.IsZero() && !tenant.slow {
				count++
			}
		}
	}
	return count
}
