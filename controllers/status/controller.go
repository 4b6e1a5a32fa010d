// Package status keeps the status of Understudies and ClusterUnderstudies.
//
// It has two loops. One surveys a namespace a moment after anything in it changes, however much does.
// The other writes each status that a survey has left out of date.
package status

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/events"
	"understudy.sh/understudy/internal/gather"
	"understudy.sh/understudy/internal/probe"
	"understudy.sh/understudy/internal/survey"
	"understudy.sh/understudy/internal/wake"
)

// +kubebuilder:rbac:groups=apps.understudy.sh,resources=understudies/status;clusterunderstudies/status,verbs=update

// Reconciler reconciles the status of Understudies and ClusterUnderstudies.
type Reconciler struct {
	Client client.Client
	Cache  gather.Gatherer
	Probe  *probe.Prober
	Events events.Recorder
	Clock  clock.PassiveClock

	ledger ledger
	// outdated carries objects from the first loop to the second.
	outdated chan event.GenericEvent
}

// survey reconciles the namespace that the request names.
func (r *Reconciler) survey(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	webhook := r.Probe.State()
	if !webhook.Known { // What the last leader wrote stands until there is news.
		return ctrl.Result{}, nil
	}
	sources, err := r.sources(ctx, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	latest, err := r.take(ctx, request.Name, sources, webhook)
	if err != nil {
		return ctrl.Result{}, err
	}
	r.ledger.put(request.Name, latest)
	for _, source := range sources {
		if tally := latest.Tallies[source.GetUID()]; source.GetNamespace() != "" && (tally == nil || r.upToDate(source, tally)) {
			continue
		}
		select {
		case r.outdated <- event.GenericEvent{Object: source}:
		case <-ctx.Done():
			return ctrl.Result{}, ctx.Err()
		}
	}
	return wake.At(latest.WakeAt, r.Clock.Now()), nil
}

// sources returns the objects that may cover something in a namespace.
func (r *Reconciler) sources(ctx context.Context, namespace string) ([]client.Object, error) {
	understudies, err := r.Cache.Lister.All(ctx, &v1alpha1.Understudy{}, namespace)
	cluster, clusterErr := r.Cache.Lister.All(ctx, &v1alpha1.ClusterUnderstudy{}, "")
	return slices.Concat(understudies, cluster), errors.Join(err, clusterErr)
}

func (r *Reconciler) take(ctx context.Context, name string, sources []client.Object, webhook probe.State) (entry, error) {
	namespace, err := gather.Get[corev1.Namespace](ctx, r.Cache.Reader, "", name)
	if namespace == nil || len(sources) == 0 {
		return entry{}, err
	}
	start := r.Clock.Now()
	taken, err := survey.Take(ctx, r.Cache, namespace)
	if err != nil {
		return entry{}, err
	}
	result := taken.Count(sources, webhook, r.Clock.Now())
	return entry{Result: result, readsNodes: taken.ReadsNodes, cost: r.Clock.Since(start)}, nil
}

// write reconciles the object that the request names. A ClusterUnderstudy has no namespace.
func (r *Reconciler) write(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var source client.Object = &v1alpha1.Understudy{}
	if request.Namespace == "" {
		source = &v1alpha1.ClusterUnderstudy{}
	}
	if err := r.Client.Get(ctx, request.NamespacedName, source); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	tally, err := r.tally(ctx, source)
	if tally == nil || tally.InFlux || r.upToDate(source, tally) { // In the first two cases a survey is on its way.
		return ctrl.Result{}, err
	}
	status := statusOf(source)
	former := *status
	*status = decide.ProtectionStatus(tally, former, r.Cache.Config, r.Clock.Now())
	if err := r.Client.Status().Update(ctx, source); err != nil {
		return wake.AfterError(err)
	}
	for _, change := range events.StatusChanges(former, *status) {
		r.Events.Publish(source, nil, change)
	}
	return ctrl.Result{}, nil
}

func (r *Reconciler) tally(ctx context.Context, source client.Object) (*decide.Tally, error) {
	if namespace := source.GetNamespace(); namespace != "" {
		return r.ledger.tally(namespace, source), nil
	}
	namespaces, err := r.Cache.Lister.All(ctx, &corev1.Namespace{}, "")
	if err != nil {
		return nil, err
	}
	return r.ledger.sum(namespaces, source), nil
}

func (r *Reconciler) upToDate(source client.Object, tally *decide.Tally) bool {
	status := *statusOf(source)
	return equality.Semantic.DeepEqual(status, decide.ProtectionStatus(tally, status, r.Cache.Config, r.Clock.Now()))
}

func statusOf(source client.Object) *v1alpha1.ProtectionStatus {
	if cluster, ok := source.(*v1alpha1.ClusterUnderstudy); ok {
		return &cluster.Status
	}
	understudy, _ := source.(*v1alpha1.Understudy)
	return &understudy.Status
}

// pace is how long a namespace's changes are gathered before it is surveyed: long enough
// that a move's quick steps become one write, and that surveying it takes a tenth of a core at most.
func (r *Reconciler) pace(request ctrl.Request) time.Duration {
	return min(max(shortestPace, 10*r.ledger.get(request.Name).cost), longestPace)
}

// churnPace is the same for the changes that no person waits to see, and that never stop in a large namespace.
// It grows as the survey does, so that a move costs no more among a thousand workloads than among a hundred.
func (r *Reconciler) churnPace(request ctrl.Request) time.Duration {
	const perWorkload = 5 * time.Millisecond
	var pace time.Duration
	for _, workloads := range r.ledger.get(request.Name).Standings {
		pace += time.Duration(workloads) * perWorkload
	}
	return min(max(r.pace(request), pace), longestPace)
}

const (
	shortestPace = 500 * time.Millisecond
	longestPace  = 30 * time.Second
)
