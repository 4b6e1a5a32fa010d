package sentinel

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/notice"
)

// The notice and the signal to stop come together when a node shuts down.
func TestATaintStaysIfTheSentinelStopsBeforeItsWriteIsAnswered(t *testing.T) {
	g := NewWithT(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	var stored corev1.Node
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPatch {
			var patch nodePatch
			g.Expect(json.NewDecoder(r.Body).Decode(&patch)).To(Succeed())
			if stored.Spec.Taints = patch.Spec.Taints; len(stored.Spec.Taints) > 0 && ctx.Err() == nil {
				stop()
				panic(http.ErrAbortHandler)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		g.Expect(json.NewEncoder(w).Encode(stored)).To(Succeed())
	}))
	defer server.Close()
	node, err := NewNode(&rest.Config{Host: server.URL}, "a")
	g.Expect(err).NotTo(HaveOccurred())
	preempted := notice.Source{Timeout: time.Second, Ask: func(context.Context, time.Time) (notice.Notice, error) {
		return notice.Notice{Reason: "preempted", Within: 30 * time.Second}, nil
	}}
	sentinel := Sentinel{
		Node: node, Cloud: "gcp", Sources: []notice.Source{preempted}, Lead: time.Hour, Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler),
	}

	g.Expect(sentinel.Run(ctx)).To(Succeed())

	g.Expect(node.Get(t.Context())).To(HaveField("Spec.Taints", ConsistOf(HaveField("Key", v1alpha1.TaintTerminating))))
}
