package certs

import (
	"crypto/x509"
	"maps"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

const serviceName = "understudy-webhook.understudy-system.svc"

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func newData(t *testing.T) map[string][]byte {
	t.Helper()
	data, err := issue(serviceName, epoch)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

func newCredentials(t *testing.T) *credentials {
	t.Helper()
	loaded, err := load(newData(t), serviceName, epoch)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return loaded
}

func TestTheServingKeyIsCheapToSignWith(t *testing.T) {
	NewWithT(t).Expect(newCredentials(t).serving.Leaf.PublicKeyAlgorithm).To(Equal(x509.ECDSA))
}

func TestLoadRefusesWhatNeedsIssuing(t *testing.T) {
	good, other := newData(t), newData(t)
	with := func(key string, value []byte) map[string][]byte {
		data := maps.Clone(good)
		data[key] = value
		return data
	}
	renewAt := newCredentials(t).renewAt()

	for name, c := range map[string]struct {
		data    map[string][]byte
		dnsName string
		now     time.Time
		usable  bool
	}{
		"just issued":                {good, serviceName, epoch, true},
		"on a clock that is behind":  {good, serviceName, epoch.Add(-time.Minute), true},
		"a second before renewal":    {good, serviceName, renewAt.Add(-time.Second), true},
		"at renewal":                 {good, serviceName, renewAt, false},
		"not valid yet":              {good, serviceName, epoch.Add(-24 * time.Hour), false},
		"for another Service":        {good, "other.understudy-system.svc", epoch, false},
		"emptied":                    {nil, serviceName, epoch, false},
		"with a CA that is not PEM":  {with(caKey, []byte("\n")), serviceName, epoch, false},
		"with another CA":            {with(caKey, other[caKey]), serviceName, epoch, false},
		"with another pair's key":    {with(corev1.TLSPrivateKeyKey, other[corev1.TLSPrivateKeyKey]), serviceName, epoch, false},
		"with a cut-off certificate": {with(corev1.TLSCertKey, good[corev1.TLSCertKey][:200]), serviceName, epoch, false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(c.data, c.dnsName, c.now)
			NewWithT(t).Expect(err == nil).To(Equal(c.usable), "load returned %v", err)
		})
	}
}
