package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pointer is a pointer to an API type.
type Pointer[T any] interface {
	*T
	client.Object
}

// OldestFirst is the order in which a Deployment ranks its ReplicaSets: by the second of their creation, and then by name.
func OldestFirst(a, b metav1.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}
