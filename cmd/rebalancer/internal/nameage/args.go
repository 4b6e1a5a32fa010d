package nameage

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/descheduler/pkg/api"
)

// Args are the plugin's entry under pluginConfig.
type Args struct {
	metav1.TypeMeta `json:",inline"`

	// Regex must match some part of a pod's name.
	Regex string `json:"regex"`
	// MaxAge is the age past which a pod is evicted, such as 36h.
	MaxAge string `json:"maxAge"`
	// Namespaces has either include or exclude. The default is all.
	Namespaces api.Namespaces `json:"namespaces,omitzero"`
}

// DeepCopyObject lets the descheduler decode each profile's arguments into a copy of their own.
func (a *Args) DeepCopyObject() runtime.Object {
	copied := *a
	a.Namespaces.DeepCopyInto(&copied.Namespaces)
	return &copied
}

// criteria are Args that have been checked.
type criteria struct {
	name             *regexp.Regexp
	maxAge           time.Duration
	include, exclude sets.Set[string]
}

func parse(object runtime.Object) (criteria, error) {
	args, ok := object.(*Args)
	if !ok {
		return criteria{}, fmt.Errorf("%s: unexpected arguments of type %T", PluginName, object)
	}
	name, nameErr := parseRegex(args.Regex)
	maxAge, ageErr := parseAge(args.MaxAge)
	include, includeErr := parseNamespaces(args.Namespaces.Include)
	exclude, excludeErr := parseNamespaces(args.Namespaces.Exclude)
	err := errors.Join(nameErr, ageErr, includeErr, excludeErr)
	if names := args.Namespaces.Include; names != nil && len(names) == 0 {
		err = errors.Join(err, errors.New("namespaces.include is empty; leave it out to include every namespace"))
	}
	if len(include) > 0 && len(exclude) > 0 {
		err = errors.Join(err, errors.New("namespaces takes include or exclude, not both"))
	}
	if err != nil {
		return criteria{}, fmt.Errorf("%s: %w", PluginName, err)
	}
	return criteria{name: name, maxAge: maxAge, include: include, exclude: exclude}, nil
}

// parseRegex ignores surrounding space and letter case, since a pod's name has neither.
func parseRegex(text string) (*regexp.Regexp, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New(`regex is required; "." matches every pod`)
	}
	if _, err := regexp.Compile(text); err != nil {
		return nil, fmt.Errorf("regex %q: %w", text, err)
	}
	return regexp.Compile("(?i)" + text)
}

// spaceAtUnit is the space in "1 h 30 m", and not that in "1 5m".
var spaceAtUnit = regexp.MustCompile(`\s*(\pL)\s*`)

func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(strings.ToLower(spaceAtUnit.ReplaceAllString(strings.TrimSpace(text), "$1")))
	switch {
	case strings.TrimSpace(text) == "":
		return 0, errors.New("maxAge is required, such as 36h or 90m")
	case err != nil:
		return 0, fmt.Errorf("maxAge %q is not a duration in h, m and s, such as 36h or 90m: %w", text, err)
	case strings.Contains(text, "M") && !strings.ContainsAny(text, "hHsS"):
		return 0, fmt.Errorf("maxAge %q could be minutes or months: write m for minutes, or use h", text)
	case age <= 0:
		return 0, fmt.Errorf("maxAge %q must be above zero", text)
	}
	return age, nil
}

func parseNamespaces(names []string) (sets.Set[string], error) {
	namespaces := sets.New[string]()
	for _, text := range names {
		name := strings.ToLower(strings.TrimSpace(text))
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("namespaces: %q is not the name of a namespace", text)
		}
		namespaces.Insert(name)
	}
	return namespaces, nil
}
