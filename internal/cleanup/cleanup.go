// Package cleanup removes what Understudy has put on other objects, for when the operator is not there to do it.
// It reads the API server directly, and needs none of Understudy's own kinds.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
)

// maxPasses bounds how often a step starts again because an object changed under it.
const maxPasses = 5

// Cleaner removes things, and prints a line for each.
type Cleaner struct {
	client  client.Client
	clock   clock.Clock
	out     io.Writer
	dryRun  bool
	changes int
}

// New returns a Cleaner. In a dry run the API server checks every write and keeps none.
func New(c client.Client, clock clock.Clock, out io.Writer, dryRun bool) *Cleaner {
	if dryRun {
		c = client.NewDryRunClient(c)
	}
	return &Cleaner{client: c, clock: clock, out: out, dryRun: dryRun}
}

// Everything carries on past what it cannot remove, and returns all such errors.
func (c *Cleaner) Everything(ctx context.Context) error {
	var failures []error
	for _, step := range []func(context.Context) error{c.pods, c.budgets, c.deployments, c.replicaSets, c.nodes} {
		err := step(ctx)
		for pass := 1; pass < maxPasses && apierrors.IsConflict(err); pass++ {
			err = step(ctx)
		}
		failures = append(failures, err)
	}
	err := errors.Join(failures...)
	if err == nil && c.changes == 0 {
		fmt.Fprintln(c.out, "Nothing of Understudy's is left on other objects.")
	}
	return err
}

func (c *Cleaner) budgets(ctx context.Context) error {
	return c.deleteBudgets(ctx, decide.OwnBudget)
}

func (c *Cleaner) deleteBudgets(ctx context.Context, wanted func(*policyv1.PodDisruptionBudget) bool) error {
	budgets, err := c.find[policyv1.PodDisruptionBudgetList](ctx, wanted, client.MatchingLabels{v1alpha1.LabelOwned: "true"})
	return errors.Join(err, each(budgets, func(budget *policyv1.PodDisruptionBudget) error {
		return c.report(budget, "deleted", kube.Delete(ctx, c.client, budget))
	}))
}

// annotate gives an object these annotations, and names the ones that changed.
func (c *Cleaner) annotate(ctx context.Context, object client.Object, annotations map[string]string) error {
	changed := differing(object.GetAnnotations(), annotations)
	if len(changed) == 0 {
		return nil
	}
	return c.report(object, "cleared "+strings.Join(changed, ", "), kube.Annotate(ctx, c.client, object, annotations))
}

func differing(before, after map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool {
		value, kept := after[key]
		return kept && value == before[key]
	})
}

// report prints what was done to an object, or returns why it was not.
func (c *Cleaner) report(object client.Object, done string, err error) error {
	kind, _ := c.client.GroupVersionKindFor(object) // It was just listed.
	name := kind.Kind + " " + strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/")
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case c.dryRun && (err == nil || apierrors.IsConflict(err)): // A real run would try again.
		done += " (dry run)"
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	c.changes++
	fmt.Fprintf(c.out, "%s: %s\n", name, done)
	return nil
}

// find pages through a kind and keeps only what is wanted, so that memory does not grow with the cluster.
func (c *Cleaner) find[List any, ListPointer interface {
	*List
	client.ObjectList
}, Item client.Object](ctx context.Context, wanted func(Item) bool, options ...client.ListOption) (found []Item, err error) {
	err = kube.Each(ctx, c.client, ListPointer(new(List)), func(object client.Object) {
		if item, ok := object.(Item); ok && wanted(item) {
			found = append(found, item)
		}
	}, options...)
	return found, err
}

// each puts a conflict ahead of other errors, since only the first error with a status is looked at.
func each[Item client.Object](items []Item, act func(Item) error) error {
	var conflicts, others []error
	for _, item := range items {
		if err := act(item); apierrors.IsConflict(err) {
			conflicts = append(conflicts, err)
		} else if err != nil {
			others = append(others, err)
		}
	}
	return errors.Join(slices.Concat(conflicts, others)...)
}
