package notice

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
)

// Google gives no time with a notice. These are the periods that its own termination handler assumes.
const (
	preemptionNotice  = 30 * time.Second
	maintenanceNotice = time.Hour
	gcpTimeout        = 2 * time.Second
)

// GCP returns the sources of Compute Engine's metadata server.
func GCP(endpoint *url.URL) []Source {
	client := metadata.NewClient(&http.Client{Transport: redirected{endpoint, direct().Transport}})
	source := func(path, signal string, notice Notice) Source {
		return Source{Name: path, Timeout: gcpTimeout, Ask: func(ctx context.Context, _ time.Time) (Notice, error) {
			value, err := client.GetWithContext(ctx, path)
			if _, undefined := errors.AsType[metadata.NotDefinedError](err); undefined {
				return Notice{}, errors.New("the metadata server does not show it; the sentinel needs the host's network")
			}
			if err != nil || strings.TrimSpace(value) != signal {
				return Notice{}, err
			}
			return notice, nil
		}}
	}
	return []Source{
		source("instance/preempted", "TRUE", Notice{Reason: "preempted", Within: preemptionNotice}),
		source("instance/maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE", Notice{Reason: "host maintenance", Within: maintenanceNotice}),
	}
}

// redirected sends every request to an endpoint, since Google's client takes its own only from the process's environment.
type redirected struct {
	endpoint *url.URL
	next     http.RoundTripper
}

func (r redirected) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host = r.endpoint.Scheme, r.endpoint.Host, ""
	return r.next.RoundTrip(request)
}
