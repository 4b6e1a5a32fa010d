// Package notice asks a cloud's metadata service whether this machine is about to end.
package notice

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// maxAnswer is far more than any metadata service says.
const maxAnswer = 1 << 20

// Notice says that the machine is going to end. The zero value says that it is not.
type Notice struct {
	// Reason is in the cloud's words.
	Reason string
	// At is when, if the cloud says.
	At time.Time
	// Within is otherwise how long to expect from when the notice is first seen. With neither, there is no deadline.
	Within time.Duration
}

// Source is one place where a cloud posts notices.
type Source struct {
	Name string
	// Timeout is how long an answer may take.
	Timeout time.Duration
	// Ask returns the most pressing notice there now.
	Ask func(ctx context.Context, now time.Time) (Notice, error)
}

// sooner returns the more pressing of two notices, each of which has a time or a duration, or is none.
func sooner(a, b Notice, now time.Time) Notice {
	end := func(n Notice) time.Time {
		if n.At.IsZero() {
			return now.Add(n.Within)
		}
		return n.At
	}
	if a.Reason == "" || b.Reason != "" && end(b).Before(end(a)) {
		return b
	}
	return a
}

// direct returns a client that ignores any proxy in the environment, which would answer for its own machine.
func direct() *http.Client { return &http.Client{Transport: &http.Transport{}} }

func read(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, maxAnswer+1))
	if len(content) > maxAnswer {
		return nil, fmt.Errorf("the answer is longer than %d bytes", maxAnswer)
	}
	return content, err
}
