package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime    = 365 * 24 * time.Hour
	renewBefore = 90 * 24 * time.Hour
	// clockSkew backdates certificates, for an API server whose clock is behind ours.
	clockSkew = time.Hour

	caKey = "ca.crt"
)

// credentials are a serving certificate and the CA that signed it.
type credentials struct {
	ca      *x509.Certificate
	serving tls.Certificate
}

// issue returns the data of a Secret with new credentials.
// Every renewal has a CA of its own, so no CA's key is ever stored and there is only one kind of rotation.
func issue(dnsName string, now time.Time) (map[string][]byte, error) {
	authority := rotator.CertRotator{CAName: "understudy-ca", CAOrganization: "understudy.sh"}
	ca, err := authority.CreateCACert(now.Add(-clockSkew), now.Add(lifetime))
	if err != nil {
		return nil, fmt.Errorf("issuing a CA: %w", err)
	}
	cert, key, err := sign(ca, dnsName)
	if err != nil {
		return nil, fmt.Errorf("issuing a certificate for %s: %w", dnsName, err)
	}
	return map[string][]byte{caKey: ca.CertPEM, corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key}, nil
}

// sign makes a serving certificate with an ECDSA key, where the library's would be RSA. The API server opens a connection for nearly
// every eviction of a burst, and one whose handshake waits behind the others for longer than the webhook's timeout is admitted.
func sign(ca *rotator.KeyPairArtifacts, dnsName string) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames:    []string{dnsName},
		NotBefore:   ca.Cert.NotBefore,
		NotAfter:    ca.Cert.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca.Cert, key.Public(), ca.Key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: cert}), keyPEM, err
}

// load reads a Secret's data. Its error says why they need to be issued anew.
func load(data map[string][]byte, dnsName string, now time.Time) (*credentials, error) {
	ca, cert, key := data[caKey], data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]
	for _, at := range []time.Time{now, now.Add(renewBefore)} {
		if _, err := rotator.ValidCert(ca, cert, key, dnsName, nil, at); err != nil {
			return nil, err
		}
	}
	cas, err := certutil.ParseCertsPEM(ca)
	if err != nil {
		return nil, err
	}
	serving, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	return &credentials{ca: cas[0], serving: serving}, nil
}

// renewAt is the first second at which load refuses these credentials.
func (c *credentials) renewAt() time.Time {
	return c.serving.Leaf.NotAfter.Add(time.Second - renewBefore)
}
