package chaos

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/story"
)

// drain cordons or taints a node, evicts until it is empty or the drainer gives up, and returns it to service.
func (r *run) drain(ctx context.Context, d dice, node string) {
	if d.chance(0.3) {
		const key = "karpenter.sh/disrupted"
		r.Taint(ctx, node, corev1.Taint{Key: key})
		defer r.Untaint(ctx, node, key)
	} else {
		r.Cordon(ctx, node)
		defer r.Uncordon(ctx, node)
	}
	giveUpAt := time.Now().Add(d.upTo(2 * time.Second))
	givesUp, retry := d.chance(0.25), 100*time.Millisecond+d.upTo(time.Second)
	if d.chance(0.2) {
		retry = 10 * time.Millisecond
	}
	r.Drains.Add(1)

	started, promises := time.Now(), map[types.UID]time.Time{}
	for pods := r.podsOn(ctx, node); len(pods) > 0; pods = r.podsOn(ctx, node) {
		if givesUp && time.Now().After(giveUpAt) {
			r.DrainsGivenUp.Add(1)
			return
		}
		Expect(time.Since(started)).To(BeNumerically("<", 4*time.Minute), "the drain of %s is stuck on %s", node, pods[0].Name)
		for i := range pods {
			r.evictAndCheck(ctx, &pods[i], promises)
		}
		time.Sleep(retry)
	}
	time.Sleep(d.upTo(time.Second))
}

func (r *run) podsOn(ctx context.Context, node string) []corev1.Pod {
	var pods corev1.PodList
	Expect(r.Client.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingFields{"spec.nodeName": r.NodeName(node)})).To(Succeed())
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// evict takes an unready pod only as it was seen. No webhook can stop an eviction that it rightly
// admitted from landing after the pod has turned Ready, and others have begun to count on it.
func (r *run) evict(ctx context.Context, pod *corev1.Pod) story.Answer {
	var how story.Eviction
	if !cluster.Ready(pod) {
		how.OnlyVersion = &pod.ResourceVersion
	}
	r.evicting.RLock()
	defer r.evicting.RUnlock()
	return r.Evict(ctx, client.ObjectKeyFromObject(pod), how)
}

var promise = regexp.MustCompile(`The hold ends by (\S+Z)`)

// evictAndCheck holds the webhook to its word. Once a drain is told that a pod's move is in progress, the end
// of that hold is fixed, and no eviction that is sent after it is held.
func (r *run) evictAndCheck(ctx context.Context, pod *corev1.Pod, promises map[types.UID]time.Time) {
	sent := time.Now()
	answer := r.evict(ctx, pod)
	if !answer.Held() {
		if slices.ContainsFunc(answer.Warnings, func(warning string) bool { return strings.Contains(warning, "has ended") }) {
			Expect(pod.Name).To(HavePrefix(slowPrefix), "the hold of a pod that could have moved ran out")
			r.HoldsRunOut.Add(1)
		}
		return
	}
	r.HeldEvictions.Add(1)
	if answer.Cause() != v1alpha1.CauseHandoverInProgress {
		return
	}
	endsBy, err := time.Parse(time.RFC3339, promise.FindStringSubmatch(answer.Message())[1])
	Expect(err).NotTo(HaveOccurred())
	// The last drain's move may still be being called off, in which case this drain's gets a clock of its own.
	if first, known := promises[pod.UID]; !known || first.Before(endsBy) && r.reopened(ctx, pod) {
		promises[pod.UID] = endsBy
	}
	Expect(sent).To(BeTemporally("<", promises[pod.UID].Add(time.Second)), "%s was held past its deadline", pod.Name)
}

func (r *run) reopened(ctx context.Context, pod *corev1.Pod) bool {
	return slices.ContainsFunc(r.Handovers(ctx), func(h v1alpha1.Handover) bool { return h.Spec.PodUID == pod.UID && h.Generation > 1 })
}
