package operator

import (
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"understudy.sh/understudy/api/v1alpha1"
)

// +kubebuilder:rbac:namespace=understudy-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=understudy-system,groups=coordination.k8s.io,resources=leases,resourceNames=understudy-leader,verbs=get;update

const (
	// leaseRetry is also how soon, less jitter, a replica takes over from a leader that stopped cleanly.
	leaseRetry         = 750 * time.Millisecond
	leaseRenewDeadline = 10 * time.Second
)

// newLease is controller-runtime's lock less its events, which repeat what the Lease and the log say.
func newLease(config *rest.Config, namespace string) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming this replica: %w", err)
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, v1alpha1.LeaseName, holder, config, leaseRenewDeadline)
}
