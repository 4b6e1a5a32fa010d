// Package gce deletes the Compute Engine instance behind a node.
package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"github.com/google/uuid"
	"golang.org/x/oauth2/google"
	corev1 "k8s.io/api/core/v1"
)

const (
	scope     = "https://www.googleapis.com/auth/compute"
	maxAnswer = 64 << 10
)

// A project may be scoped to a domain, as in example.com:shop.
var providerID = regexp.MustCompile(`^gce://([a-z0-9][-a-z0-9.:]*)/([a-z0-9][-a-z0-9]*)/([a-z][-a-z0-9]*)$`)

// ErrOperationFailed means that a deletion has to be asked for again.
var ErrOperationFailed = errors.New("the instance's deletion failed")

// Client calls the Compute Engine API with Google's application default credentials.
// It looks for them only when it is used, so an operator that deletes no instance never does.
type Client struct {
	Endpoint *url.URL
}

// Check returns why a node's instance could not be deleted, as far as that is known without trying.
func (c Client) Check(ctx context.Context, node *corev1.Node) error {
	_, err := c.request(ctx, http.MethodDelete, node, "")
	return err
}

// DeleteInstance has Compute Engine begin to delete a node's instance, after so many operations that failed to.
// It returns the name of the new one, or "" if the instance is gone already.
func (c Client) DeleteInstance(ctx context.Context, node *corev1.Node, failed int32) (operation string, err error) {
	request, err := c.request(ctx, http.MethodDelete, node, "")
	if err != nil {
		return "", err
	}
	// An instance group recreates an instance under the same name. The ID makes a repeated request spare the new one.
	id := uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%d", node.UID, failed))
	request.URL.RawQuery = url.Values{"requestId": {id.String()}}.Encode()
	found, err := send(request)
	if err != nil {
		return "", fmt.Errorf("deleting instance %s: %w", node.Spec.ProviderID, err)
	}
	return found.Name, nil
}

// Deleted reports whether an operation has deleted a node's instance.
func (c Client) Deleted(ctx context.Context, node *corev1.Node, operation string) (bool, error) {
	request, err := c.request(ctx, http.MethodGet, node, operation)
	if err != nil {
		return false, err
	}
	switch found, err := send(request); {
	case err != nil:
		return false, fmt.Errorf("reading operation %s: %w", operation, err)
	case found.Name == "":
		return false, fmt.Errorf("%w: operation %s is no longer on record", ErrOperationFailed, operation)
	case len(found.Error.Errors) > 0:
		return false, fmt.Errorf("%w: %s", ErrOperationFailed, cmp.Or(found.Error.Errors[0].Message, found.Error.Errors[0].Code))
	default:
		return found.Status == "DONE", nil
	}
}

// request is about an operation in a node's zone, or for "" about its instance.
func (c Client) request(ctx context.Context, method string, node *corev1.Node, operation string) (*http.Request, error) {
	parts := providerID.FindStringSubmatch(node.Spec.ProviderID)
	if parts == nil {
		return nil, fmt.Errorf("its providerID is %q, not gce://PROJECT/ZONE/INSTANCE", node.Spec.ProviderID)
	}
	tokens, err := google.DefaultTokenSource(ctx, scope)
	if err != nil {
		return nil, err
	}
	token, err := tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("getting a Google token: %w", err)
	}
	resource := "instances/" + parts[3]
	if operation != "" {
		resource = "operations/" + url.PathEscape(operation)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Endpoint.JoinPath("compute/v1/projects", parts[1], "zones", parts[2], resource).String(), nil)
	if err != nil {
		return nil, err
	}
	token.SetAuthHeader(request)
	return request, nil
}

// answer is an operation, or a refusal.
type answer struct {
	Name, Status string
	Error        struct {
		Message string
		Errors  []struct{ Code, Message string }
	}
}

func send(request *http.Request) (answer, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	return operationIn(response)
}

// operationIn returns none for a 404. It believes only the API's own words: a wrong endpoint
// or a proxy answers 200 or 404 too, with the instance still running.
func operationIn(response *http.Response) (found answer, _ error) {
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&found) // The status will do without it.
	switch {
	case response.StatusCode == http.StatusOK && found.Name != "":
		return found, nil
	case response.StatusCode == http.StatusNotFound && found.Error.Message != "":
		return answer{}, nil
	}
	return answer{}, fmt.Errorf("%s: %s", response.Status, cmp.Or(found.Error.Message, "the answer is not Compute Engine's"))
}
