package plugin

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/plugin/assess"
	"understudy.sh/understudy/internal/plugin/snapshot"
)

// mostExamples bounds the commands of one piece of advice.
const mostExamples = 5

// advice is a sentence, and commands that can be pasted as they are.
type advice struct {
	text     string
	commands []string
}

// printAdvice does not indent commands, since a here-document would not survive that.
func (s *session) printAdvice(a advice) {
	s.say("")
	s.say("%s", a.text)
	if len(a.commands) > 0 {
		s.say("")
	}
	for _, command := range a.commands[:min(len(a.commands), mostExamples)] {
		fmt.Fprintln(s.Out, printableLines(command))
	}
	if more := len(a.commands) - mostExamples; more > 0 {
		s.say("... and %d more like these.", more)
	}
}

// remedy is advice for the pods to which it applies, with a command for each.
type remedy struct {
	applies func(assess.PodForecast) bool
	text    string
	command func(assess.PodForecast) []string
}

func because(reasons ...string) func(assess.PodForecast) bool {
	return func(pod assess.PodForecast) bool { return slices.Contains(reasons, pod.Unprotected) }
}

func fated(outcome assess.Outcome) func(assess.PodForecast) bool {
	return func(pod assess.PodForecast) bool { return pod.Outcome == outcome }
}

func patchSettings(source snapshot.Ref, settings string) []string {
	if source.Name == "" {
		return nil
	}
	return withNamespace(source, "patch", source.String(), "--type=merge", "-p", `{"spec":{`+settings+`}}`)
}

func withNamespace(ref snapshot.Ref, args ...string) []string {
	if ref.Namespace == "" {
		return args
	}
	return append(args, "-n", ref.Namespace)
}

var remedies = []remedy{
	{because(decide.ReasonModeOff), "To end the trial, and hold evictions:", func(pod assess.PodForecast) []string {
		return patchSettings(pod.CoveredBy, `"hostageMode":"always"`)
	}},
	{because(decide.ReasonNoOverlap), "If a Recreate or maxSurge: 0 workload can bear a second pod for a moment, give it an Understudy with allowOverlap: true.",
		func(pod assess.PodForecast) []string {
			if pod.CoveredBy.Namespace == "" { // On a ClusterUnderstudy it would apply to workloads that nobody has looked at.
				return nil
			}
			return patchSettings(pod.CoveredBy, `"allowOverlap":true`)
		}},
	{because(decide.ReasonNoReplicaSet, decide.ReasonExclusiveVolume, decide.ReasonBoundToNode),
		"A pod that cannot have a stand-in needs a replica on another node, or a planned outage.", nil},
	{func(pod assess.PodForecast) bool {
		return pod.Outcome == assess.Blocked && pod.Budget != "" && pod.Unprotected != assess.ReasonNotCovered
	},
		"A budget that is in the way needs more Ready pods, or looser terms. To see why it is closed:", func(pod assess.PodForecast) []string {
			return []string{"describe", "poddisruptionbudget", pod.Budget, "-n", pod.Namespace}
		}},
	{fated(assess.NoRoom), "Add or uncordon a node that fits the pods with NoRoom, unless an autoscaler will.", nil},
	{fated(assess.Pinned), "Wait for the pinned pods, or give up their work:", func(pod assess.PodForecast) []string {
		return []string{"understudy", "release", "pod", pod.Name, "-n", pod.Namespace}
	}},
	{fated(assess.Unmanaged), "Nothing restarts a pod that has no controller. Look at it before you drain with --force:", func(pod assess.PodForecast) []string {
		return []string{"describe", "pod", pod.Name, "-n", pod.Namespace}
	}},
}

func (s *session) advise(forecast *assess.Forecast, scope snapshot.Scope) (all []advice) {
	if protect, needed := s.adviseProtection(forecast, scope); needed {
		all = append(all, protect)
	}
	if slices.ContainsFunc(forecast.Pods, because(decide.ReasonOffSwitch)) {
		all = append(all, s.adviseUndo(forecast.Released))
	}
	for _, r := range remedies {
		if slices.ContainsFunc(forecast.Pods, r.applies) {
			all = append(all, s.adviseRemedy(r, forecast.Pods))
		}
	}
	if forecast.Operator.Up() && slices.ContainsFunc(forecast.Pods, fated(assess.Interrupted)) {
		all = append(all, s.advisePins(forecast.Pods))
	}
	if forecast.Safe && scope.Node != "" && scope.Namespace == "" {
		all = append(all, s.adviseDrain(forecast.Pods, scope.Node))
	}
	return all
}

