package operator

import (
	"context"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// linger is how long a replica goes on answering after it is told to stop. It is within the 2 s that a force-deleted pod gets.
//
// The API server keeps its connections to a pod that has left the Service. If one is closed just as a call goes out on it,
// that call fails and admits the eviction. So the last answers each close their own connection, which is safe.
const linger = time.Second

// lingering returns a context that ends a little after stop does.
func lingering(stop context.Context) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	context.AfterFunc(stop, func() { time.AfterFunc(linger, cancel) })
	return ctx
}

// lingeringServer has its callers hang up once stop is closed.
type lingeringServer struct {
	webhook.Server
	stop <-chan struct{}
}

func (s lingeringServer) Register(path string, hook http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.stop:
			w.Header().Set("Connection", "close")
		default:
		}
		hook.ServeHTTP(w, r)
	}))
}
