package chaos

import (
	"context"
	"errors"
	"sync"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"understudy.sh/understudy/test/cluster"
	"understudy.sh/understudy/test/cluster/apiproxy"
)

// failWrites loses one in thirty of the operator's writes, loses the answer to as many, and delays as many again.
func (r *run) failWrites(d dice) {
	var mutex sync.Mutex
	r.Operator().Intercept(func(_ *cluster.Replica, write apiproxy.Write, forward func()) error {
		mutex.Lock()
		fate, delay := d.IntN(30), d.upTo(time.Second)
		mutex.Unlock()
		switch {
		case write.Housekeeping() || fate > 2:
		case fate == 0:
			r.APIErrors.Add(1)
			return apierrors.NewInternalError(errors.New("the write was lost"))
		case fate == 1:
			forward()
			r.APIErrors.Add(1)
			return apierrors.NewTimeoutError("the answer was lost", 0)
		default:
			time.Sleep(delay)
		}
		forward()
		return nil
	})
}

// endLeader kills the leader or stops it, and starts another replica. The first time, it kills.
func (r *run) endLeader(ctx context.Context, d dice) {
	leader, err := r.Operator().Leader(ctx)
	Expect(err).NotTo(HaveOccurred())
	for until := time.Now().Add(5*time.Second + d.upTo(30*time.Second)); time.Now().Before(until); time.Sleep(200 * time.Millisecond) {
		if r.over.Load() {
			return
		}
	}
	r.evicting.Lock()
	if d.chance(0.4) || r.Kills.Load() == 0 {
		leader.Kill()
		r.Kills.Add(1)
	} else {
		leader.Stop()
		r.Stops.Add(1)
	}
	time.Sleep(100 * time.Millisecond) // For the API server to see its connections close.
	r.evicting.Unlock()
	Expect(r.Operator().Start(ctx)).To(Succeed())
}
