package rig

import (
	"context"
	"maps"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// History is what watches have seen of a Web.
type History struct {
	// Pods has every pod that has existed, by name.
	Pods map[string]PodHistory
	// FewestAvailable is the lowest of the Deployment's availableReplicas.
	FewestAvailable int32
	// SpecWrites counts the changes to the Deployment's spec.
	SpecWrites int64
}

// PodHistory is when a watch first saw a pod in each state.
type PodHistory struct{ Ready, Terminating time.Time }

// Record watches the Web from now on. The function that it returns gives the history so far.
func (w *Web) Record(ctx context.Context) func() History {
	GinkgoHelper()
	var (
		mu         sync.Mutex
		history    = History{Pods: map[string]PodHistory{}, FewestAvailable: w.Deployment.Status.AvailableReplicas}
		generation = w.Deployment.Generation
		broken     bool
	)
	note := func(object runtime.Object) {
		mu.Lock()
		defer mu.Unlock()
		switch object := object.(type) {
		case *appsv1.Deployment:
			history.FewestAvailable = min(history.FewestAvailable, object.Status.AvailableReplicas)
			history.SpecWrites = object.Generation - generation
		case *corev1.Pod:
			history.Pods[object.Name] = history.Pods[object.Name].after(object)
		default:
			broken = true
		}
	}
	follow := func(watcher watch.Interface, err error) {
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watcher.Stop)
		go func() {
			for event := range watcher.ResultChan() {
				note(event.Object)
			}
			note(&metav1.Status{})
		}()
	}
	follow(w.rig.Client.Watch(context.WithoutCancel(ctx), &corev1.PodList{}, w.pods()...))
	follow(w.rig.Client.Watch(context.WithoutCancel(ctx), &appsv1.DeploymentList{}, client.InNamespace(w.Deployment.Namespace)))

	return func() History {
		GinkgoHelper()
		mu.Lock()
		defer mu.Unlock()
		Expect(broken).To(BeFalse(), "a watch ended early, so the history has a gap")
		soFar := history
		soFar.Pods = maps.Clone(history.Pods)
		return soFar
	}
}

func (h PodHistory) after(pod *corev1.Pod) PodHistory {
	if h.Ready.IsZero() && serving(*pod) {
		h.Ready = time.Now()
	}
	if h.Terminating.IsZero() && pod.DeletionTimestamp != nil {
		h.Terminating = time.Now()
	}
	return h
}
