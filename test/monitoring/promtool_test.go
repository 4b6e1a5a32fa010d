//go:build promtool

package monitoring_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/monitoring"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, shipped(t).Alerts, "test", "rules", "alerts_test.yaml")
}

func TestDashboardQueriesParse(t *testing.T) {
	grafana := strings.NewReplacer("$__rate_interval", "2m", "$__range", "6h")
	group := monitoring.Group{Name: "dashboard"}
	for i, query := range shipped(t).Panels {
		group.Rules = append(group.Rules, monitoring.Rule{Record: fmt.Sprint("panel:", i), Expr: grafana.Replace(query)})
	}
	NewWithT(t).Expect(group.Rules).NotTo(BeEmpty())
	promtool(t, monitoring.RuleFile{Groups: []monitoring.Group{group}}, "check", "rules", "rules.yaml")
}

func TestEveryAlertHasARunbookEntry(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile(cluster.Path("docs/monitoring.md"))
	g.Expect(err).NotTo(HaveOccurred())
	for _, rule := range shipped(t).Rules() {
		g.Expect(rule.Annotations).To(HaveKeyWithValue("runbook", "docs/monitoring.md#"+strings.ToLower(rule.Alert)))
		g.Expect(string(page)).To(ContainSubstring("\n### " + rule.Alert + "\n"))
	}
}

func shipped(t *testing.T) monitoring.Shipped {
	t.Helper()
	read, err := monitoring.Read()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return read
}

// promtool runs in a folder that has the test data, and the rules as rules.yaml.
func promtool(t *testing.T, rules monitoring.RuleFile, args ...string) {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	content, err := yaml.Marshal(rules)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "rules.yaml"), content, 0o600)).To(Succeed())
	g.Expect(os.CopyFS(dir, os.DirFS("testdata"))).To(Succeed())

	command := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PROMTOOL"), "promtool"), args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
}
