package operator

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func TestAStoppingReplicaAnswersUntilALullAndHasItsCallersHangUp(t *testing.T) {
	for name, test := range map[string]struct{ callsFor, want time.Duration }{
		"no calls":             {0, linger},
		"a few at first":       {linger / 4, linger},
		"many connections":     {2 * linger, 2*linger + lull},
		"calls that never end": {time.Minute, longestLinger},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				stop, signal := context.WithCancel(t.Context())
				server := lingeringServer{Server: webhook.NewServer(webhook.Options{}), farewell: newFarewell(stop)}
				server.Register("/hook", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
				running := server.farewell.running()
				call := func() *httptest.ResponseRecorder {
					answer := httptest.NewRecorder()
					server.WebhookMux().ServeHTTP(answer, httptest.NewRequestWithContext(running, http.MethodPost, "/hook", http.NoBody))
					return answer
				}
				g.Expect(call().Header()).NotTo(HaveKey("Connection"))

				signal()
				start := time.Now()
				for time.Since(start) < test.callsFor && running.Err() == nil {
					time.Sleep(50 * time.Millisecond)
					g.Expect(call()).To(And(HaveHTTPStatus(http.StatusAccepted), HaveHTTPHeaderWithValue("Connection", "close")))
				}
				<-running.Done()
				g.Expect(time.Since(start)).To(BeNumerically("~", test.want, 50*time.Millisecond))
			})
		})
	}
}
