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

func TestAStoppingReplicaAnswersAndHasItsCallersHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		stop, signal := context.WithCancel(t.Context())
		running := lingering(stop)
		server := lingeringServer{Server: webhook.NewServer(webhook.Options{}), stop: stop.Done()}
		server.Register("/hook", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
		call := func() *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			server.WebhookMux().ServeHTTP(answer, httptest.NewRequestWithContext(running, http.MethodPost, "/hook", http.NoBody))
			return answer
		}
		g.Expect(call().Header()).NotTo(HaveKey("Connection"))

		signal()
		time.Sleep(linger / 2)
		g.Expect(running.Err()).To(Succeed())
		g.Expect(call()).To(And(HaveHTTPStatus(http.StatusAccepted), HaveHTTPHeaderWithValue("Connection", "close")))

		time.Sleep(linger)
		g.Expect(running.Err()).To(MatchError(context.Canceled))
	})
}
