// Package traffic sends HTTP requests at a steady rate and counts those that are lost.
package traffic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// An answer may take long, so that a slow machine loses no request. A connection may not: the kernel sends
// an unanswered SYN again after a second, which would hide an outage.
var client = &http.Client{
	Timeout:   5 * time.Second,
	Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: 950 * time.Millisecond}).DialContext, DisableKeepAlives: true},
}

// Tally is the outcome of some traffic.
type Tally struct {
	Sent, Lost int
	// Causes counts the lost requests by error.
	Causes  map[string]int
	Slowest time.Duration
}

func (t Tally) String() string {
	return fmt.Sprintf("lost %d of %d requests %v; the slowest took %s", t.Lost, t.Sent, t.Causes, t.Slowest.Round(time.Millisecond))
}

// Send sends requests until the context ends, and waits for their answers.
// A slow answer does not delay the next request, and each has a connection of its own, as from many clients.
func Send(ctx context.Context, url string, perSecond int) Tally {
	var (
		mu       sync.Mutex
		tally    = Tally{Causes: map[string]int{}}
		requests sync.WaitGroup
	)
	for ticks := time.Tick(time.Second / time.Duration(perSecond)); ctx.Err() == nil; <-ticks {
		requests.Go(func() {
			start := time.Now()
			err := Get(context.WithoutCancel(ctx), url)
			mu.Lock()
			defer mu.Unlock()
			tally.Sent++
			tally.Slowest = max(tally.Slowest, time.Since(start))
			if err != nil {
				tally.Lost++
				tally.Causes[cause(err)]++
			}
		})
	}
	requests.Wait()
	return tally
}

// Get sends one request.
func Get(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// cause drops the addresses, which differ for each request.
func cause(err error) string {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err.Error()
	}
	return err.Error()
}
