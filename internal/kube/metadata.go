package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Flag reads a true-or-false annotation as people type it. set is false for a missing or any other value.
func Flag(object metav1.Object, key string) (value, set bool) {
	switch strings.ToLower(strings.TrimSpace(object.GetAnnotations()[key])) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// Annotate makes annotations the object's own, provided that the object has not changed since it was read.
// It writes nothing if they are the same, and leaves the object that it is given alone.
func Annotate(ctx context.Context, c client.Writer, object client.Object, annotations map[string]string) error {
	if maps.Equal(object.GetAnnotations(), annotations) {
		return nil
	}
	changed, _ := object.DeepCopyObject().(client.Object)
	changed.SetAnnotations(maps.Clone(annotations))
	return c.Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
}

// Annotations returns a copy of an object's annotations that can be written to.
func Annotations(object metav1.Object) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	return annotations
}

// Truncate shortens text to at most limit bytes, keeping it valid UTF-8.
func Truncate(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// FitName shortens an object's name to at most limit bytes. Names that differ still do.
func FitName(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:5])
	return strings.TrimRight(name[:limit-len(suffix)], "-.") + suffix
}
