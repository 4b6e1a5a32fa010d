// Package apiproxy stands between a client and the API server, to count, fail or delay the client's writes, or stall its watches.
package apiproxy

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"understudy.sh/understudy/api/v1alpha1"
)

// Write is a request that is not a read.
type Write struct {
	// Verb is create, update, patch, delete or deletecollection.
	Verb                  string
	Resource, Subresource string
	// Name is empty for a create, except of a subresource.
	Namespace, Name string
	// DryRun is true if the query says so.
	DryRun bool
}

// Housekeeping reports whether the write goes on with or without a move: Leases, reviews and the webhook's probe.
func (w Write) Housekeeping() bool {
	return w.Name == v1alpha1.ProbePodName || w.Resource == "leases" || strings.HasSuffix(w.Resource, "reviews")
}

func (w Write) String() string {
	return w.Verb + " " + path.Join(w.Resource, w.Namespace, w.Name, w.Subresource)
}

// Hook decides the fate of a write. Calling forward sends it to the API server, and returns when that has answered.
// The client gets the answer once the hook returns nil. If it returns an error, the client gets that instead:
// an API status error as it is, and any other as a 500. Hooks run concurrently.
type Hook func(write Write, forward func()) error

// Gate returns when a watch of a resource may deliver what it has. Gates run concurrently.
type Gate func(resource string)

// Proxy is a running proxy. Clients keep their own credentials.
type Proxy struct {
	server   *httptest.Server
	upstream *httputil.ReverseProxy
	hook     Hook
	gate     Gate
}

var requests = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// Start starts a proxy on a loopback port.
func Start(apiServer *rest.Config, hook Hook, gate Gate) (*Proxy, error) {
	target, err := url.Parse(apiServer.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(apiServer))
	if err != nil {
		return nil, err
	}
	// Clients that get killed are the point, so broken connections are not news.
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{hook: hook, gate: gate, upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.StartTLS()
	return p, nil
}

// URL is where the proxy listens.
func (p *Proxy) URL() string { return p.server.URL }

// CA is the certificate to trust, in PEM.
func (p *Proxy) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
}

// Close stops the proxy, once its hooks have returned.
func (p *Proxy) Close() error {
	p.server.CloseClientConnections()
	p.server.Close()
	return nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	info, err := requests.NewRequestInfo(r)
	if err == nil && info.Verb == "watch" {
		w = gatedWriter{w, p.gate, info.Resource}
	}
	if err != nil || r.Method == http.MethodGet {
		p.upstream.ServeHTTP(w, r)
		return
	}
	write := Write{
		Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name, DryRun: r.URL.Query().Has("dryRun"),
	}
	var answer *httptest.ResponseRecorder
	err = p.hook(write, func() {
		answer = httptest.NewRecorder()
		p.upstream.ServeHTTP(answer, r)
	})
	if err == nil && answer == nil {
		err = errors.New("the hook neither forwarded nor failed the write")
	}
	if err != nil {
		refuse(w, err)
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

type gatedWriter struct {
	http.ResponseWriter
	gate     Gate
	resource string
}

func (w gatedWriter) Write(data []byte) (int, error) {
	w.gate(w.resource)
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the reverse proxy flush.
func (w gatedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		refusal = apierrors.NewInternalError(err)
	}
	status := refusal.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}
