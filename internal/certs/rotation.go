package certs

import (
	"crypto/x509"
	"slices"
	"time"
)

const (
	// propagation is how long every API server is given to load a new CA bundle.
	propagation = 5 * time.Second
	// overlap is how long former CAs stay trusted, for replicas that have yet to switch.
	overlap = 10 * time.Minute
)

// bundle is the CAs that the API server trusts when it calls the webhook.
type bundle []*x509.Certificate

func (b bundle) trusts(c *credentials) bool { return c != nil && slices.ContainsFunc(b, c.ca.Equal) }

func (b bundle) equal(other bundle) bool {
	return slices.EqualFunc(b, other, (*x509.Certificate).Equal)
}

// rotation is what one replica knows.
type rotation struct {
	// issued is what the Secret holds, and serving what this replica serves, if anything.
	issued, serving *credentials
	bundle          bundle
	// steady is how long this replica has seen this bundle beside these issued credentials.
	steady time.Duration
}

// step is what that replica does next.
type step struct {
	// bundle is what the bundle should be.
	bundle bundle
	// serve says that the API server trusts the issued credentials.
	serve bool
	// wait is the time until the next step, or zero if only a change calls for one.
	wait time.Duration
}

// next keeps the order in which no call fails: trust the new CA beside the old, then serve the new certificate, then drop the old CA.
func (r rotation) next() step {
	widened := slices.Clone(r.bundle)
	for _, c := range []*credentials{r.serving, r.issued} {
		if c != nil && !widened.trusts(c) {
			widened = append(widened, c.ca)
		}
	}
	switch {
	case !widened.equal(r.bundle):
		return step{bundle: widened}
	case len(r.bundle) == 1:
		return step{bundle: r.bundle, serve: true} // Nothing else is trusted, so waiting would gain nothing.
	case r.steady < propagation:
		return step{bundle: r.bundle, wait: propagation - r.steady}
	case r.steady < overlap:
		return step{bundle: r.bundle, serve: true, wait: overlap - r.steady}
	default:
		return step{bundle: bundle{r.issued.ca}, serve: true}
	}
}
