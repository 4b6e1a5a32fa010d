package assess_test

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const namespace = "shop"

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), Annotations: map[string]string{}}
}

func ownedBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}}
}

func node(name, zone string) *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: name}
	if zone != "" {
		labels[corev1.LabelTopologyZone] = zone
	}
	return &corev1.Node{Name: name, Labels: labels, Annotations: map[string]string{}}
}

// app is a Deployment, its ReplicaSet and its pods.
type app struct {
	name       string
	replicaSet *appsv1.ReplicaSet
	pods       []*corev1.Pod
}

func newApp(name string, nodes ...string) *app {
	a := &app{name: name, replicaSet: &appsv1.ReplicaSet{ObjectMeta: meta(name + "-1")}}
	a.replicaSet.OwnerReferences = ownedBy("Deployment", name)
	a.replicaSet.Spec.Template.Labels = map[string]string{"app": name}
	for _, node := range nodes {
		a.addPod(node)
	}
	return a
}

func (a *app) addPod(node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(fmt.Sprint(a.name, "-1-", len(a.pods))), Spec: corev1.PodSpec{NodeName: node}}
	pod.Labels, pod.OwnerReferences = a.replicaSet.Spec.Template.Labels, ownedBy("ReplicaSet", a.replicaSet.Name)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	a.pods = append(a.pods, pod)
	return pod
}

func (a *app) avoid(other, topology string) {
	spec := &a.replicaSet.Spec.Template.Spec
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	terms := &spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{TopologyKey: topology, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": other}}})
}

func (a *app) budget(name string, healthy, wanted int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: meta(name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: a.replicaSet.Spec.Template.Labels}},
		Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: healthy, DesiredHealthy: wanted, DisruptionsAllowed: max(healthy-wanted, 0)},
	}
}

func (a *app) understudy() *v1alpha1.Understudy {
	return &v1alpha1.Understudy{ObjectMeta: meta(a.name), Spec: v1alpha1.UnderstudySpec{TargetRef: &v1alpha1.TargetRef{Kind: "Deployment", Name: a.name}}}
}

func (a *app) objects() []client.Object {
	objects := []client.Object{a.replicaSet, &appsv1.Deployment{ObjectMeta: meta(a.name), Spec: appsv1.DeploymentSpec{Replicas: new(int32(len(a.pods)))}}}
	for _, pod := range a.pods {
		objects = append(objects, pod)
	}
	return objects
}

func snapshotOf(state snapshot.State, objects ...client.Object) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Operator: snapshot.Operator{State: state, Config: decide.DefaultConfig()}, SeesNodes: true}
	for _, object := range append(objects, &corev1.Namespace{Name: namespace}) {
		snapshot.Trim(object)
		s.Add(object)
	}
	return s
}
