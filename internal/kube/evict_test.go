package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
)

func TestOnlyFlowControlHasAnEvictionRetried(t *testing.T) {
	for name, c := range map[string]struct {
		contentType, body string
		requests          int
	}{
		"a stale budget": {"application/json", `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"TooManyRequests","code":429}`, 1},
		"flow control":   {"text/plain; charset=utf-8", "Too many requests, please try again later.", 11},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set("Content-Type", c.contentType)
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusTooManyRequests)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			policy := policyclient.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1, WrapTransport: EvictOnce})

			err := policy.RESTClient().Post().AbsPath("/api/v1/namespaces/shop/pods/web/eviction").
				Body(&policyv1.Eviction{Name: "web"}).Do(t.Context()).Error()

			g.Expect(err).To(MatchError(apierrors.IsTooManyRequests, "be a 429"))
			g.Expect(requests.Load()).To(BeEquivalentTo(c.requests))
		})
	}
}
