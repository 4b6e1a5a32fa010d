// Package plugin is kubectl understudy: its commands, and how they print.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/kube"
)

// Exit codes, as kubectl diff has them.
const (
	// ExitBadNews means that the command worked, and the drain would go badly or the move did.
	ExitBadNews = 1
	// ExitError means that the command itself failed.
	ExitError = 2
)

// errBadNews follows output that has said it all.
var errBadNews = errors.New("bad news")

// version is set by the linker for a release. Otherwise Go's own record of the build has it.
var version string

// session is what every command has.
type session struct {
	genericiooptions.IOStreams
	clock             clock.PassiveClock
	flags             *genericclioptions.ConfigFlags
	operatorNamespace string
}

// Run runs a command line, the program's name included, and returns the exit code.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams, clock clock.PassiveClock) int {
	s := &session{IOStreams: streams, clock: clock, flags: genericclioptions.NewConfigFlags(true)}
	args := argv[1:]
	// kubectl completes a plugin's arguments by running a program of this name, which can be a link to the plugin.
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl_complete-") {
		args = slices.Concat([]string{cobra.ShellCompRequestCmd}, args)
	}
	root := s.rootCommand()
	root.SetArgs(args)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errBadNews):
		return ExitBadNews
	default:
		fmt.Fprintln(s.ErrOut, "error:", printableLines(err.Error()))
		return ExitError
	}
}

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-understudy",
		Short:         "See what a drain would do, and move pods without downtime",
		Example:       "  # What would a drain cost? This changes nothing, and needs no operator.\n  kubectl understudy check",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl understudy"},
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = build.Main.Version
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.ErrOut)
	s.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&s.operatorNamespace, "operator-namespace", "", "The operator's namespace; by default its webhook says")
	s.completeFlags(root)
	root.AddCommand(s.checkCommand(), s.statusCommand(), s.moveCommand(), s.releaseCommand(), s.planCommand())
	return root
}

// connect returns a client, and the namespace that the flags or else the context name.
func (s *session) connect() (c client.WithWatch, namespace string, err error) {
	config, err := s.flags.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	config.QPS = -1 // The snapshot bounds its own reads.
	config.Wrap(kube.EvictOnce)
	config.WarningHandler = warnings{s}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, "", err
	}
	if namespace, _, err = s.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, "", err
	}
	c, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	return c, typedName(namespace), err
}

// warnings prints the API server's.
type warnings struct{ *session }

func (w warnings) HandleWarningHeader(_ int, _, text string) { w.warn("%s", text) }

// typedName reads a name as people type or paste it. Kubernetes' names are all in lower case.
func typedName(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// nameOf reads NAME or KIND/NAME, which is what kubectl get -o name prints.
func nameOf(argument string, kindNames ...string) (string, error) {
	name := typedName(argument)
	if kind, rest, qualified := strings.Cut(name, "/"); qualified {
		if kind, _, _ = strings.Cut(kind, "."); !slices.Contains(kindNames, kind) {
			return "", fmt.Errorf("%q does not name a %s: give NAME or %[2]s/NAME, and any namespace with -n", argument, kindNames[0])
		}
		name = rest
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return "", fmt.Errorf("%q is not a valid name for a %s", argument, kindNames[0])
	}
	return name, nil
}

// What kubectl calls each kind.
var (
	podNames       = []string{"pod", "pods", "po"}
	nodeNames      = []string{"node", "nodes", "no"}
	namespaceNames = []string{"namespace", "namespaces", "ns"}
	rotationNames  = []string{"noderotation", "noderotations"}
)

var errNotInstalled = errors.New("the cluster lacks the CRD for this: install the operator first (kubectl understudy check works without it)")
