package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

// releaseAll is the argument that stands for the operator's own namespace.
const releaseAll = "everything"

// switchKind is a kind that can carry the off switch.
type switchKind struct {
	schema.GroupVersionKind
	names []string
}

var switchKinds = []switchKind{{podKind, podNames}, {nodeKind, nodeNames}, {namespaceKind, namespaceNames}}

// offSwitch names one object. It is zero for everything.
type offSwitch struct {
	kind switchKind
	name string
}

func (s *session) releaseCommand() *cobra.Command {
	var undo bool
	command := &cobra.Command{
		Use:   "release (pod NAME... | node NAME... | namespace NAME... | everything)",
		Short: "End holds and pins now: the off switch",
		Long: "Sets " + v1alpha1.AnnotationRelease + "=true, which ends holds and pins at once. Evictions then go\n" +
			"through as they would without Understudy, until the release is undone.",
		Example: "  # Let a stuck drain go on.\n  kubectl understudy release node worker-1\n\n" +
			"  # Switch Understudy off across the cluster, and on again.\n  kubectl understudy release everything\n" +
			"  kubectl understudy release everything --undo",
		ValidArgsFunction: s.completeSwitch,
		RunE: func(command *cobra.Command, args []string) error {
			switches, err := parseSwitches(args)
			if err != nil {
				return err
			}
			return s.release(command.Context(), switches, undo)
		},
	}
	command.Flags().BoolVar(&undo, "undo", false, "Remove the off switch, so that evictions are held again")
	return command
}

func switchKindOf(word string) (switchKind, bool) {
	i := slices.IndexFunc(switchKinds, func(kind switchKind) bool { return slices.Contains(kind.names, typedName(word)) })
	if i < 0 {
		return switchKind{}, false
	}
	return switchKinds[i], true
}

// parseSwitches reads "everything", KIND NAME... or KIND/NAME..., as kubectl does.
func parseSwitches(args []string) ([]offSwitch, error) {
	usage := errors.New("say what to release: pod NAME, node NAME, namespace NAME or everything")
	if len(args) == 1 && typedName(args[0]) == releaseAll {
		return []offSwitch{{}}, nil
	}
	if len(args) == 0 {
		return nil, usage
	}
	common, hasCommon := switchKindOf(args[0])
	if hasCommon {
		if args = args[1:]; len(args) == 0 {
			return nil, usage
		}
	}
	var switches []offSwitch
	for _, arg := range args {
		kind, known := common, hasCommon
		if !hasCommon {
			word, _, qualified := strings.Cut(arg, "/")
			kind, known = switchKindOf(word)
			known = known && qualified
		}
		if !known {
			return nil, usage
		}
		name, err := nameOf(arg, kind.names...)
		if err != nil {
			return nil, err
		}
		switches = append(switches, offSwitch{kind, name})
	}
	return switches, nil
}

// release asks nothing of the operator, which may be the very thing that is broken.
func (s *session) release(ctx context.Context, switches []offSwitch, undo bool) error {
	c, namespace, err := s.connect()
	if err != nil {
		return err
	}
	operator, err := snapshot.Locate(ctx, c, typedName(s.operatorNamespace))
	if err != nil && switches[0].name == "" {
		return fmt.Errorf("finding the operator's namespace: %w", err)
	}
	var problems []error
	for _, target := range switches {
		if target.name == "" {
			target.kind, _ = switchKindOf("namespace")
			target.name = operator.Config.Namespace
		}
		operators := target.kind.GroupVersionKind == namespaceKind && target.name == operator.Config.Namespace
		problems = append(problems, s.flip(ctx, c, target, namespace, operators, undo))
	}
	return errors.Join(problems...)
}

func (s *session) flip(ctx context.Context, c client.Writer, target offSwitch, namespace string, operators, undo bool) error {
	object := &metav1.PartialObjectMetadata{Name: target.name}
	object.SetGroupVersionKind(target.kind.GroupVersionKind)
	again := []string{"understudy", "release", target.kind.names[0], target.name, "--undo"}
	if target.kind.GroupVersionKind == podKind {
		object.Namespace, again = namespace, append(again, "-n", namespace)
	}
	value := `"true"`
	if undo {
		value = "null"
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, v1alpha1.AnnotationRelease, value)
	if err := c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	name := target.kind.names[0] + "/" + target.name
	switch {
	case undo:
		s.say("%s is no longer released.", name)
	case operators:
		s.say("%s released. It is the operator's, so nothing in the cluster is held, pinned or rotated until: %s", name, s.kubectl(again...))
	default:
		s.say("%s released. Nothing there is held or pinned until: %s", name, s.kubectl(again...))
	}
	return nil
}

func (s *session) completeSwitch(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return startingWith(prefix, []string{podNames[0], nodeNames[0], namespaceNames[0], releaseAll})
	}
	if kind, known := switchKindOf(args[0]); known {
		return s.completeNames(kind.GroupVersionKind)(command, args, prefix)
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}
