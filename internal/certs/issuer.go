// Package certs issues and rotates the webhook's certificate, without a moment in which the API server distrusts it.
//
// Every replica does the same, leader or not, and serves from memory: the kubelet takes a minute to update a mounted Secret.
// cert-controller makes and checks the certificates. Its own controller is not used, since that replaces the CA bundle
// while replicas still serve the former certificate, and a failed call admits the eviction.
package certs

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"understudy.sh/understudy/api/v1alpha1"
)

// The names that config/default uses. The rights to these objects are in config/rbac/certificate_role.yaml, not in
// markers, so that an installation which gets its certificate elsewhere can leave them out.
const (
	DefaultSecret        = "understudy-webhook-cert"
	DefaultService       = "understudy-webhook"
	DefaultConfiguration = "understudy-eviction-hold"
)

const fieldOwner = "understudy-certs"

// Issuer keeps the webhook's certificate and its configuration's CA bundle.
type Issuer struct {
	// Namespace holds the Secret and the Service.
	Namespace string
	Clock     clock.PassiveClock

	reader  client.Reader
	writer  client.Writer
	serving atomic.Pointer[credentials]
	seen    sighting
}

// sighting is when this replica first saw a bundle beside some issued credentials.
type sighting struct {
	issued *credentials
	bundle bundle
	at     time.Time
}

// GetCertificate is for tls.Config. It may be put there before SetupWithManager is called.
func (i *Issuer) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	serving := i.serving.Load()
	if serving == nil {
		return nil, errors.New("no certificate that the API server trusts yet")
	}
	return &serving.serving, nil
}

// SetupWithManager starts the Issuer with the manager, which is not ready until it has a trusted certificate.
func (i *Issuer) SetupWithManager(mgr ctrl.Manager) error {
	// Watching each object by name is what lets the role name it too.
	own, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.HTTPClient = mgr.GetHTTPClient()
		o.Cache.ByObject = map[client.Object]cache.ByObject{
			&corev1.Secret{}: {
				Namespaces: map[string]cache.Config{i.Namespace: {}},
				Field:      fields.OneTermEqualSelector("metadata.name", DefaultSecret),
			},
			&admissionv1.ValidatingWebhookConfiguration{}: {Field: fields.OneTermEqualSelector("metadata.name", DefaultConfiguration)},
		}
	})
	if err != nil {
		return fmt.Errorf("watching the certificate: %w", err)
	}
	i.reader, i.writer = own.GetAPIReader(), client.WithFieldOwner(own.GetClient(), fieldOwner)

	anyChange := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
	return errors.Join(
		mgr.Add(own),
		mgr.AddReadyzCheck("certificate", func(*http.Request) error {
			_, err := i.GetCertificate(nil)
			return err
		}),
		ctrl.NewControllerManagedBy(mgr).
			Named("certificate").
			WithOptions(controller.Options{
				NeedLeaderElection: new(false),
				RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 10*time.Second),
			}).
			WatchesRawSource(source.Kind[client.Object](own.GetCache(), &corev1.Secret{}, anyChange)).
			WatchesRawSource(source.Kind[client.Object](own.GetCache(), &admissionv1.ValidatingWebhookConfiguration{}, anyChange)).
			WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
				queue.Add(reconcile.Request{}) // If neither object exists, the log should say so.
				return nil
			})).
			Complete(i),
	)
}

// Reconcile takes one step of a rotation.
func (i *Issuer) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	result, err := i.advance(ctx)
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, nil // Another replica was first, and its write wakes this one.
	}
	return result, err
}

func (i *Issuer) advance(ctx context.Context) (reconcile.Result, error) {
	// Both reads are live, and in this order. With a Secret older than the bundle, the newest CA would pass for a former one.
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err := i.reader.Get(ctx, client.ObjectKey{Name: DefaultConfiguration}, &configuration); err != nil {
		return reconcile.Result{}, fmt.Errorf("reading the webhook's configuration: %w", err)
	}
	index := slices.IndexFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == v1alpha1.WebhookName })
	if index < 0 {
		return reconcile.Result{}, fmt.Errorf("ValidatingWebhookConfiguration %s has no webhook %s", DefaultConfiguration, v1alpha1.WebhookName)
	}
	issued, err := i.issued(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A bundle that does not parse trusts nothing, and is replaced.
	trusted, _ := certutil.ParseCertsPEM(configuration.Webhooks[index].ClientConfig.CABundle)
	now := i.Clock.Now()
	if i.seen.issued == nil || !i.seen.issued.ca.Equal(issued.ca) || !i.seen.bundle.equal(trusted) {
		i.seen = sighting{issued: issued, bundle: trusted, at: now}
	}

	next := rotation{issued: issued, serving: i.serving.Load(), bundle: trusted, steady: now.Sub(i.seen.at)}.next()

	if next.serve {
		i.serve(ctx, issued)
	}
	if !next.bundle.equal(trusted) {
		return reconcile.Result{}, i.writeBundle(ctx, &configuration, index, next.bundle)
	}
	return reconcile.Result{RequeueAfter: cmp.Or(next.wait, issued.renewAt().Sub(now))}, nil
}

// issued returns the Secret's credentials, after replacing any that are missing, invalid or due.
func (i *Issuer) issued(ctx context.Context) (*credentials, error) {
	secret, err := i.secret(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", DefaultSecret, err)
	}
	dnsName, now := DefaultService+"."+i.Namespace+".svc", i.Clock.Now()
	stored, cause := load(secret.Data, dnsName, now)
	if cause == nil {
		return stored, nil
	}
	patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if secret.Data, err = issue(dnsName, now); err != nil {
		return nil, err
	}
	if err := i.writer.Patch(ctx, secret, patch); err != nil {
		return nil, fmt.Errorf("storing the certificate in Secret %s: %w", DefaultSecret, err)
	}
	ctrl.LoggerFrom(ctx).Info("Issued a certificate", "cause", cause.Error())
	return load(secret.Data, dnsName, now)
}

func (i *Issuer) secret(ctx context.Context) (*corev1.Secret, error) {
	key, secret := client.ObjectKey{Namespace: i.Namespace, Name: DefaultSecret}, &corev1.Secret{}
	if err := i.reader.Get(ctx, key, secret); !apierrors.IsNotFound(err) {
		return secret, err
	}
	// Unlike a plain create, an apply can be granted for one name. It has no data, so it cannot undo another replica's.
	empty := corev1ac.Secret(DefaultSecret, i.Namespace).WithLabels(map[string]string{"app.kubernetes.io/name": "understudy"})
	if err := i.writer.Apply(ctx, empty); err != nil {
		return nil, err
	}
	return secret, i.reader.Get(ctx, key, secret)
}

func (i *Issuer) serve(ctx context.Context, issued *credentials) {
	if former := i.serving.Swap(issued); former == nil || !former.ca.Equal(issued.ca) {
		ctrl.LoggerFrom(ctx).Info("Serving a certificate", "expires", issued.serving.Leaf.NotAfter)
	}
}

func (i *Issuer) writeBundle(ctx context.Context, configuration *admissionv1.ValidatingWebhookConfiguration, index int, cas bundle) error {
	encoded, err := certutil.EncodeCertificates(cas...)
	if err != nil {
		return err
	}
	patch := client.StrategicMergeFrom(configuration.DeepCopy(), client.MergeFromWithOptimisticLock{})
	configuration.Webhooks[index].ClientConfig.CABundle = encoded
	if err := i.writer.Patch(ctx, configuration, patch); err != nil {
		return fmt.Errorf("writing the CA bundle of %s: %w", DefaultConfiguration, err)
	}
	return nil
}
