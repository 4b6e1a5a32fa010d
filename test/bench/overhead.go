package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"understudy.sh/understudy/internal/certs"
	"understudy.sh/understudy/test/cluster"
)

// webhookOverhead times dry-run evictions of two unprotected pods, in turns. One namespace has Understudy's webhook, and the
// Understudies; the other has a webhook that allows everything. A dry run writes nothing, so the webhook's share is at its largest.
func webhookOverhead(ctx context.Context) error {
	return withOperator(ctx, fastControllers, cluster.OperatorOptions{}, func(l *lab) error {
		ours, reference := &fleet{lab: l, size: 1, nodes: 1, startUp: instant}, &fleet{lab: l, size: 1, nodes: 1, startUp: instant}
		if err := errors.Join(ours.deploy(ctx, unprotected), reference.deploy(ctx, unprotected)); err != nil {
			return err
		}
		defer ours.watch.Stop()
		defer reference.watch.Stop()
		allowAll := httptest.NewUnstartedServer(&admission.Webhook{
			Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }),
		})
		allowAll.EnableHTTP2 = true
		allowAll.StartTLS()
		defer allowAll.Close()
		if err := l.splitWebhooks(ctx, reference.namespace, allowAll); err != nil {
			return err
		}

		table("Evicting an unprotected pod", "Understudies in its namespace",
			"Always-allow p50, ms", "p99, ms", "Understudy p50, ms", "p99, ms", "Ratio at p50", "at p99", "in each quarter of the run")
		made := 0
		for _, count := range []int{10, 10000} {
			if err := each(count-made, func(i int) error {
				return l.Client.Create(ctx, newUnderstudy(ours.namespace, fmt.Sprint("other-", made+i)))
			}); err != nil {
				return err
			}
			made = count
			if err := ours.awaitQuiet(ctx, &outcome{}); err != nil {
				return err
			}
			times, err := timeEvictions(ctx, reference, ours)
			if err != nil {
				return err
			}
			theirs, own := times[0], times[1]
			var quarters series
			for i, n := 0, len(own)/4; i < len(own); i += n {
				quarters = append(quarters, own[i:i+n].quantile(0.99)/theirs[i:i+n].quantile(0.99))
			}
			row(fmt.Sprint(count), figure(theirs.median()), figure(theirs.quantile(0.99)), figure(own.median()), figure(own.quantile(0.99)),
				figure(own.median()/theirs.median()), figure(own.quantile(0.99)/theirs.quantile(0.99)), quarters.String())
		}
		return nil
	})
}

func instant(int) time.Duration { return 0 }

func timeEvictions(ctx context.Context, fleets ...*fleet) ([]series, error) {
	const warmUp, samples = 200, 20000
	times := make([]series, len(fleets))
	for n := range warmUp + samples {
		for i, f := range fleets {
			pod, start := f.original(0), time.Now()
			if answer := f.Evict(ctx, pod, cluster.Eviction{DryRunInQuery: true}); answer.Err != nil {
				return nil, answer.Err
			}
			if n >= warmUp {
				times[i] = append(times[i], milliseconds(time.Since(start)))
			}
		}
	}
	return times, nil
}

// splitWebhooks gives one namespace to another server, and has the API server call both with no balancer in between.
func (l *lab) splitWebhooks(ctx context.Context, namespace string, server *httptest.Server) error {
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{}
	if err := l.Client.Get(ctx, client.ObjectKey{Name: certs.DefaultConfiguration}, configuration); err != nil {
		return err
	}
	selector := func(operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: operator, Values: []string{namespace}},
		}}
	}
	own, other := &configuration.Webhooks[0], configuration.Webhooks[0].DeepCopy()
	own.NamespaceSelector, other.NamespaceSelector = selector(metav1.LabelSelectorOpNotIn), selector(metav1.LabelSelectorOpIn)
	own.ClientConfig.Service.Port = new(int32(netip.MustParseAddrPort(l.operator.Replicas()[0].WebhookAddress).Port()))
	other.Name, other.FailurePolicy = "allow.example.com", new(admissionregistrationv1.Fail)
	other.ClientConfig = admissionregistrationv1.WebhookClientConfig{
		URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	return errors.Join(l.Client.Update(ctx, configuration), l.Client.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{
		Name: "allow", Webhooks: []admissionregistrationv1.ValidatingWebhook{*other},
	}))
}
