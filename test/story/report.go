package story

import (
	"context"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
)

const reportedLines = 80

// report adds the state of the scene and the operator's log to a failure.
func (s *Scene) report(ctx context.Context) {
	state, _ := s.Kubectl(ctx, "get", "--namespace", s.Namespace, "--output=wide", "understudies,handovers,pods,pdb").CombinedOutput()
	section("Objects", string(state))

	events, _ := s.Kubectl(ctx, "events", "--namespace", s.Namespace).CombinedOutput()
	section("Events", string(events))

	for _, drain := range s.drains {
		section("Drain of "+drain.Node, drain.Output())
	}
	if err := s.Watcher.Err(); err != nil {
		section("Broken invariants", err.Error())
	}

	if s.operator == nil {
		others := func(line string) bool { return !strings.Contains(line, s.Namespace) && strings.Contains(line, "spec-") }
		section("Operator, less other specs' lines", readLog(s.shared.Log, others))
		return
	}
	for _, replica := range s.operator.History() {
		section("Operator "+replica.Name, readLog(replica.LogPath(), func(string) bool { return false }))
	}
}

// repeatFailures says at the end of a long log why each spec failed. Ginkgo's summary says only where.
func repeatFailures(report Report) {
	const lines = 12
	for _, spec := range report.SpecReports {
		if spec.Failed() {
			message := strings.Split(spec.FailureMessage(), "\n")
			AddReportEntry(spec.FullText(), strings.Join(message[:min(lines, len(message))], "\n"))
		}
	}
}

func section(title, text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	GinkgoWriter.Printf("\n--- %s\n%s\n", title, strings.Join(lines[max(0, len(lines)-reportedLines):], "\n"))
}

// readLog also leaves out the line that each controller and watch writes as it starts.
func readLog(path string, leaveOut func(line string) bool) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return strings.Join(slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool {
		return leaveOut(line) || strings.Contains(line, `"msg":"Starting `)
	}), "\n")
}
