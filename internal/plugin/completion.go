package plugin

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	podKind       = corev1.SchemeGroupVersion.WithKind("Pod")
	nodeKind      = corev1.SchemeGroupVersion.WithKind("Node")
	namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")
)

func (s *session) completeFlags(root *cobra.Command) {
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", s.completeNames(namespaceKind)))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("operator-namespace", s.completeNames(namespaceKind)))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		config, _ := s.flags.ToRawKubeConfigLoader().RawConfig() // A kubeconfig that cannot be read has no contexts to offer.
		return startingWith(prefix, slices.Sorted(maps.Keys(config.Contexts)))
	}))
}

// completeNames offers the names of a kind's objects.
func (s *session) completeNames(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		c, namespace, err := s.connect()
		if err != nil || c.List(command.Context(), list, client.InNamespace(namespace)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []string
		for i := range list.Items {
			names = append(names, list.Items[i].Name)
		}
		return startingWith(prefix, names)
	}
}

// completeOne is completeNames for a command that takes a single name.
func (s *session) completeOne(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return s.completeNames(kind)(command, args, prefix)
	}
}

func startingWith(prefix string, names []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
