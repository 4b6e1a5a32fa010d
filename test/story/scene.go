package story

import (
	"context"
	"maps"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/drainer"
	"understudy.sh/understudy/test/watcher"
)

// LabelScene is on a scene's namespace and nodes. Its value is the namespace's name.
const LabelScene = "story.test/scene"

// Scene is one spec's part of a cluster. Its methods take nodes by their short names, and fail the spec on any error.
type Scene struct {
	*cluster.Connection
	Namespace string
	Watcher   *watcher.Watcher

	shared   shared
	operator *cluster.Operator

	nodeLabels    map[string]string
	workloads     []*Workload
	drains        []*drainer.Drain
	clusterScoped []client.Object
	ownMarks      []string
	marking       sync.Mutex
	// expected matches the violations that the spec has set out to cause.
	expected OmegaMatcher
}

func (s *Scene) open(ctx context.Context) {
	namespace := &corev1.Namespace{GenerateName: "spec-"}
	Expect(s.AddNamespace(ctx, namespace)).To(Succeed())
	s.Namespace = namespace.Name
	s.nodeLabels = s.Selector()
	s.Update(ctx, namespace, func() { maps.Copy(namespace.Labels, s.Selector()) })
	if s.operator == nil {
		DeferCleanup(s.strike)
	}

	s.Watcher = must(watcher.Start(ctx, s.Connection, s.Namespace))
	DeferCleanup(s.Watcher.Stop)
	Expect(s.AddNodes(ctx, s.newNode("a"), s.newNode("b"), s.newNode("c"))).To(Succeed())
	DeferCleanup(s.close)
}

// close checks the invariants. A spec may end in mid-move, so first Handovers may account for what is there,
// and then they are deleted with everything else of Understudy's, which must cost no endpoint and leave nothing.
func (s *Scene) close(ctx SpecContext) {
	for _, drain := range s.drains {
		drain.Stop()
	}
	if CurrentSpecReport().Failed() {
		s.report(ctx)
		return
	}
	checked := false
	defer func() {
		if !checked {
			s.report(ctx)
		}
	}()

	s.checkViolations(ctx)
	Eventually(ctx, s.Watcher.Strays).Should(BeEmpty(), "no Handover accounts for these")
	if s.operator == nil { // A spec with an operator of its own may have stopped it.
		s.awaitAdoptions(ctx)
	}
	s.deleteOurObjects(ctx)
	Eventually(ctx, s.Leftovers).Should(BeEmpty(), "these outlived Understudy's objects")
	s.checkViolations(ctx)
	checked = true
}

func (s *Scene) checkViolations(ctx context.Context) {
	if s.expected != nil {
		Expect(s.Violations(ctx)).To(s.expected)
		return
	}
	if err := s.Violations(ctx); err != nil {
		Fail("An invariant was broken:\n" + err.Error())
	}
}

// awaitAdoptions waits for the moves whose original has left. Until then the stand-in would go with its Handover.
func (s *Scene) awaitAdoptions(ctx context.Context) {
	Eventually(ctx, func(g Gomega) {
		for _, handover := range s.Handovers(ctx) {
			if original := (&corev1.Pod{}); !handover.Status.Phase.Ended() {
				g.Expect(s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: handover.Spec.PodName}, original)).To(Succeed())
				g.Expect(original.DeletionTimestamp).To(BeNil())
			}
		}
	}).Should(Succeed())
}

func (s *Scene) deleteOurObjects(ctx context.Context) {
	gone := func(err error) {
		if !meta.IsNoMatchError(err) {
			Expect(client.IgnoreNotFound(err)).To(Succeed())
		}
	}
	for _, object := range s.clusterScoped {
		if must(s.Client.GroupVersionKindFor(object)).Group == v1alpha1.GroupVersion.Group {
			gone(s.Client.Delete(ctx, object))
		}
	}
	gone(s.Client.DeleteAllOf(ctx, &v1alpha1.Understudy{}, client.InNamespace(s.Namespace)))
	gone(s.Client.DeleteAllOf(ctx, &v1alpha1.Handover{}, client.InNamespace(s.Namespace)))
}

// strike clears the scene from the shared cluster. The namespace controller alone would leave pods there for seconds.
func (s *Scene) strike(ctx SpecContext) {
	for _, object := range s.clusterScoped {
		Expect(client.IgnoreNotFound(s.Client.Delete(ctx, object))).To(Succeed())
	}
	Expect(client.IgnoreNotFound(s.Client.Delete(ctx, s.NamespaceObject()))).To(Succeed())
	for _, kind := range []client.Object{&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &corev1.Pod{}} {
		Expect(client.IgnoreNotFound(s.Client.DeleteAllOf(ctx, kind, client.InNamespace(s.Namespace), client.GracePeriodSeconds(0)))).To(Succeed())
	}
	Expect(client.IgnoreNotFound(s.Client.DeleteAllOf(ctx, &corev1.Node{}, client.MatchingLabels(s.Selector())))).To(Succeed())
}

// Violations reports the lost endpoints and written specs so far.
func (s *Scene) Violations(ctx context.Context) error {
	GinkgoHelper()
	Expect(s.Watcher.Sync(ctx)).To(Succeed())
	return s.Watcher.Err()
}

