package certs

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestRotationKeepsItsOrder(t *testing.T) {
	oldest, old, fresh := newCredentials(t), newCredentials(t), newCredentials(t)
	both := bundle{old.ca, fresh.ca}

	for name, c := range map[string]struct {
		rotation
		want step
	}{
		"the first CA is trusted before anything is served": {
			rotation{issued: fresh}, step{bundle: bundle{fresh.ca}},
		},
		"outside a rotation, a starting replica serves at once": {
			rotation{issued: fresh, bundle: bundle{fresh.ca}}, step{bundle: bundle{fresh.ca}, serve: true},
		},
		"a new CA joins the former ones": {
			rotation{issued: fresh, serving: old, bundle: bundle{oldest.ca, old.ca}, steady: time.Hour},
			step{bundle: bundle{oldest.ca, old.ca, fresh.ca}},
		},
		"a starting replica keeps the CA that the others serve": {
			rotation{issued: fresh, bundle: bundle{old.ca}}, step{bundle: both},
		},
		"a wiped bundle gets back the CA that is being served": {
			rotation{issued: fresh, serving: old}, step{bundle: both},
		},
		"the API servers get time to load the bundle": {
			rotation{issued: fresh, serving: old, bundle: both, steady: time.Second},
			step{bundle: both, wait: propagation - time.Second},
		},
		"then the new certificate is served": {
			rotation{issued: fresh, serving: old, bundle: both, steady: propagation},
			step{bundle: both, serve: true, wait: overlap - propagation},
		},
		"and at last the former CA is dropped": {
			rotation{issued: fresh, serving: fresh, bundle: both, steady: overlap},
			step{bundle: bundle{fresh.ca}, serve: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(c.next()).To(Equal(c.want))
		})
	}
}
