// Package standin builds stand-ins, and names them and their Handovers.
package standin

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// HandoverName is the name of a pod's Handover. Every replica derives the same one, so duplicates collapse.
func HandoverName(pod *corev1.Pod) string {
	return join(pod.Name, digest([]byte(pod.UID), 6))
}

// Name is the name of a Handover's stand-in. It looks like that of any pod of the ReplicaSet, but
// depends only on the Handover's UID and attempt, so a retry cannot make two.
func Name(handover *v1alpha1.Handover) string {
	stem := handover.Spec.PodName
	if cut := strings.LastIndexByte(stem, '-'); cut > 0 {
		stem = stem[:cut]
	}
	return join(stem, digest([]byte(string(handover.UID)+"/"+strconv.Itoa(int(handover.Status.StandIn.Attempt))), 8))
}

// TemplateHash identifies a pod template.
func TemplateHash(template *corev1.PodTemplateSpec) string {
	encoded, _ := template.Marshal() // Generated code, which sorts maps and has no way to fail.
	return digest(encoded, 16)
}

// Build returns a Handover's stand-in, kept off avoidNode if that is set.
//
// It comes from the ReplicaSet's template: a copy of the original would repeat injected sidecars and merged matchLabelKeys.
// Its controller is the workload, by which admission webhooks such as VPA's and Istio's identify a pod, and the caller
// passes it to the Handover straight after. Under any other owner the Handover has it from the start: a bare ReplicaSet would
// delete it as surplus, and a tenant can name anything as a ReplicaSet's owner, such as a DaemonSet that admission exempts.
func Build(handover *v1alpha1.Handover, replicaSet *appsv1.ReplicaSet, avoidNode string) *corev1.Pod {
	template := replicaSet.Spec.Template.DeepCopy()
	controller := HandoverController(handover)
	if workload := kube.Controller(replicaSet); workload.Kind == kube.KindDeployment || workload.Kind == kube.KindRollout {
		controller = controllerRef(workload.APIVersion, workload.Kind, &metav1.ObjectMeta{Name: workload.Name, UID: workload.UID})
	}
	pod := &corev1.Pod{
		Namespace:       handover.Namespace,
		Name:            Name(handover),
		GenerateName:    replicaSet.Name + "-", // Istio looks at the controller only when this is set.
		Labels:          template.Labels,
		Annotations:     template.Annotations,
		Finalizers:      template.Finalizers,
		OwnerReferences: []metav1.OwnerReference{controller},
		Spec:            template.Spec,
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelHandover, handover.Name)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationTemplateHash, TemplateHash(&replicaSet.Spec.Template))
	if avoidNode != "" {
		avoid(&pod.Spec, avoidNode)
	}
	return pod
}

// Owned returns the stand-in as the Handover's, so that garbage collection removes it with the Handover.
func Owned(pod *corev1.Pod, handover *v1alpha1.Handover) *corev1.Pod {
	return controlledBy(pod, HandoverController(handover))
}

// Adopted returns the stand-in as an ordinary pod of the ReplicaSet.
func Adopted(pod *corev1.Pod, replicaSet *appsv1.ReplicaSet) *corev1.Pod {
	adopted := controlledBy(pod, controllerRef(appsv1.SchemeGroupVersion.String(), kube.KindReplicaSet, replicaSet))
	delete(adopted.Labels, v1alpha1.LabelHandover)
	delete(adopted.Annotations, v1alpha1.AnnotationTemplateHash)
	return adopted
}

// HandoverController is the reference by which a Handover controls its stand-in.
func HandoverController(handover *v1alpha1.Handover) metav1.OwnerReference {
	return controllerRef(v1alpha1.GroupVersion.String(), kube.KindHandover, handover)
}

// controllerRef never sets blockOwnerDeletion, which would take a right over the owner.
func controllerRef(apiVersion, kind string, owner metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}
}

func controlledBy(pod *corev1.Pod, controller metav1.OwnerReference) *corev1.Pod {
	pod = pod.DeepCopy()
	others := slices.DeleteFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return ptr.Deref(owner.Controller, false) })
	pod.OwnerReferences = slices.Concat(others, []metav1.OwnerReference{controller})
	return pod
}

// avoid bans a node in every term of the required node affinity, since any one term suffices to schedule.
func avoid(spec *corev1.PodSpec, node string) {
	ban := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	affinity := spec.Affinity.NodeAffinity
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{ban}}},
		}
		return
	}
	terms := affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		// An empty term matches no node. With the ban alone it would match all the others.
		if len(terms[i].MatchExpressions)+len(terms[i].MatchFields) > 0 {
			terms[i].MatchFields = append(terms[i].MatchFields, ban)
		}
	}
}

// join makes a name that also fits in a label's value and a host name.
func join(stem, suffix string) string {
	stem = stem[:min(len(stem), validation.DNS1123LabelMaxLength-len(suffix)-1)]
	return strings.TrimRight(stem, "-.") + "-" + suffix
}

func digest(data []byte, length int) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])[:length]
}
