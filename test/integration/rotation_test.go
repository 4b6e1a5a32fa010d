//go:build integration

package integration_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	. "understudy.sh/understudy/test/story"
)

const labelPool = "story.test/pool"

type rotationEdit func(*v1alpha1.NodeRotationSpec)

func duration(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }

// newRotation selects the nodes that joinPool has labelled.
func newRotation(edits ...rotationEdit) *v1alpha1.NodeRotation {
	rotation := &v1alpha1.NodeRotation{Name: cluster.Namespace, Spec: v1alpha1.NodeRotationSpec{
		NodeSelector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{labelPool: v1alpha1.LabelValue(cluster.Namespace)}},
		Lifetime:     duration(24 * time.Hour),
	}}
	for _, edit := range edits {
		edit(&rotation.Spec)
	}
	return rotation
}

// joinPool first lets nodes reach the age at which they count as overdue, since one that is not yet would go before those that are.
func joinPool(ctx context.Context, nodes ...string) {
	for _, node := range nodes {
		time.Sleep(time.Until(readNode(node)(ctx).CreationTimestamp.Add(2 * time.Second)))
		cluster.Label(ctx, cluster.Node(node), labelPool, cluster.Namespace)
	}
}

func rotate(ctx context.Context, edits ...rotationEdit) {
	GinkgoHelper()
	cluster.Create(ctx, newRotation(edits...))
}

func theRotation(ctx context.Context) *v1alpha1.NodeRotation {
	rotation := &v1alpha1.NodeRotation{Name: cluster.Namespace}
	cluster.Refresh(ctx, rotation)
	return rotation
}

func changeRotation(ctx context.Context, edit rotationEdit) {
	rotation := theRotation(ctx)
	cluster.Update(ctx, rotation, func() { edit(&rotation.Spec) })
}

// overdue makes every node so within moments, since a node's age cannot be set.
func overdue(spec *v1alpha1.NodeRotationSpec) {
	spec.Lifetime, spec.DrainTimeout, spec.MinInterval = duration(2*time.Second), duration(time.Second), duration(time.Second)
}

func removal(how v1alpha1.Removal) rotationEdit {
	return func(spec *v1alpha1.NodeRotationSpec) { spec.Removal = how }
}

// hoursFromNow is a range of the day in UTC, which the API's default zone is.
func hoursFromNow(from, to time.Duration) []v1alpha1.Hours {
	now := time.Now().UTC()
	return []v1alpha1.Hours{v1alpha1.Hours(now.Add(from).Format("15:04") + " - " + now.Add(to).Format("15:04"))}
}

func beRotating(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionRotating, metav1.ConditionTrue, append(more, HaveField("Reason", reason))...)
}

func haveStopped(reason string, more ...OmegaMatcher) OmegaMatcher {
	return HaveCondition(v1alpha1.ConditionRotating, metav1.ConditionFalse, append(more, HaveField("Reason", reason))...)
}

func beCordoned() OmegaMatcher { return HaveField("Spec.Unschedulable", true) }

func beDrained() OmegaMatcher {
	return And(beCordoned(), HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationRetirement, "drained")))
}

func beUntouched() OmegaMatcher {
	return And(Not(beCordoned()), HaveField("Annotations", Not(HaveKey(HavePrefix("understudy.sh/")))))
}

func nodeIsGone(name string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		node := cluster.Node(name)
		return apierrors.IsNotFound(cluster.Client.Get(ctx, client.ObjectKeyFromObject(node), node))
	}
}

// beginHeld leaves node a in mid-drain, behind a stand-in that is not Ready.
func beginHeld(ctx context.Context, edits ...rotationEdit) (*Workload, *Pod) {
	GinkgoHelper()
	web := cluster.Deploy(ctx, "web", OnNode("a"), Protected(Settle(0)))
	joinPool(ctx, "a")
	rotate(ctx, append([]rotationEdit{overdue}, edits...)...)
	standIn := web.AwaitStandIn(ctx)
	Expect(readNode("a")(ctx)).To(beCordoned())
	return web, standIn
}
