package rotation

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/rotation"
)

// retire takes the retirement in progress one step further, and reports whether that ended it. halt is zero unless rotation has to stop.
func (p *pass) retire(ctx context.Context, halt state) (ended bool, err error) {
	record := p.status.Retiring
	i := slices.IndexFunc(p.cluster, func(node corev1.Node) bool { return node.UID == record.UID })
	if i < 0 || p.cluster[i].DeletionTimestamp != nil || p.stage(&p.cluster[i]) == rotation.Drained {
		return p.finish(), nil
	}
	node := &p.cluster[i]
	cordoned := rotation.MarksOf(node).Stage == rotation.Draining
	switch {
	case record.Operation != "": // It is too late to call it off, and lifting the cordon would only invite pods.
		p.wake(p.now.Add(retryDelay))
		return p.afterRemoval(node, p.followDeletion(ctx, node, halt != state{}))
	case halt != state{}:
		return p.callOff(node, halt.message), nil
	case !slices.Contains(p.members, node):
		return p.callOff(node, "The node no longer belongs to this rotation"), nil
	case cordoned && !node.Spec.Unschedulable:
		// Whoever did that gets a whole interval before the node is cordoned again.
		p.status.LastRetirementTime = new(metav1.NewTime(p.now).Rfc3339Copy())
		return p.callOff(node, "Someone lifted the cordon"), nil
	case !cordoned && !p.rule.Hours.Allow(p.now):
		return p.callOff(node, "The allowed hours ended before the node was cordoned"), nil
	case !cordoned:
		if since := metav1.NewTime(rotation.Beginning(record.Since.Time, p.now)); !since.Equal(&record.Since) {
			record.Since, p.status.LastRetirementTime = since, &since
			p.again()
			return false, nil
		}
		// The cordon's own event brings the first evictions, by when every replica of the webhook has seen it.
		return false, rotation.Mark(ctx, p.Client, node, rotation.Marks{Rotation: p.rotation.Name, At: record.Since.Time, Stage: rotation.Draining})
	}
	return p.drainAndRemove(ctx, node)
}

func (p *pass) drainAndRemove(ctx context.Context, node *corev1.Node) (ended bool, err error) {
	record := p.status.Retiring
	pace := p.rule.Pace(node.CreationTimestamp.Time, record.Since.Time, p.now)
	left, err := p.drain(ctx, node.Name, pace)
	if err != nil {
		p.report(retiring(node.Name, nil).with("The last attempt failed: " + err.Error()))
		return false, err
	}
	p.wake(p.now.Add(retryDelay))
	if slices.ContainsFunc(left, func(pod remnant) bool { return pod.stays || pace.Paused() || p.now.Before(pace.Timeout) }) {
		p.report(retiring(node.Name, left).with(pause(pace)))
		p.wake(pace.Timeout)
		return false, nil
	}
	record.Stranded = kube.Truncate(describeRemnants(left), maxMessage)
	return p.afterRemoval(node, p.remove(ctx, node))
}

func (p *pass) finish() bool {
	p.status.Retiring.Ended = metav1.NewTime(p.now).Rfc3339Copy()
	p.announce(retired(p.status.Retiring))
	p.report(awaitingReplacement(p.status.Retiring))
	p.status.AwaitingReplacement, p.status.Retiring = p.status.Retiring, nil
	p.again()
	return true
}

// callOff forgets the retirement. The next pass then finds a cordon that nothing accounts for, and lifts it.
func (p *pass) callOff(node *corev1.Node, why string) bool {
	p.announce(calledOff(node, why))
	p.status.Retiring = nil
	p.again()
	return true
}
