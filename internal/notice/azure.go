package notice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// azureTimeout allows for the first call, which turns the service on and can take two minutes.
const azureTimeout = 150 * time.Second

// azureNotice is the least notice that Azure gives of each event that ends a machine's pods.
var azureNotice = map[string]time.Duration{"Preempt": 30 * time.Second, "Terminate": 5 * time.Minute, "Redeploy": 10 * time.Minute, "Reboot": 15 * time.Minute}

// Azure returns the source of Scheduled Events, for which Azure has no Go library. It approves none, since that would bring it forward.
func Azure(endpoint *url.URL) []Source {
	service := &azure{endpoint: endpoint, client: direct()}
	return []Source{{Name: "scheduledevents", Timeout: azureTimeout, Ask: service.ask}}
}

type azure struct {
	endpoint *url.URL
	client   *http.Client
	// name is the virtual machine's, which is not the node's.
	name string
}

func (a *azure) ask(ctx context.Context, now time.Time) (Notice, error) {
	if a.name == "" {
		name, err := a.get(ctx, "metadata/instance/compute/name", "api-version=2021-02-01&format=text")
		if a.name = strings.TrimSpace(string(name)); a.name == "" {
			return Notice{}, errors.Join(errors.New("the virtual machine's name is not known"), err)
		}
	}
	answer, err := a.get(ctx, "metadata/scheduledevents", "api-version=2020-07-01")
	if err != nil {
		return Notice{}, err
	}
	return azureEvents(answer, a.name, now)
}

func (a *azure) get(ctx context.Context, path, query string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.endpoint.JoinPath(path).String()+"?"+query, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Metadata", "true")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", path, response.Status)
	}
	return read(response.Body)
}

func azureEvents(answer []byte, machine string, now time.Time) (found Notice, _ error) {
	var document struct {
		Events []struct {
			EventType, NotBefore string
			Resources            []string
		}
	}
	if err := json.Unmarshal(answer, &document); err != nil {
		return Notice{}, fmt.Errorf("reading the scheduled events: %w", err)
	}
	for _, event := range document.Events {
		// Every machine of a group is told of every event. A Freeze is a pause of seconds, which pods survive.
		ours := slices.ContainsFunc(event.Resources, func(name string) bool { return strings.EqualFold(name, machine) })
		least, ends := azureNotice[event.EventType]
		if !ours || !ends {
			continue
		}
		notice := Notice{Reason: event.EventType, Within: time.Second} // An event that has started has no time.
		if event.NotBefore != "" {
			var err error
			if notice.At, err = time.Parse("Mon, 2 Jan 2006 15:04:05 GMT", event.NotBefore); err != nil {
				notice.Within = least
			}
		}
		found = sooner(found, notice, now)
	}
	return found, nil
}
