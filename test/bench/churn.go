package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/test/cluster"
)

// measureChurn changes pods as fast as the API server takes it.
func (s *sheet) measureChurn(ctx context.Context) {
	existing := func(n int) *corev1.Pod {
		i := n % s.workloads
		return &corev1.Pod{Namespace: s.namespace(i), Name: podName(i, n%podsPerWorkload)}
	}
	s.note("Operator's CPU for each pod update, µs", func() (float64, error) {
		return s.cpuForEach(4000, func(n int) error {
			return s.Client.Patch(ctx, existing(n), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {"churn": "%d"}}}`, n)))
		})
	})
	var (
		mu    sync.Mutex
		holds series
	)
	s.note("For each pod created and deleted, µs", func() (float64, error) {
		return s.cpuForEach(2000, func(n int) error {
			pod := existing(n)
			if err := s.replicate(ctx, pod); err != nil || n%10 != 0 {
				return err
			}
			start := time.Now()
			if answer := s.Evict(ctx, client.ObjectKeyFromObject(pod), cluster.Eviction{DryRunInQuery: true}); !answer.Held() {
				return fmt.Errorf("the eviction of %s was not held: %s", pod.Name, answer)
			}
			mu.Lock()
			defer mu.Unlock()
			holds = append(holds, milliseconds(time.Since(start)))
			return nil
		})
	})
	s.note("The slowest of 200 held evictions meanwhile, ms", func() (float64, error) { return holds.quantile(1), nil })
}

// replicate creates a copy of a pod, and deletes it.
func (s *sheet) replicate(ctx context.Context, pod *corev1.Pod) error {
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
		return err
	}
	replica := &corev1.Pod{
		Namespace: pod.Namespace, GenerateName: pod.Name + "-", Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
		Spec: pod.Spec,
	}
	if err := s.Client.Create(ctx, replica); err != nil {
		return err
	}
	return s.Client.Delete(ctx, replica, client.GracePeriodSeconds(0))
}

func (s *sheet) cpuForEach(n int, change func(int) error) (microseconds float64, err error) {
	before, err := s.cpuSeconds()
	if err != nil {
		return 0, err
	}
	if err := each(n, change); err != nil {
		return 0, err
	}
	time.Sleep(2*time.Second + statusLag(s.workloads/s.namespaces))
	after, err := s.cpuSeconds()
	return (after - before) * 1e6 / float64(n), err
}
