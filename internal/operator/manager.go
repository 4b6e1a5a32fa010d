// Package operator puts the cache, the webhook and the controllers together.
package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/certs"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/store"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Scheme has every kind that the operator reads or writes.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Run runs the operator until the context ends.
func Run(ctx context.Context, restConfig *rest.Config, namespace string, options *Options) error {
	keepHeadroom()
	config, err := options.Config(namespace)
	if err != nil {
		return err
	}
	farewell := newFarewell(ctx)
	mgr, err := newManager(restConfig, namespace, options, farewell)
	if err != nil {
		return err
	}
	if err := store.Index(ctx, mgr.GetCache()); err != nil {
		return err
	}
	identity := &authenticationv1.SelfSubjectReview{}
	if err := mgr.GetClient().Create(ctx, identity, client.DisableReadYourWritesConsistency); err != nil {
		return fmt.Errorf("asking for the operator's own user name: %w", err)
	}
	if err := errors.Join(addChecks(mgr), addParts(ctx, mgr, options, config, identity.Status.UserInfo.Username)); err != nil {
		return err
	}
	return mgr.Start(farewell.running())
}

func newManager(restConfig *rest.Config, namespace string, options *Options, farewell farewell) (ctrl.Manager, error) {
	host, port, err := splitAddress(options.WebhookAddress)
	if err != nil {
		return nil, fmt.Errorf("--webhook-address must be HOST:PORT or :PORT: %w", err)
	}
	serving := webhook.Options{Host: host, Port: port, CertDir: options.CertDir}
	issuer, selfIssued := &certs.Issuer{Namespace: namespace, Clock: clock.RealClock{}}, options.CertDir == ""
	if selfIssued {
		serving.TLSOpts = append(serving.TLSOpts, func(config *tls.Config) { config.GetCertificate = issuer.GetCertificate })
	}
	lease, err := newLease(restConfig, namespace)
	if err != nil {
		return nil, err
	}
	restConfig = rest.CopyConfig(restConfig)
	restConfig.Wrap(kube.EvictOnce)
	mgr, err := ctrl.NewManager(restConfig, ctrl.Options{
		Scheme:        Scheme(),
		Cache:         cache.Options{DefaultTransform: store.Trim},
		Client:        client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		WebhookServer: lingeringServer{Server: webhook.NewServer(serving), farewell: farewell},
		Metrics: metricsserver.Options{
			BindAddress:    options.MetricsAddress,
			SecureServing:  true,
			FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		HealthProbeBindAddress:              options.HealthAddress,
		PprofBindAddress:                    options.PprofAddress,
		LeaderElection:                      options.LeaderElect,
		LeaderElectionResourceLockInterface: lease,
		LeaderElectionID:                    v1alpha1.LeaseName,
		LeaderElectionReleaseOnCancel:       true,
		RenewDeadline:                       new(leaseRenewDeadline),
		RetryPeriod:                         new(leaseRetry),
	})
	if err != nil || !selfIssued {
		return mgr, err
	}
	return mgr, issuer.SetupWithManager(mgr)
}

// addChecks makes readiness wait for what the webhook needs, and never for leadership: every replica answers evictions.
func addChecks(mgr ctrl.Manager) error {
	cacheFilled := func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 200*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache is still filling")
		}
		return nil
	}
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", cacheFilled),
		mgr.AddReadyzCheck("webhook", mgr.GetWebhookServer().StartedChecker()),
	)
}
