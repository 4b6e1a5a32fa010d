package operator

import (
	"context"
	"errors"

	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"understudy.sh/understudy/controllers/budget"
	"understudy.sh/understudy/controllers/drain"
	"understudy.sh/understudy/controllers/handover"
	"understudy.sh/understudy/controllers/pin"
	"understudy.sh/understudy/controllers/rotation"
	"understudy.sh/understudy/controllers/status"
	"understudy.sh/understudy/controllers/takeover"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/gce"
	"understudy.sh/understudy/internal/metrics"
	"understudy.sh/understudy/internal/probe"
	"understudy.sh/understudy/internal/store"
	"understudy.sh/understudy/webhooks/eviction"
)

// addParts adds the webhook and every controller.
func addParts(ctx context.Context, mgr ctrl.Manager, options *Options, config decide.Config, identity string) error {
	var (
		client   = mgr.GetClient()
		api      = mgr.GetAPIReader()
		cache    = gather.Gatherer{Reader: mgr.GetCache(), Lister: store.CacheLister{Informers: mgr.GetCache()}, Config: config}
		recorder = events.NewRecorder(mgr)
		wall     = clock.RealClock{}
		compute  = gce.Client{Endpoint: options.GCEEndpoint}
		prober   = &probe.Prober{Client: client, Cache: cache, API: api, Clock: wall}
	)
	// Elsewhere a ReplicaSet that has yet to arrive costs only a wait. Here it would cost a pod its protection.
	thorough := cache
	thorough.API = api
	metrics.WatchOldestHold(cache, wall)
	return errors.Join(
		prober.SetupWithManager(mgr),
		(&eviction.Webhook{Client: client, Cache: thorough, API: api, Clock: wall, Identity: identity}).SetupWithManager(ctx, mgr),
		(&handover.Reconciler{Client: client, Cache: thorough, API: api, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&drain.Reconciler{Client: client, Cache: cache, API: api, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&status.Reconciler{Client: client, Cache: cache, Probe: prober, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&budget.Reconciler{Client: client, Cache: cache, API: api, Prober: prober, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&takeover.Reconciler{Client: client, Cache: cache, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&rotation.Reconciler{Client: client, Cache: cache, API: api, GCE: compute, Events: recorder, Clock: wall}).SetupWithManager(mgr),
		(&pin.Reconciler{Client: client, Cache: cache, Clock: wall}).SetupWithManager(mgr),
	)
}
