package rotation

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/rotation"
	"understudy.sh/understudy/internal/store"
)

// replacementPatience is how long after its retirement a node may go unreplaced before that is a fault, if no other is due.
const replacementPatience = 15 * time.Minute

// due reports whether the next node's time has come. The plan was made just now, so that time is within the hours.
func (p *pass) due() bool { return p.plan.Due(p.now) }

// beginNext records the next retirement, if its time has come and nothing stands in its way.
func (p *pass) beginNext(ctx context.Context) error {
	if awaiting, err := p.awaitReplacement(ctx); awaiting || err != nil {
		return err
	}
	if len(p.plan.Slots) == 0 {
		p.report(idle())
		return nil
	}
	next := p.plan.Slots[0]
	node := p.members[slices.IndexFunc(p.members, func(node *corev1.Node) bool { return node.Name == next.Node })]
	// Asked before the node is due, so that a missing right shows when the NodeRotation is applied, and not hours later.
	switch check := p.checkRemoval(ctx, node); {
	case check.Err != nil:
		p.report(cannotRemove(node.Name, check.Err))
		p.wake(check.Until)
	case !p.due():
		p.report(waiting(next))
	case !slices.ContainsFunc(p.cluster, func(other corev1.Node) bool { return p.takesPods(&other) && rotation.Receives(&other, node) }):
		p.report(noOtherNode(node.Name))
	default:
		since := metav1.NewTime(p.now).Rfc3339Copy()
		p.status.Retiring = &v1alpha1.Retirement{Node: node.Name, UID: node.UID, Since: since, Capacity: p.capacity()}
		p.status.LastRetirementTime = &since
		p.status.Plan = slices.DeleteFunc(p.status.Plan, func(planned v1alpha1.PlannedRetirement) bool { return planned.Node == node.Name })
		p.report(retiring(node.Name, nil))
		p.announce(began(node))
		p.again()
	}
	return nil
}

// again asks for another pass as soon as the status is written.
func (p *pass) again() { p.wakeAt = p.now }

func (p *pass) capacity() (count int32) {
	for _, node := range p.members {
		if p.takesPods(node) {
			count++
		}
	}
	return count
}

// awaitReplacement reports whether the last retirement's capacity has yet to come back.
func (p *pass) awaitReplacement(ctx context.Context) (bool, error) {
	last := p.status.AwaitingReplacement
	if last == nil {
		return false, nil
	}
	back, err := p.capacityBack(ctx, last)
	if err != nil {
		return true, err
	}
	if back {
		p.status.AwaitingReplacement = nil
		return false, nil
	}
	if late := last.Ended.Add(replacementPatience); p.due() || !p.now.Before(late) {
		p.report(capacityMissing(last, p.capacity()))
	} else {
		p.report(awaitingReplacement(last))
	}
	p.wake(p.now)
	return true, nil
}

// capacityBack allows for an autoscaler shrinking the pool meanwhile: fewer nodes will do if the pool
// has shown that it can get a new one, and no pod is waiting for any.
func (p *pass) capacityBack(ctx context.Context, last *v1alpha1.Retirement) (bool, error) {
	if p.capacity() >= last.Capacity {
		return true, nil
	}
	if !slices.ContainsFunc(p.members, func(node *corev1.Node) bool {
		return node.CreationTimestamp.After(last.Since.Time) && p.takesPods(node)
	}) {
		return false, nil
	}
	pods, err := store.All[corev1.Pod](ctx, p.Cache.Lister, "")
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && kube.Active(pod) }), err
}
