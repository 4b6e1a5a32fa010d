package operator

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"k8s.io/apimachinery/pkg/util/validation"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
)

// Options are the flags of the operator proper.
type Options struct {
	Mechanism            string        `default:"${mechanism}"    help:"Who refuses evictions where an Understudy does not choose: hold (the webhook) or budget."`
	MaxHold              time.Duration `default:"${max_hold}"     help:"Cap on readinessDeadlineSeconds."`
	MaxPin               time.Duration `default:"${max_pin}"      help:"Cap on pin.maxSeconds."`
	MaxOptionalHandovers int           `default:"${max_optional}" help:"How many moves with no drain behind them may run at a time."`
	DrainTaints          []string      `default:"${drain_taints}" help:"Keys of the taints that mean a node is being drained."`

	WebhookAddress string `default:":10250" help:"Where the webhook listens."`
	MetricsAddress string `default:":8443"  help:"Where metrics are served, over HTTPS and with authentication; 0 for nowhere."`
	HealthAddress  string `default:":8081"  help:"Where /healthz and /readyz are served."`
	PprofAddress   string `help:"Where Go's profiles are served, without authentication; by default nowhere." placeholder:"ADDRESS"`
	CertDir        string `help:"Serve tls.crt and tls.key from this directory; by default the operator issues its own." placeholder:"DIR"`
	LeaderElect    bool   `default:"true" negatable:"" help:"Elect a leader. Turn off only for a single replica."`

	GCEEndpoint *url.URL `default:"https://compute.googleapis.com" help:"The Compute Engine API, for a NodeRotation with removal DeleteGCEInstance."`
}

// Defaults fills the variables in the tags of Options.
func Defaults() kong.Vars {
	config := decide.DefaultConfig()
	return kong.Vars{
		"namespace":    config.Namespace,
		"mechanism":    string(config.Mechanism),
		"max_hold":     config.MaxHold.String(),
		"max_pin":      config.MaxPin.String(),
		"max_optional": strconv.Itoa(config.MaxOptional),
		"drain_taints": strings.Join(config.DrainTaints, ","),
	}
}

// Config checks the options that bear on decisions, and returns them.
func (o *Options) Config(namespace string) (decide.Config, error) {
	config := decide.Config{
		Namespace:   namespace,
		Mechanism:   v1alpha1.Mechanism(strings.ToLower(strings.TrimSpace(o.Mechanism))),
		MaxHold:     o.MaxHold,
		MaxPin:      o.MaxPin,
		MaxOptional: o.MaxOptionalHandovers,
	}
	var problems []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	check(config.Mechanism == v1alpha1.MechanismHold || config.Mechanism == v1alpha1.MechanismBudget, "--mechanism must be hold or budget, not %q", o.Mechanism)
	check(o.MaxHold >= time.Second, "--max-hold must be at least 1s, not %s", o.MaxHold)
	check(o.MaxPin >= time.Second, "--max-pin must be at least 1s, not %s", o.MaxPin)
	check(o.MaxOptionalHandovers >= 1, "--max-optional-handovers must be at least 1, not %d", o.MaxOptionalHandovers)
	for key := range strings.FieldsSeq(strings.Join(o.DrainTaints, " ")) {
		check(len(validation.IsQualifiedName(key)) == 0, "--drain-taints takes the keys of taints, with no value or effect, not %q", key)
		config.DrainTaints = append(config.DrainTaints, key)
	}
	return config, errors.Join(problems...)
}

func splitAddress(address string) (host string, port int, err error) {
	host, service, err := net.SplitHostPort(strings.TrimSpace(address))
	if err != nil {
		return "", 0, err
	}
	port, err = strconv.Atoi(service)
	return host, port, err
}
