// Package gce deletes the Compute Engine instance behind a node.
package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"golang.org/x/oauth2/google"
	corev1 "k8s.io/api/core/v1"
)

const (
	scope      = "https://www.googleapis.com/auth/compute"
	maxRefusal = 64 << 10
)

// A project may be scoped to a domain, as in example.com:shop.
var providerID = regexp.MustCompile(`^gce://([a-z0-9][-a-z0-9.:]*)/([a-z0-9][-a-z0-9]*)/([a-z][-a-z0-9]*)$`)

// Client calls the Compute Engine API with Google's application default credentials.
// It looks for them only when it is used, so an operator that deletes no instance never does.
type Client struct {
	Endpoint *url.URL
}

// Check returns why a node's instance could not be deleted, as far as that is known without trying.
func (c Client) Check(ctx context.Context, node *corev1.Node) error {
	_, err := c.deletion(ctx, node)
	return err
}

// DeleteInstance has Compute Engine begin to delete a node's instance. One that is gone already is no error.
func (c Client) DeleteInstance(ctx context.Context, node *corev1.Node) error {
	request, err := c.deletion(ctx, node)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := refusalIn(response); err != nil {
		return fmt.Errorf("deleting instance %s: %w", node.Spec.ProviderID, err)
	}
	return nil
}

// refusalIn believes a 404 only in the API's own words. A wrong endpoint or a proxy answers 404 too, with the instance still running.
func refusalIn(response *http.Response) error {
	var refusal struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(&refusal) // The status will do without it.
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound && refusal.Error.Message != "" {
		return nil
	}
	return fmt.Errorf("%s: %s", response.Status, cmp.Or(refusal.Error.Message, "the answer is not Compute Engine's"))
}

func (c Client) deletion(ctx context.Context, node *corev1.Node) (*http.Request, error) {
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
	address := c.Endpoint.JoinPath("compute/v1/projects", parts[1], "zones", parts[2], "instances", parts[3])
	// An instance group recreates an instance under the same name. The ID makes a repeated request spare the new one.
	address.RawQuery = url.Values{"requestId": {string(node.UID)}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodDelete, address.String(), nil)
	if err != nil {
		return nil, err
	}
	token.SetAuthHeader(request)
	return request, nil
}
