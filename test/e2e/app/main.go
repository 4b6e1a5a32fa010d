// Command app is what the end-to-end tests run in pods: a web server, and a client that loads it.
package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"understudy.sh/understudy/test/e2e/traffic"
)

func main() {
	var cli struct {
		Serve serve `cmd:"" help:"Answer every request with 200."`
		Load  load  `cmd:"" help:"Send requests. Listen once the first is answered; GET /stop ends them and returns the tally."`
	}
	command := kong.Parse(&cli)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}

type serve struct {
	Address string        `required:""`
	StartUp time.Duration `help:"How long to wait before listening."`
	Linger  time.Duration `help:"How long to go on serving after SIGTERM."`
}

func (s serve) Run(ctx context.Context) error {
	select {
	case <-time.After(s.StartUp):
		return listen(ctx, s.Address, s.Linger, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	case <-ctx.Done():
		return nil
	}
}

type load struct {
	Address   string `required:""`
	URL       string `required:""`
	PerSecond int    `required:""`
}

func (l load) Run(ctx context.Context) error {
	// A new Service takes a moment to reach this node.
	for traffic.Get(ctx, l.URL) != nil && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	sending, stop := context.WithCancel(ctx)
	defer stop()
	tally := sync.OnceValue(func() traffic.Tally { return traffic.Send(sending, l.URL, l.PerSecond) })
	go tally()

	mux := http.NewServeMux()
	mux.HandleFunc("/stop", func(w http.ResponseWriter, _ *http.Request) {
		stop()
		_ = json.NewEncoder(w).Encode(tally())
	})
	return listen(ctx, l.Address, 0, mux)
}

func listen(ctx context.Context, address string, linger time.Duration, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		time.Sleep(linger)
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
