package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/internal/plugin/assess"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

// mostRows bounds the table for a whole cluster, so that the summary and the advice are not lost under it.
const mostRows = 40

type checkOptions struct {
	node          string
	allNamespaces bool
	format        *format
}

func (s *session) checkCommand() *cobra.Command {
	var options checkOptions
	command := &cobra.Command{
		Use:   "check [NODE]",
		Short: "Say what a drain would do to each pod",
		Long: "Says what draining a node would do to each of its pods. With no node, it checks each node by\n" +
			"itself. It changes nothing, and works with no operator installed.\n\n" +
			"A drain takes in every namespace, and so does the check, unless -n names one.\n\n" +
			"Exits with 1 if a drain would stall or cause an outage, and with 2 on an error.",
		Example: "  # Which drains would hurt?\n  kubectl understudy check\n\n" +
			"  # Drain a node only if that is safe.\n  kubectl understudy check worker-1 && kubectl drain worker-1 --ignore-daemonsets",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeOne(nodeKind),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				if options.node, err = nameOf(args[0], nodeNames...); err != nil {
					return err
				}
			}
			return s.check(command.Context(), options)
		},
	}
	command.Flags().BoolVarP(&options.allNamespaces, "all-namespaces", "A", false, "Fail rather than fall back to your own namespace, if you may not read all")
	options.format = addFormat(command, formatWide)
	return command
}

func (s *session) check(ctx context.Context, options checkOptions) error {
	seen, scope, err := s.loadForCheck(ctx, options)
	if err != nil {
		return err
	}
	forecast, err := assess.Drain(ctx, seen, options.node, s.clock.Now())
	if err != nil {
		return err
	}
	if options.format.forPrograms() {
		err = options.format.encode(s.Out, forecast)
	} else {
		s.printForecast(forecast, scope, options.format.value == formatWide)
	}
	if err == nil && !forecast.Safe {
		return errBadNews
	}
	return err
}

func (s *session) loadForCheck(ctx context.Context, options checkOptions) (*snapshot.Snapshot, snapshot.Scope, error) {
	scope := snapshot.Scope{Node: options.node, OperatorNamespace: typedName(s.operatorNamespace)}
	c, namespace, err := s.connect()
	if err != nil {
		return nil, scope, err
	}
	if *s.flags.Namespace != "" && !options.allNamespaces {
		scope.Namespace = namespace
	}
	seen, err := snapshot.Load(ctx, c, scope)
	if apierrors.IsForbidden(err) && scope.Namespace == "" && !options.allNamespaces {
		scope.Namespace = namespace
		if seen, err = snapshot.Load(ctx, c, scope); err == nil {
			seen.Unseen = append(seen.Unseen, "other namespaces: their pods may stall a drain, or suffer from it")
		}
	}
	if err == nil && options.node != "" && seen.SeesNodes && apierrors.IsNotFound(seen.Get(ctx, client.ObjectKey{Name: options.node}, &corev1.Node{})) {
		err = errors.New("there is no node named " + options.node)
	}
	return seen, scope, err
}

func (s *session) printForecast(forecast *assess.Forecast, scope snapshot.Scope, wide bool) {
	s.printInstallation(forecast.Installation)
	shown := forecast.Pods
	if scope.Node == "" && !wide {
		shown = slices.DeleteFunc(slices.Clone(shown), func(pod assess.PodForecast) bool { return !pod.Outcome.Bad() })
	}
	var rows [][]string
	for _, pod := range shown {
		rows = append(rows, []string{pod.Node, pod.Namespace, pod.Name, pod.Workload.String(), string(pod.Outcome), pod.Message})
	}
	if len(rows) > 0 {
		header := []string{headerIf(scope.Node == "", "NODE"), headerIf(scope.Namespace == "", "NAMESPACE"), "POD", headerIf(wide, "WORKLOAD"), "OUTCOME", "WHY"}
		if scope.Node == "" && !wide && len(rows) > mostRows {
			s.table(header, rows[:mostRows])
			s.say("... and %d more, which -o wide lists.", len(rows)-mostRows)
		} else {
			s.table(header, rows)
		}
		s.say("")
	}
	s.say("%s", tally(forecast.Pods, scope))
	s.say("%s", verdict(forecast.Pods, scope))
	for _, advice := range s.advise(forecast, scope) {
		s.printAdvice(advice)
	}
}

// tally counts the pods by outcome.
func tally(pods []assess.PodForecast, scope snapshot.Scope) string {
	counts := map[assess.Outcome]int{}
	for _, pod := range pods {
		counts[pod.Outcome]++
	}
	text := count(len(pods), "pod")
	if scope.Namespace != "" {
		text += " in namespace " + scope.Namespace
	}
	separator := ": "
	for _, outcome := range assess.Outcomes {
		if counts[outcome] > 0 {
			text, separator = fmt.Sprintf("%s%s%d %s", text, separator, counts[outcome], outcome), ", "
		}
	}
	return text + "."
}

// verdict is the one line to read.
func verdict(pods []assess.PodForecast, scope snapshot.Scope) string {
	down, badNodes, stalls := map[snapshot.Ref]bool{}, map[string]bool{}, 0
	for _, pod := range pods {
		if pod.Outcome == assess.Outage {
			down[pod.Workload] = true
		} else if pod.Outcome.Stalls() {
			stalls++
		}
		if pod.Outcome.Bad() {
			badNodes[pod.Node] = true
		}
	}
	var harms []string
	if len(down) > 0 {
		harms = append(harms, "take down "+count(len(down), "workload"))
	}
	if stalls > 0 {
		harms = append(harms, "stall on "+count(stalls, "pod"))
	}
	switch harm := strings.Join(harms, " and "); {
	case scope.Node != "" && harm != "":
		return fmt.Sprintf("Draining %s would %s.", scope.Node, harm)
	case harm != "":
		return fmt.Sprintf("%s cannot be drained safely. Drains would %s.", count(len(badNodes), "node"), harm)
	case scope.Namespace != "":
		return "None of them would stall a drain or suffer an outage."
	case scope.Node != "":
		return fmt.Sprintf("Draining %s would not stall or cause an outage, if the other nodes have the CPU and memory.", scope.Node)
	}
	return "Any one node can be drained with no stall or outage, if the others have the CPU and memory."
}
