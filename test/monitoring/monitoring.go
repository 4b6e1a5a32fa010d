// Package monitoring reads the alerts and the dashboard that the project ships, for tests.
package monitoring

import (
	"errors"
	"os"

	"sigs.k8s.io/yaml"

	"understudy.sh/understudy/test/cluster"
)

// RuleFile is a Prometheus rule file, and the spec of a PrometheusRule.
type RuleFile struct {
	Groups []Group `json:"groups"`
}

// Group is a group of rules.
type Group struct {
	Name  string `json:"name"`
	Rules []Rule `json:"rules"`
}

// Rule is an alert, or a recording rule.
type Rule struct {
	Alert       string            `json:"alert,omitempty"`
	Record      string            `json:"record,omitempty"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Shipped is the content of config/components/monitoring.
type Shipped struct {
	Alerts RuleFile
	// Panels has the dashboard's queries.
	Panels []string
}

// Read reads it.
func Read() (Shipped, error) {
	var rule struct{ Spec RuleFile }
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	err := errors.Join(read("alerts.yaml", &rule), read("dashboard.json", &dashboard))
	shipped := Shipped{Alerts: rule.Spec}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			shipped.Panels = append(shipped.Panels, target.Expr)
		}
	}
	return shipped, err
}

// Rules returns every alert.
func (s Shipped) Rules() (rules []Rule) {
	for _, group := range s.Alerts.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func read[T any](name string, into *T) error {
	content, err := os.ReadFile(cluster.Path("config/components/monitoring/" + name))
	return errors.Join(err, yaml.Unmarshal(content, into))
}
