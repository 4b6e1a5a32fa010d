package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"understudy.sh/understudy/internal/plugin/assess"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

func (s *session) statusCommand() *cobra.Command {
	var allNamespaces bool
	command := &cobra.Command{
		Use:               "status",
		Short:             "Show what is protected, what is not and why, and what is being held",
		Example:           "  # What is holding my drain?\n  kubectl understudy status -A",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Show every namespace")
	format := addFormat(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return s.status(command.Context(), allNamespaces, format)
	}
	return command
}

func (s *session) status(ctx context.Context, allNamespaces bool, format *format) error {
	c, namespace, err := s.connect()
	if err != nil {
		return err
	}
	if allNamespaces {
		namespace = ""
	}
	seen, err := snapshot.Load(ctx, c, snapshot.Scope{Namespace: namespace, OperatorNamespace: typedName(s.operatorNamespace)})
	if err != nil {
		return err
	}
	status, err := assess.Survey(ctx, seen, s.clock.Now())
	if err != nil {
		return err
	}
	if format.forPrograms() {
		return format.encode(s.Out, status)
	}
	s.printInstallation(status.Installation)
	s.printWorkloads(status, namespace)
	// What matters in a stuck drain comes last, where it stays on the screen.
	s.printHolds(status.Held, namespace)
	if len(status.Released) > 0 {
		s.printAdvice(s.adviseUndo(status.Released))
	}
	return nil
}

func (s *session) printInstallation(installation assess.Installation) {
	switch installation.Operator {
	case snapshot.NotInstalled:
		s.say("Understudy is not installed.")
	case snapshot.Answering:
		s.say("Understudy is answering evictions.")
	case snapshot.Unverified:
		s.say("Understudy is installed. You may not probe it, so it is taken to be answering evictions.")
	case snapshot.NotAnswering:
		s.say("Understudy is installed but NOT ANSWERING, so evictions go through unheld. See: %s",
			s.kubectl("get", "pods", "-n", installation.OperatorNamespace))
	}
	for _, unseen := range installation.Unseen {
		s.say("You may not read %s.", unseen)
	}
	s.say("")
}

func (s *session) printWorkloads(status *assess.Status, namespace string) {
	var rows [][]string
	protected := 0
	for _, workload := range status.Workloads {
		answer, by := "no", "-"
		if workload.Protected {
			answer, protected = "yes", protected+1
		}
		if workload.CoveredBy.Kind != "" {
			by = workload.CoveredBy.String()
		}
		ready := fmt.Sprintf("%d/%d", workload.Ready, workload.Pods)
		notes := workload.Warnings
		if !workload.Protected || len(notes) == 0 {
			notes = slices.Insert(notes, 0, cmp.Or(workload.Message, "-"))
		}
		rows = append(rows, []string{workload.Namespace, workload.String(), ready, answer, by, notes[0]})
		for _, note := range notes[1:] {
			rows = append(rows, []string{"", "", "", "", "", note})
		}
	}
	if len(rows) > 0 {
		s.table([]string{headerIf(namespace == "", "NAMESPACE"), "WORKLOAD", "READY", "PROTECTED", "COVERED BY", "NOTE"}, rows)
		s.say("")
	}
	where := ""
	if namespace != "" {
		where = " in namespace " + namespace
	}
	s.say("Protected: %d of %s%s.", protected, count(len(status.Workloads), "workload"), where)
	for _, unused := range status.Unused {
		s.say("Understudy %s/%s applies to no running pod: its target is missing or at 0, or another takes precedence.", unused.Namespace, unused.Name)
	}
}

func (s *session) printHolds(held []assess.Hold, namespace string) {
	if len(held) == 0 {
		s.say("No pod is moving or pinned.")
		return
	}
	var rows [][]string
	for _, hold := range held {
		ends := "-"
		if !hold.Until.IsZero() {
			ends = s.fromNow(hold.Until)
		}
		rows = append(rows, []string{cmp.Or(hold.Node, "-"), hold.Namespace, hold.Pod, hold.State, ends, hold.Message})
	}
	s.say("")
	s.table([]string{"NODE", headerIf(namespace == "", "NAMESPACE"), "HELD POD", "STATE", "ENDS", "DETAIL"}, rows)
	if i := slices.IndexFunc(held, func(hold assess.Hold) bool { return hold.Node != "" }); i >= 0 {
		s.say("")
		s.say("To let a pod go now, at the cost of its downtime or its work: %s", s.kubectl("understudy", "release", "pod", held[i].Pod, "-n", held[i].Namespace))
	}
}
