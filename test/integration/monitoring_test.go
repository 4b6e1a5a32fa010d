//go:build integration

package integration_test

import (
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	harness "understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/monitoring"
	. "understudy.sh/understudy/test/story"
)

var (
	// In the shipped queries, a word with an underscore is a metric unless it is a function, or is in braces or brackets.
	notAMetric      = regexp.MustCompile(`\{[^}]*\}|\[[^]]*\]|\w+\(`)
	metricName      = regexp.MustCompile(`[a-z]+_\w+`)
	histogramSeries = regexp.MustCompile(`_(bucket|count|sum)$`)
)

var _ = It("serves, to the monitoring component's identity, every metric that the alerts and the dashboard use", Isolated(), func(ctx SpecContext) {
	shipped, err := monitoring.Read()
	Expect(err).NotTo(HaveOccurred())
	queries := shipped.Panels
	for _, rule := range shipped.Rules() {
		queries = append(queries, rule.Expr)
	}
	page, err := os.ReadFile(harness.Path("docs/monitoring.md"))
	Expect(err).NotTo(HaveOccurred())
	documented := regexp.MustCompile(`understudy_\w+`).FindAllString(string(page), -1)

	Expect(cluster.Kubectl(ctx, "create", "--filename", harness.Path("config/components/monitoring/scraper.yaml")).Run()).To(Succeed())
	// The local control plane runs no token controller to fill the Secret in.
	token, err := cluster.Kubectl(ctx, "create", "token", "understudy-scraper", "--namespace", cluster.Operator().Namespace()).Output()
	Expect(err).NotTo(HaveOccurred())
	scraper := &harness.Connection{Config: &rest.Config{BearerToken: strings.TrimSpace(string(token))}}

	Eventually(ctx, func(g Gomega) {
		served, err := scraper.Scrape(ctx, cluster.Operator().Replicas()[0].MetricsAddress)
		g.Expect(err).NotTo(HaveOccurred())
		var names []string
		for name := range served {
			names = append(names, name)
			if strings.HasPrefix(name, "understudy_") {
				g.Expect(documented).To(ContainElement(name), "docs/monitoring.md should have every metric")
			}
		}
		for _, query := range queries {
			used := metricName.FindAllString(notAMetric.ReplaceAllString(query, " "), -1)
			g.Expect(used).NotTo(BeEmpty(), query)
			for _, name := range used {
				g.Expect(names).To(ContainElement(histogramSeries.ReplaceAllString(name, "")), query)
			}
		}
	}).Should(Succeed())
})
