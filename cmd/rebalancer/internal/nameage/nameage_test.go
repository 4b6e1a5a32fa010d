package nameage

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/descheduler/pkg/api"
)

var (
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	pod  = &corev1.Pod{Namespace: "shop", Name: "web-cache-1", CreationTimestamp: metav1.NewTime(noon.Add(-2 * time.Hour))}
)

func include(names ...string) api.Namespaces { return api.Namespaces{Include: names} }
func exclude(names ...string) api.Namespaces { return api.Namespaces{Exclude: names} }

func TestMatch(t *testing.T) {
	for name, test := range map[string]struct {
		args    Args
		matches bool
	}{
		"part of the name":      {Args{Regex: "cache", MaxAge: "1h"}, true},
		"an anchored pattern":   {Args{Regex: "^cache", MaxAge: "1h"}, false},
		"exactly the age":       {Args{Regex: ".", MaxAge: "2h"}, false},
		"just past it":          {Args{Regex: ".", MaxAge: "1h59m59s"}, true},
		"an included namespace": {Args{Regex: ".", MaxAge: "1h", Namespaces: include("bank", "shop")}, true},
		"another included":      {Args{Regex: ".", MaxAge: "1h", Namespaces: include("bank")}, false},
		"an excluded namespace": {Args{Regex: ".", MaxAge: "1h", Namespaces: exclude("shop")}, false},
		"another excluded":      {Args{Regex: ".", MaxAge: "1h", Namespaces: exclude("bank")}, true},
		"as people type":        {Args{Regex: " ^Web-\r\n", MaxAge: " 1H 30m\n", Namespaces: include(" Shop ")}, true},
		"an untidy exclusion":   {Args{Regex: ".", MaxAge: "1h", Namespaces: exclude("SHOP ")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			criteria, err := parse(&test.args)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(criteria.match(pod, noon)).To(Equal(test.matches))
		})
	}
}

func TestBadArguments(t *testing.T) {
	for cause, args := range map[string]Args{
		"regex is required":               {Regex: " ", MaxAge: "1h"},
		`regex "*-cache": error parsing`:  {Regex: "*-cache", MaxAge: "1h"},
		"maxAge is required":              {Regex: "."},
		`unknown unit "d"`:                {Regex: ".", MaxAge: "7d"},
		"missing unit":                    {Regex: ".", MaxAge: "3600"},
		`maxAge "1 5m" is not a duration`: {Regex: ".", MaxAge: "1 5m"},
		`maxAge "1M" could be`:            {Regex: ".", MaxAge: "1M"},
		`maxAge "-1h" must be above zero`: {Regex: ".", MaxAge: "-1h"},
		`"a, b" is not the name`:          {Regex: ".", MaxAge: "1h", Namespaces: exclude("a, b")},
		"include is empty":                {Regex: ".", MaxAge: "1h", Namespaces: api.Namespaces{Include: []string{}}},
		"include or exclude, not both":    {Regex: ".", MaxAge: "1h", Namespaces: api.Namespaces{Include: []string{"a"}, Exclude: []string{"b"}}},
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := parse(&args)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("^web-", "1h 30m", "shop")
	f.Add(`\Qa`, "1 5m", " ")
	f.Fuzz(func(t *testing.T, regex, maxAge, namespace string) {
		criteria, err := parse(&Args{Regex: regex, MaxAge: maxAge, Namespaces: exclude(namespace)})
		if err == nil && criteria.match(pod, pod.CreationTimestamp.Time) {
			t.Error("a new pod is too old")
		}
	})
}
