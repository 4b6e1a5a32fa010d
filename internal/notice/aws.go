package notice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	awsTimeout = 2 * time.Second
	// spotNotice is how long before a reclaim AWS gives notice.
	spotNotice     = 2 * time.Minute
	awsEventLayout = "2 Jan 2006 15:04:05 GMT"
)

// AWSOptions are the choices that AWS leaves open.
type AWSOptions struct {
	// Lifecycle is how long an instance lives once its Auto Scaling group means to terminate it.
	Lifecycle time.Duration
	// Rebalance heeds rebalance recommendations.
	Rebalance bool
}

// AWS returns the sources of the instance metadata service, version 2.
func AWS(endpoint *url.URL, options AWSOptions) []Source {
	// Falling back to version 1 is permanent, so one bad moment would blind the sentinel where version 2 is required.
	client := imds.New(imds.Options{Endpoint: endpoint.String(), HTTPClient: direct(), EnableFallback: aws.FalseTernary, Retryer: aws.NopRetryer{}})
	source := func(path string, parse func(answer []byte, now time.Time) (Notice, error)) Source {
		return Source{Name: path, Timeout: awsTimeout, Ask: func(ctx context.Context, now time.Time) (Notice, error) {
			output, err := client.GetMetadata(ctx, &imds.GetMetadataInput{Path: path})
			if absent(err) {
				return Notice{}, nil
			} else if err != nil {
				return Notice{}, err
			}
			answer, err := read(output.Content)
			if err != nil {
				return Notice{}, err
			}
			return parse(answer, now)
		}}
	}
	sources := []Source{
		source("spot/instance-action", spotAction),
		source("events/maintenance/scheduled", awsEvents),
		source("autoscaling/target-lifecycle-state", func(answer []byte, _ time.Time) (Notice, error) {
			if state := strings.TrimSpace(string(answer)); state == "Terminated" || state == "Warmed:Terminated" {
				return Notice{Reason: "lifecycle " + state, Within: options.Lifecycle}, nil
			}
			return Notice{}, nil
		}),
	}
	if options.Rebalance {
		sources = append(sources, source("events/recommendations/rebalance", func([]byte, time.Time) (Notice, error) {
			return Notice{Reason: "rebalance recommendation"}, nil
		}))
	}
	return sources
}

// absent tells a 404 for the item from one for the token, which shows that this is no metadata service.
func absent(err error) bool {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && response.HTTPStatusCode() == http.StatusNotFound && response.Response.Request.Method == http.MethodGet
}

func spotAction(answer []byte, _ time.Time) (Notice, error) {
	var action struct{ Action, Time string }
	if err := json.Unmarshal(answer, &action); err != nil {
		return Notice{}, fmt.Errorf("reading the spot notice: %w", err)
	}
	// A time that cannot be read is no reason to miss a reclaim.
	at, _ := time.Parse(time.RFC3339, action.Time)
	return Notice{Reason: "spot " + action.Action, At: at, Within: spotNotice}, nil
}

func awsEvents(answer []byte, now time.Time) (found Notice, _ error) {
	var events []struct{ Code, State, NotBefore, NotAfter string }
	if err := json.Unmarshal(answer, &events); err != nil {
		return Notice{}, fmt.Errorf("reading the scheduled events: %w", err)
	}
	var unreadable error
	for _, event := range events {
		// An event can stay active for a while after it has happened.
		if over, err := time.Parse(awsEventLayout, event.NotAfter); event.State != "active" || err == nil && over.Before(now) {
			continue
		}
		at, err := time.Parse(awsEventLayout, event.NotBefore)
		if err != nil {
			// It may be weeks ahead, so no time is guessed. It must not hide the others, nor pass for a cancellation.
			unreadable = fmt.Errorf("reading the time of a scheduled event: %w", err)
			continue
		}
		found = sooner(found, Notice{Reason: "scheduled " + event.Code, At: at}, now)
	}
	if found.Reason == "" {
		return found, unreadable
	}
	return found, nil
}