// ExpectViolations is for specs of the watcher itself: at the end, Violations must match.
func (s *Scene) ExpectViolations(matcher OmegaMatcher) { s.expected = matcher }

// Leftovers lists every spare pod, budget, taint, label and annotation of Understudy's in the scene now.
func (s *Scene) Leftovers(ctx context.Context) ([]string, error) {
	return s.Watcher.Leftovers(ctx, s.Selector(), s.ownMarks...)
}

// AllowLeftover names labels, annotations or taints that the spec sets itself, and that may therefore remain.
// Annotate, Label and Taint do this for theirs.
func (s *Scene) AllowLeftover(keys ...string) {
	s.marking.Lock()
	defer s.marking.Unlock()
	s.ownMarks = append(s.ownMarks, keys...)
}

// Selector matches the scene's namespace and its nodes. Pods that Deploy does not make need it as their nodeSelector.
func (s *Scene) Selector() map[string]string { return map[string]string{LabelScene: s.Namespace} }

// NamespaceObject names the scene's namespace, for Annotate, Update or Delete.
func (s *Scene) NamespaceObject() *corev1.Namespace {
	return &corev1.Namespace{Name: s.Namespace}
}

// Meta names an object in the scene's namespace.
func (s *Scene) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// Replica is one process of an operator.
type Replica = cluster.Replica

// Operator is an isolated spec's own operator.
func (s *Scene) Operator() *cluster.Operator {
	GinkgoHelper()
	Expect(s.operator).NotTo(BeNil(), "only an Isolated() spec has an operator of its own")
	return s.operator
}

// Create creates an object, in the scene's namespace unless it has another. Cluster-scoped ones are deleted at the end.
func (s *Scene) Create(ctx context.Context, object client.Object) {
	GinkgoHelper()
	if !must(s.Client.IsObjectNamespaced(object)) {
		s.clusterScoped = append(s.clusterScoped, object)
	} else if object.GetNamespace() == "" {
		object.SetNamespace(s.Namespace)
	}
	Expect(s.Client.Create(ctx, object)).To(Succeed())
}

// Refresh reads an object again.
func (s *Scene) Refresh(ctx context.Context, object client.Object) {
	GinkgoHelper()
	Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
}

// Update reads an object, changes it and writes it, again if someone else got there first.
func (s *Scene) Update(ctx context.Context, object client.Object, change func()) {
	GinkgoHelper()
	patient := retry.DefaultRetry
	patient.Steps = 100
	Expect(retry.RetryOnConflict(patient, func() error {
		s.Refresh(ctx, object)
		change()
		return s.Client.Update(ctx, object)
	})).To(Succeed())
}

// Delete deletes an object.
func (s *Scene) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) {
	GinkgoHelper()
	Expect(s.Client.Delete(ctx, object, options...)).To(Succeed())
}

// Annotate sets an annotation. An empty value removes it.
func (s *Scene) Annotate(ctx context.Context, object client.Object, key, value string) {
	GinkgoHelper()
	s.AllowLeftover(key)
	s.Update(ctx, object, func() { object.SetAnnotations(with(object.GetAnnotations(), key, value)) })
}

// Label sets a label. An empty value removes it.
func (s *Scene) Label(ctx context.Context, object client.Object, key, value string) {
	GinkgoHelper()
	s.AllowLeftover(key)
	s.Update(ctx, object, func() { object.SetLabels(with(object.GetLabels(), key, value)) })
}

func with(set map[string]string, key, value string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, set)
	changed[key] = value
	if value == "" {
		delete(changed, key)
	}
	return changed
}

// Handovers lists the scene's Handovers, oldest first.
func (s *Scene) Handovers(ctx context.Context) []v1alpha1.Handover {
	GinkgoHelper()
	var list v1alpha1.HandoverList
	Expect(s.Client.List(ctx, &list, client.InNamespace(s.Namespace))).To(Succeed())
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.Handover) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return list.Items
}

// Events lists the events in the scene's namespace.
func (s *Scene) Events(ctx context.Context) []corev1.Event {
	GinkgoHelper()
	var list corev1.EventList
	Expect(s.Client.List(ctx, &list, client.InNamespace(s.Namespace))).To(Succeed())
	return list.Items
}

// Metrics holds scraped series.
type Metrics = cluster.Metrics

// Metrics scrapes every running replica. Unless the spec is Isolated, other specs move the figures too.
func (s *Scene) Metrics(ctx context.Context) Metrics {
	GinkgoHelper()
	if s.operator == nil {
		return must(s.Scrape(ctx, s.shared.MetricsAddress))
	}
	var addresses []string
	for _, replica := range s.operator.Replicas() {
		addresses = append(addresses, replica.MetricsAddress)
	}
	return must(s.Scrape(ctx, addresses...))
}

// Metric returns a function for Eventually that sums a metric's series with these labels, each as "name=value".
func (s *Scene) Metric(name string, labels ...string) func(context.Context) float64 {
	return func(ctx context.Context) float64 { return s.Metrics(ctx).Sum(name, labels...) }
}
