package cleanup

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/gather"
)

// secondLook is how long a live leader needs to renew its Lease after an outage of the API server, or to replace one that was deleted.
const secondLook = 20 * time.Second

// Failsafe deletes Understudy's budgets if no leader in the namespace has renewed its Lease for staleAfter.
func (c *Cleaner) Failsafe(ctx context.Context, namespace string, staleAfter time.Duration) error {
	if alive, err := c.leaderSeen(ctx, namespace, staleAfter); alive || err != nil {
		return c.keepBudgets(err)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.clock.After(min(secondLook, staleAfter)):
	}
	if alive, err := c.leaderSeen(ctx, namespace, staleAfter); alive || err != nil {
		return c.keepBudgets(err)
	}
	fmt.Fprintf(c.out, "No leader has renewed Lease %s/%s for %s.\n", namespace, v1alpha1.LeaseName, staleAfter)
	// A newer budget shows that an operator was at work, which is all there is to go by if the Lease is missing.
	return c.deleteBudgets(ctx, func(budget *policyv1.PodDisruptionBudget) bool {
		return decide.OwnBudget(budget) && c.clock.Since(budget.CreationTimestamp.Time) >= staleAfter
	})
}

func (c *Cleaner) keepBudgets(err error) error {
	if err == nil {
		fmt.Fprintln(c.out, "A leader has renewed its Lease lately; the budgets stay.")
	}
	return err
}

// leaderSeen reports whether the Lease was renewed within a time. A clean stop counts as a renewal: a successor is probably on its way.
func (c *Cleaner) leaderSeen(ctx context.Context, namespace string, within time.Duration) (bool, error) {
	lease, err := gather.Get[coordinationv1.Lease](ctx, c.client, namespace, v1alpha1.LeaseName)
	if lease == nil {
		return false, err
	}
	return c.clock.Since(renewedAt(lease)) < within, nil
}

func renewedAt(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return lease.CreationTimestamp.Time
	}
	return lease.Spec.RenewTime.Time
}

// WarnIfRunning tells of a leader that would put back what is removed. It is only advice, so a Lease that cannot be read is passed over.
func (c *Cleaner) WarnIfRunning(ctx context.Context, namespace string) {
	lease, _ := gather.Get[coordinationv1.Lease](ctx, c.client, namespace, v1alpha1.LeaseName)
	if lease != nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "" && c.clock.Since(renewedAt(lease)) < secondLook {
		fmt.Fprintln(c.out, "Warning: the operator seems to be running, and will put back what it still needs. Stop it, and run this again.")
	}
}
