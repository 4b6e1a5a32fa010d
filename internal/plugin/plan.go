package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/hours"
)

func (s *session) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "plan [NODEROTATION]",
		Short:             "Draw when a NodeRotation will retire each node",
		Example:           "  kubectl understudy plan preemptible",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeOne(v1alpha1.GroupVersion.WithKind("NodeRotation")),
	}
	format := addFormat(command)
	command.RunE = func(command *cobra.Command, args []string) error { return s.plan(command.Context(), args, format) }
	return command
}

// namedPlan is a rotation for programs.
type namedPlan struct {
	Name string `json:"name"`
	v1alpha1.NodeRotationStatus
}

func (s *session) plan(ctx context.Context, args []string, format *format) error {
	rotations, err := s.rotations(ctx, args)
	if meta.IsNoMatchError(err) {
		return errNotInstalled
	} else if err != nil {
		return err
	}
	if format.forPrograms() {
		plans := make([]namedPlan, len(rotations))
		for i := range rotations {
			plans[i] = namedPlan{rotations[i].Name, rotations[i].Status}
		}
		return format.encode(s.Out, plans)
	}
	if len(rotations) == 0 {
		s.say("There is no NodeRotation.")
	}
	for i := range rotations {
		if i > 0 {
			s.say("")
		}
		s.printPlan(&rotations[i])
	}
	return nil
}

func (s *session) rotations(ctx context.Context, args []string) ([]v1alpha1.NodeRotation, error) {
	c, _, err := s.connect()
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		var list v1alpha1.NodeRotationList
		err = c.List(ctx, &list)
		return list.Items, err
	}
	name, err := nameOf(args[0], rotationNames...)
	if err != nil {
		return nil, err
	}
	one := make([]v1alpha1.NodeRotation, 1)
	return one, c.Get(ctx, client.ObjectKey{Name: name}, &one[0])
}

func (s *session) printPlan(rotation *v1alpha1.NodeRotation) {
	spec, status := &rotation.Spec, &rotation.Status
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	s.say("NodeRotation %s: %s, at least %s apart. Times are in %s.", rotation.Name, count(int(status.Nodes), "node"), exactly(spec.MinInterval.Duration), zone)
	if status.ObservedGeneration != rotation.Generation {
		s.say("The operator has yet to plan for its latest settings.")
	}
	for _, condition := range status.Conditions {
		if condition.Status != metav1.ConditionTrue {
			s.say("%s: %s", condition.Reason, condition.Message)
		} else if condition.Type == v1alpha1.ConditionPlanned {
			s.say("%s.", condition.Message)
		}
	}
	if retiring := status.Retiring; retiring != nil {
		s.say("Retiring %s, which began %s.", retiring.Node, s.fromNow(retiring.Since.Time))
	}
	if len(status.Plan)+len(status.Unplanned) > 0 {
		s.printTimeline(rotation, zone)
	}
	for _, node := range status.Unplanned[:min(len(status.Unplanned), mostExamples)] {
		s.say("%s does not fit: %s", node.Node, node.Message)
	}
	if len(status.Plan) == v1alpha1.MaxListedNodes {
		s.say("The plan lists only the next %d retirements.", v1alpha1.MaxListedNodes)
	}
}

func (s *session) printTimeline(rotation *v1alpha1.NodeRotation, zone *time.Location) {
	spec, status := &rotation.Spec, &rotation.Status
	var moments []time.Time
	for _, planned := range status.Plan {
		moments = append(moments, planned.Time.Time, planned.Expires.Time)
	}
	for _, node := range status.Unplanned {
		moments = append(moments, node.Expires.Time)
	}
	line := newTimeline(s.clock.Now().In(zone), slices.MaxFunc(moments, time.Time.Compare))

	var rows [][]string
	if open, err := hours.Parse(spec.AllowedHours, spec.ForbiddenHours, spec.TimeZone); err == nil && len(spec.AllowedHours)+len(spec.ForbiddenHours) > 0 {
		rows = append(rows, []string{"(allowed hours)", "", "", line.allowed(open)})
	}
	for _, planned := range status.Plan {
		rows = append(rows, []string{planned.Node, line.moment(planned.Time.Time), s.fromNow(planned.Time.Time), line.life(planned.Time.Time, planned.Expires.Time)})
	}
	for _, node := range status.Unplanned {
		rows = append(rows, []string{node.Node, "never", "-", line.life(time.Time{}, node.Expires.Time)})
	}
	s.say("")
	s.table([]string{"NODE", "RETIRES", "WHEN", line.axis()}, rows)
	s.say("")
	s.say("%c in service   %c retired   %c time to spare   %c its lifetime ends   One column is %s.", inService, retired, toSpare, expires, exactly(line.step))
}

// exactly words a duration without its trailing zeros: 2h, 1h30m, 45s.
func exactly(d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}
