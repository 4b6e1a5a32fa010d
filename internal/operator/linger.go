package operator

import (
	"context"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	// linger is how long a replica goes on answering after it is told to stop. It is within the 2 s that a force-deleted pod gets.
	linger = time.Second
	// If calls are still coming by then, it waits for a lull, up to longestLinger in all.
	lull          = 500 * time.Millisecond
	longestLinger = 5 * time.Second
)

// farewell lets a replica stop without failing a call.
//
// The API server keeps its connections to a pod that has left the Service. If one is closed just as a call goes out on it,
// that call fails and admits the eviction. So the last answers each close their own connection, which is safe.
// A burst may have left many, and only a lull shows that they are used up or unused.
type farewell struct {
	stop  context.Context
	calls chan struct{}
}

func newFarewell(stop context.Context) farewell {
	return farewell{stop: stop, calls: make(chan struct{}, 1)}
}

// running returns a context that ends a little after stop does.
func (f farewell) running() context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(f.stop))
	context.AfterFunc(f.stop, func() {
		defer cancel()
		earliest, limit := time.Now().Add(linger), time.After(longestLinger)
		for {
			select {
			case <-f.calls:
			case <-time.After(max(lull, time.Until(earliest))):
				return
			case <-limit:
				return
			}
		}
	})
	return ctx
}

// lingeringServer has its callers hang up once the farewell has begun.
type lingeringServer struct {
	webhook.Server
	farewell farewell
}

func (s lingeringServer) Register(path string, hook http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.farewell.stop.Err() != nil {
			w.Header().Set("Connection", "close")
			select {
			case s.farewell.calls <- struct{}{}:
			default:
			}
		}
		hook.ServeHTTP(w, r)
	}))
}
