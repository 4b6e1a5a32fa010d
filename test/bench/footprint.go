package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/cluster"
)

// sheet is one column of the footprint table. It keeps the first error, after which it does nothing.
type sheet struct {
	*lab
	population
	labels, figures []string
	err             error
}

func (s *sheet) note(label string, measure func() (float64, error)) {
	if s.err != nil {
		return
	}
	value, err := measure()
	if err != nil {
		s.err = fmt.Errorf("%s: %w", label, err)
	}
	s.labels, s.figures = append(s.labels, label), append(s.figures, figure(value))
}

func (s *sheet) time(label string, steps ...func() error) {
	s.note(label+", s", func() (float64, error) {
		start := time.Now()
		for _, step := range steps {
			if err := step(); err != nil {
				return 0, err
			}
		}
		return time.Since(start).Seconds(), nil
	})
}

func footprint(ctx context.Context) error {
	columns, sheets := []string{""}, []*sheet{}
	for _, shape := range []population{{200, 1}, {2000, 1}, {2000, 1000}} {
		s := &sheet{population: shape}
		if err := inLab(ctx, stillLife, cluster.OperatorOptions{}, func(l *lab) error {
			s.lab, s.err = l, shape.create(ctx, l)
			s.measureFleetDefault(ctx)
			s.measureUnderstudies(ctx)
			return s.err
		}); err != nil {
			return err
		}
		columns, sheets = append(columns, shape.String()), append(sheets, s)
	}
	table("Large clusters", columns...)
	for i, label := range sheets[0].labels {
		cells := []string{label}
		for _, s := range sheets {
			cells = append(cells, s.figures[i])
		}
		row(cells...)
	}
	return nil
}

func (s *sheet) measureFleetDefault(ctx context.Context) {
	fleet := &v1alpha1.ClusterUnderstudy{Name: "fleet"}
	patch := func(spec string) func() error {
		return func() error {
			return s.Client.Patch(ctx, fleet, client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`)))
		}
	}
	covers := func(workloads int) func() error {
		return func() error {
			return until(ctx, 20*time.Millisecond, func() (bool, error) {
				err := s.Client.Get(ctx, client.ObjectKeyFromObject(fleet), fleet)
				return fleet.Status.ObservedGeneration == fleet.Generation && int(fleet.Status.Workloads) == workloads, err
			})
		}
	}
	s.time("Start-up to ready", func() error { return s.operator.Start(ctx) })
	s.time("A ClusterUnderstudy takes on every workload", func() error { return s.Client.Create(ctx, fleet) }, covers(s.workloads))
	s.note("Peak RSS with it, MiB", s.peakRSS)
	s.time("`kubectl understudy status -A`", s.plugin(ctx, "status", "-A"))
	s.time("`kubectl understudy check NODE`", s.plugin(ctx, "check", "node-0"))
	s.measureChurn(ctx)
	s.note("Pinning a quarter of the pods, s", func() (float64, error) {
		return s.untilLastWrite(ctx, patch(`{"pin": {"selector": {"matchLabels": {"busy": "true"}}, "maxSeconds": 3600}}`), s.workloads*podsPerWorkload/4)
	})
	s.note("Unpinning them, s", func() (float64, error) {
		return s.untilLastWrite(ctx, patch(`{"pin": null}`), s.workloads*podsPerWorkload/4)
	})
	s.time("The ClusterUnderstudy drops every workload", patch(`{"maxReplicas": 1}`), covers(0))
}

func (s *sheet) measureUnderstudies(ctx context.Context) {
	restart := func(env ...string) error {
		s.operator.Stop()
		s.operator.Options.Env = env
		return s.operator.Start(ctx)
	}
	writesDuring := func(action func() error) func() (float64, error) {
		return func() (float64, error) {
			start := time.Now()
			err := action()
			time.Sleep(20 * time.Second)
			writes, countErr := s.writes.since(start, "")
			return writes.total(), errors.Join(err, countErr)
		}
	}
	s.time("An Understudy for each workload, until all are Protected", func() error {
		return each(s.workloads, func(i int) error { return s.Client.Create(ctx, newUnderstudy(s.namespace(i), workloadName(i))) })
	}, func() error {
		return until(ctx, 200*time.Millisecond, func() (bool, error) {
			var list v1alpha1.UnderstudyList
			err := s.Client.List(ctx, &list)
			return !slices.ContainsFunc(list.Items, func(u v1alpha1.Understudy) bool {
				return !meta.IsStatusConditionTrue(u.Status.Conditions, v1alpha1.ConditionProtected)
			}), err
		})
	})
	if s.err == nil {
		s.err = (&fleet{lab: s.lab}).awaitQuiet(ctx, &outcome{})
	}
	s.note("Writes in a restart and the 20 idle seconds after it", writesDuring(func() error { return restart() }))
	s.note("Peak RSS with them, MiB", s.peakRSS)
	s.note("Peak RSS without streaming lists, MiB", func() (float64, error) {
		if err := restart("KUBE_FEATURE_WatchListClient=false"); err != nil {
			return 0, err
		}
		return s.peakRSS()
	})
}

func (s *sheet) plugin(ctx context.Context, args ...string) func() error {
	return func() error {
		output, err := exec.CommandContext(ctx, cluster.Path("bin/kubectl-understudy"), append(args, "--kubeconfig", s.Kubeconfig)...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%.2000s", err, output)
		}
		return nil
	}
}

// untilLastWrite times an action until the operator has patched this many pods for it.
func (s *sheet) untilLastWrite(ctx context.Context, action func() error, pods int) (float64, error) {
	patches := func() (float64, error) {
		metrics, err := s.Scrape(ctx, s.operator.Replicas()[0].MetricsAddress)
		return metrics.Sum("rest_client_requests_total", "method=PATCH", "code=200"), err
	}
	before, err := patches()
	start := time.Now()
	if err := errors.Join(err, action()); err != nil {
		return 0, err
	}
	err = until(ctx, 100*time.Millisecond, func() (bool, error) {
		now, err := patches()
		return int(now-before) >= pods, err
	})
	return time.Since(start).Seconds(), err
}
