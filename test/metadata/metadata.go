// Package metadata serves, on loopback, what the clouds' documents say that their metadata services do.
package metadata

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"time"
)

// The paths that hold notices.
const (
	AWSSpot        = "/latest/meta-data/spot/instance-action"
	AWSEvents      = "/latest/meta-data/events/maintenance/scheduled"
	AWSLifecycle   = "/latest/meta-data/autoscaling/target-lifecycle-state"
	AWSRebalance   = "/latest/meta-data/events/recommendations/rebalance"
	GCPPreempted   = "/computeMetadata/v1/instance/preempted"
	GCPMaintenance = "/computeMetadata/v1/instance/maintenance-event"
	AzureEvents    = "/metadata/scheduledevents"
)

const (
	// AzureMachine is the name of the virtual machine.
	AzureMachine = "aks-spot-123-vmss_11"
	// GoogleToken is the access token of the instance's service account.
	GoogleToken = "token-of-the-mock"
)

// Service is all three clouds' services at once, since their paths differ. It begins with no notice.
type Service struct {
	URL    *url.URL
	server *httptest.Server

	mu         sync.Mutex
	values     map[string]string
	failures   map[string]int
	delays     map[string]time.Duration
	generation int
	requests   int
}

// Start starts a service.
func Start() *Service {
	s := &Service{failures: map[string]int{}, delays: map[string]time.Duration{}, values: map[string]string{
		AWSEvents:                         "[]",
		GCPPreempted:                      "FALSE",
		GCPMaintenance:                    "NONE",
		AzureEvents:                       AzureDocument(),
		"/metadata/instance/compute/name": AzureMachine,
		"/computeMetadata/v1/instance/service-accounts/default/token": `{"access_token":"` + GoogleToken + `","expires_in":3599,"token_type":"Bearer"}`,
	}}
	s.server = httptest.NewServer(s)
	s.URL = &url.URL{Scheme: "http", Host: s.server.Listener.Addr().String()}
	return s
}

// Stop stops it.
func (s *Service) Stop() { s.server.Close() }

func (s *Service) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Set sets what a path answers. With "" it answers 404.
func (s *Service) Set(path, value string) { s.locked(func() { s.values[path] = value }) }

// Fail makes a path answer with a status, or with 0 as usual again.
func (s *Service) Fail(path string, status int) { s.locked(func() { s.failures[path] = status }) }

// DelayOnce holds back a path's next answer.
func (s *Service) DelayOnce(path string, delay time.Duration) {
	s.locked(func() { s.delays[path] = delay })
}

// ExpireTokens ends the life of every AWS token so far.
func (s *Service) ExpireTokens() { s.locked(func() { s.generation++ }) }

// Requests counts the requests so far.
func (s *Service) Requests() (count int) {
	s.locked(func() { count = s.requests })
	return count
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var status int
	var body string
	var delay time.Duration
	s.locked(func() {
		s.requests++
		delay, s.delays[r.URL.Path] = s.delays[r.URL.Path], 0
		status, body = s.answer(w.Header(), r)
	})
	select {
	case <-time.After(delay):
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	case <-r.Context().Done():
	}
}

func (s *Service) answer(header http.Header, r *http.Request) (status int, body string) {
	const ttl = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	path, token := r.URL.Path, fmt.Sprint("token-", s.generation)
	switch {
	case s.failures[path] != 0:
		return s.failures[path], ""
	case path == "/latest/api/token" && r.Method == http.MethodPut && r.Header.Get(ttl) != "":
		header.Set(ttl, r.Header.Get(ttl))
		return http.StatusOK, token
	case r.Method != http.MethodGet:
		return http.StatusBadRequest, ""
	case strings.HasPrefix(path, "/latest/") && r.Header.Get("X-Aws-Ec2-Metadata-Token") != token:
		return http.StatusUnauthorized, ""
	case strings.HasPrefix(path, "/computeMetadata/") && r.Header.Get("Metadata-Flavor") != "Google":
		return http.StatusForbidden, ""
	case strings.HasPrefix(path, "/metadata/") && (r.Header.Get("Metadata") != "true" || !r.URL.Query().Has("api-version")):
		return http.StatusBadRequest, ""
	case s.values[path] == "":
		return http.StatusNotFound, ""
	}
	return http.StatusOK, s.values[path]
}

// SpotAction is AWS's notice of a reclaim.
func SpotAction(at time.Time) string {
	return fmt.Sprintf(`{"action":"terminate","time":%q}`, at.UTC().Format(time.RFC3339))
}

// AWSEvent is one of AWS's scheduled events.
func AWSEvent(code, state string, at time.Time) string {
	const layout = "2 Jan 2006 15:04:05 GMT"
	return fmt.Sprintf(`{"Code":%q,"State":%q,"EventId":"instance-event-0d59937288b749b32","NotBefore":%q,"NotAfter":%q}`,
		code, state, at.UTC().Format(layout), at.Add(2*time.Hour).UTC().Format(layout))
}

// AzureEvent is one of Azure's scheduled events. With no time, it has started.
func AzureEvent(eventType, machine string, at time.Time) string {
	status, notBefore := "Scheduled", at.UTC().Format(http.TimeFormat)
	if at.IsZero() {
		status, notBefore = "Started", ""
	}
	return fmt.Sprintf(`{"EventType":%q,"EventStatus":%q,"ResourceType":"VirtualMachine","Resources":[%q],"NotBefore":%q,"DurationInSeconds":-1}`,
		eventType, status, machine, notBefore)
}

// AzureDocument lists Azure's events.
func AzureDocument(events ...string) string {
	return `{"DocumentIncarnation":1,"Events":[` + strings.Join(events, ",") + `]}`
}
