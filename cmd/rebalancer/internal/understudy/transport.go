package understudy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// Terms say how an eviction is sent, and how its answer is read.
type Terms struct {
	// HandoverOnly makes the eviction unable to remove the pod. It starts a handover or it fails.
	HandoverOnly bool
	// StartIsSuccess reports the 429 of a started handover as a successful eviction.
	StartIsSuccess bool
}

type termsKey struct{}

// On returns a context whose eviction has these terms, if it is sent by a client that was given to Intercept.
func (t Terms) On(ctx context.Context) context.Context { return context.WithValue(ctx, termsKey{}, t) }

// Intercept makes a client honour Terms. It changes the client in place, since the descheduler offers no way to supply one.
func Intercept(clientset kubernetes.Interface) error {
	evictions, ok := clientset.PolicyV1().RESTClient().(*rest.RESTClient)
	if !ok || evictions == nil || evictions.Client == nil {
		return errors.New("the descheduler's client cannot be intercepted")
	}
	if _, done := evictions.Client.Transport.(transport); !done {
		intercepted := *evictions.Client // The clientset's other groups share it.
		intercepted.Transport = transport{cmp.Or(intercepted.Transport, http.DefaultTransport)}
		evictions.Client = &intercepted
	}
	return nil
}

type transport struct {
	next http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	terms, isEviction := request.Context().Value(termsKey{}).(Terms)
	if !isEviction {
		return t.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	if terms.HandoverOnly {
		if err := disarm(request); err != nil {
			return nil, fmt.Errorf("preparing the eviction: %w", err)
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || !terms.StartIsSuccess || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	return acceptStart(response)
}

// disarm adds a precondition that no pod meets. The API server checks it after admission, so Understudy sees an ordinary eviction.
// If the eviction gets past Understudy (the operator has just died, the pod has just lost its protection), it ends in a conflict.
func disarm(request *http.Request) error {
	body, err := drain(request.Body)
	if err != nil {
		return err
	}
	var eviction policyv1.Eviction
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &eviction); err != nil {
		return err
	}
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	options.Preconditions = &metav1.Preconditions{ResourceVersion: new("1")} // That of an empty etcd.
	eviction.DeleteOptions = &options
	if body, err = json.Marshal(eviction); err != nil {
		return err
	}
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}

func acceptStart(response *http.Response) (*http.Response, error) {
	body, err := drain(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && causeOf(status) == CauseHandoverStarted {
		const success = `{"apiVersion":"v1","kind":"Status","status":"Success","code":201}`
		response.StatusCode, response.Body, response.ContentLength = http.StatusCreated, io.NopCloser(strings.NewReader(success)), int64(len(success))
	}
	return response, nil
}

func drain(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	return io.ReadAll(body)
}