func (s *session) adviseRemedy(r remedy, pods []assess.PodForecast) advice {
	commands := sets.New[string]()
	for _, pod := range pods {
		if r.command != nil && r.applies(pod) && r.command(pod) != nil {
			commands.Insert(s.kubectl(r.command(pod)...))
		}
	}
	return advice{r.text, sets.List(commands)}
}

func (s *session) advisePins(pods []assess.PodForecast) advice {
	const pin = "pin:\n    selector: {matchExpressions: [{key: " + batchv1.JobNameLabel + ", operator: Exists}]}\n    maxSeconds: 3600"
	commands := sets.New[string]()
	for _, pod := range pods {
		if pod.Outcome == assess.Interrupted {
			commands.Insert(s.create(manifest("Understudy", pod.Namespace, "jobs", pin)))
		}
	}
	return advice{"To have drains wait up to an hour for Jobs:", sets.List(commands)}
}

func (s *session) adviseDrain(pods []assess.PodForecast, node string) advice {
	if slices.ContainsFunc(pods, func(pod assess.PodForecast) bool { return pod.EmptyDir }) {
		return advice{"To drain it, and delete what its pods keep in emptyDir volumes:",
			[]string{s.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data")}}
	}
	return advice{"To drain it:", []string{s.kubectl("drain", node, "--ignore-daemonsets")}}
}

func (s *session) adviseUndo(released []snapshot.Ref) advice {
	undo := advice{text: "The off switch is on. To have evictions held again:"}
	for _, ref := range released {
		undo.commands = append(undo.commands, s.kubectl(withNamespace(ref, "understudy", "release", strings.ToLower(ref.Kind), ref.Name, "--undo")...))
	}
	return undo
}

// adviseProtection writes the objects that would turn outages, and budgets that a stand-in would open, into moves.
func (s *session) adviseProtection(forecast *assess.Forecast, scope snapshot.Scope) (advice, bool) {
	var manifests []string
	seen, largest := map[snapshot.Ref]bool{}, int32(1)
	for _, pod := range forecast.Pods {
		if pod.Unprotected == assess.ReasonNotCovered && !seen[pod.Workload] && targetable(pod.Workload) {
			seen[pod.Workload], largest = true, max(largest, pod.Replicas)
			target := fmt.Sprintf("targetRef: {kind: %s, name: %q}", pod.Workload.Kind, pod.Workload.Name)
			manifests = append(manifests, manifest("Understudy", pod.Workload.Namespace, pod.Workload.Name, target))
		}
	}
	text := "Understudy can move " + count(len(seen), "workload") + " with no downtime"
	if forecast.Operator == snapshot.NotInstalled {
		text += ", once you have installed its operator (docs/install.md)"
	}
	text += ". "
	switch {
	case len(manifests) <= mostExamples:
		text += "To have it do so:"
	case scope.Namespace != "":
		text += "To protect the whole namespace:"
		manifests = []string{manifest("Understudy", scope.Namespace, "all-workloads", "selector: {}")}
	case slices.ContainsFunc(forecast.Pods, func(pod assess.PodForecast) bool { return pod.CoveredBy.Kind == "ClusterUnderstudy" }):
		// Whoever wrote that one may have left these out on purpose.
		text += fmt.Sprintf("Widen a ClusterUnderstudy, or protect them one by one. For the first %d:", mostExamples)
		manifests = manifests[:mostExamples]
	default:
		text += fmt.Sprintf("To protect every workload of up to %s, in every namespace:", count(int(largest), "replica"))
		manifests = []string{manifest("ClusterUnderstudy", "", "small-workloads", fmt.Sprint("maxReplicas: ", largest))}
	}
	return advice{text, []string{s.create(manifests...)}}, len(seen) > 0
}

// create does not apply, which could overwrite an object that has the name and another purpose.
func (s *session) create(manifests ...string) string {
	return s.kubectl("create", "-f", "-") + " <<'EOF'\n" + strings.Join(manifests, "---\n") + "EOF"
}

// targetable also keeps a made-up owner, whose kind and name can be any text, out of what is pasted into a shell.
func targetable(workload snapshot.Ref) bool {
	return decide.MovableKind(workload.Kind) && len(validation.IsDNS1123Subdomain(workload.Name)) == 0
}

func manifest(kind, namespace, name, spec string) string {
	metadata := fmt.Sprintf("name: %q", name)
	if namespace != "" {
		metadata += fmt.Sprintf(", namespace: %q", namespace)
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec:\n  %s\n", v1alpha1.GroupVersion, kind, metadata, spec)
}
