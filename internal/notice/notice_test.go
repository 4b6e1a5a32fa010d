package notice

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/test/metadata"
)

var now = time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)

const unreadableAWSEvent = `{"Code":"instance-stop","State":"active","NotBefore":"soon"}`

func unreadableAzureEvent(eventType string) string {
	return `{"EventType":"` + eventType + `","Resources":["` + metadata.AzureMachine + `"],"NotBefore":"soon"}`
}

func start(t *testing.T) (*metadata.Service, []Source) {
	t.Helper()
	service := metadata.Start()
	t.Cleanup(service.Stop)
	t.Setenv("GCE_METADATA_HOST", service.URL.Host)
	return service, slices.Concat(AWS(service.URL, AWSOptions{Lifecycle: time.Minute, Rebalance: true}), GCP(service.URL), Azure(service.URL))
}

func askAll(ctx context.Context, sources []Source) (found []Notice, err error) {
	for _, source := range sources {
		notice, askErr := source.Ask(ctx, now)
		if err = errors.Join(err, askErr); notice.Reason != "" {
			notice.At = notice.At.UTC()
			found = append(found, notice)
		}
	}
	return found, err
}

func TestEachCloudsNotices(t *testing.T) {
	soon, later := now.Add(2*time.Minute), now.Add(72*time.Hour)
	aws := func(events ...string) string { return "[" + strings.Join(events, ",") + "]" }
	azure := func(eventType string, at time.Time) string {
		return metadata.AzureEvent(eventType, metadata.AzureMachine, at)
	}
	for name, c := range map[string]struct {
		path, value string
		want        Notice
	}{
		"spot":                  {metadata.AWSSpot, metadata.SpotAction(soon), Notice{"spot terminate", soon, spotNotice}},
		"spot with no time":     {metadata.AWSSpot, `{"action":"stop"}`, Notice{Reason: "spot stop", Within: spotNotice}},
		"in service":            {metadata.AWSLifecycle, "InService", Notice{}},
		"scaled in":             {metadata.AWSLifecycle, "Terminated\n", Notice{Reason: "lifecycle Terminated", Within: time.Minute}},
		"rebalance":             {metadata.AWSRebalance, `{"noticeTime":"2027-03-01T11:59:00Z"}`, Notice{Reason: "rebalance recommendation"}},
		"cancelled event":       {metadata.AWSEvents, aws(metadata.AWSEvent("instance-stop", "canceled", soon)), Notice{}},
		"event that is over":    {metadata.AWSEvents, aws(metadata.AWSEvent("system-reboot", "active", now.Add(-3*time.Hour))), Notice{}},
		"no list of events":     {metadata.AWSEvents, "", Notice{}},
		"preempted":             {metadata.GCPPreempted, "TRUE", Notice{Reason: "preempted", Within: 30 * time.Second}},
		"live migration":        {metadata.GCPMaintenance, "MIGRATE_ON_HOST_MAINTENANCE", Notice{}},
		"host maintenance":      {metadata.GCPMaintenance, "TERMINATE_ON_HOST_MAINTENANCE", Notice{Reason: "host maintenance", Within: time.Hour}},
		"freeze":                {metadata.AzureEvents, metadata.AzureDocument(azure("Freeze", soon)), Notice{}},
		"started reboot":        {metadata.AzureEvents, metadata.AzureDocument(azure("Reboot", time.Time{})), Notice{Reason: "Reboot", Within: time.Second}},
		"another machine's end": {metadata.AzureEvents, metadata.AzureDocument(metadata.AzureEvent("Preempt", "aks-spot-123-vmss_1", soon)), Notice{}},
		"two AWS events": {
			metadata.AWSEvents, aws(metadata.AWSEvent("instance-retirement", "active", later), metadata.AWSEvent("system-reboot", "active", soon)),
			Notice{Reason: "scheduled system-reboot", At: soon},
		},
		"an AWS event behind one with an unreadable time": {
			metadata.AWSEvents, aws(unreadableAWSEvent, metadata.AWSEvent("system-reboot", "active", soon)), Notice{Reason: "scheduled system-reboot", At: soon},
		},
		"a preemption behind an unreadable time": {
			metadata.AzureEvents, metadata.AzureDocument(unreadableAzureEvent("Reboot"), azure("Preempt", soon)), Notice{"Preempt", soon, time.Second},
		},
		"a preemption with an unreadable time": {
			metadata.AzureEvents, metadata.AzureDocument(unreadableAzureEvent("Preempt")), Notice{Reason: "Preempt", Within: 30 * time.Second},
		},
		"two Azure events": {
			metadata.AzureEvents, metadata.AzureDocument(azure("Preempt", soon), azure("Redeploy", later)), Notice{"Preempt", soon, time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			service, sources := start(t)
			g.Expect(askAll(t.Context(), sources)).To(BeEmpty())
			service.Set(c.path, c.value)
			if c.want == (Notice{}) {
				g.Expect(askAll(t.Context(), sources)).To(BeEmpty())
			} else {
				g.Expect(askAll(t.Context(), sources)).To(Equal([]Notice{c.want}))
			}
		})
	}
}

func TestAnExpiredTokenIsReplaced(t *testing.T) {
	g := NewWithT(t)
	service, sources := start(t)
	g.Expect(askAll(t.Context(), sources)).To(BeEmpty())
	service.ExpireTokens()
	service.Set(metadata.AWSSpot, metadata.SpotAction(now))
	_, _ = sources[0].Ask(t.Context(), now)
	g.Expect(sources[0].Ask(t.Context(), now)).To(HaveField("Reason", "spot terminate"))
}

func TestAFailureIsNeverTakenForNoNotice(t *testing.T) {
	for name, breakIt := range map[string]func(*metadata.Service){
		"AWS 500":           func(s *metadata.Service) { s.Fail(metadata.AWSSpot, http.StatusInternalServerError) },
		"AWS token 403":     func(s *metadata.Service) { s.Fail("/latest/api/token", http.StatusForbidden) },
		"AWS token 404":     func(s *metadata.Service) { s.Fail("/latest/api/token", http.StatusNotFound) },
		"AWS not JSON":      func(s *metadata.Service) { s.Set(metadata.AWSEvents, "<html>") },
		"AWS time unread":   func(s *metadata.Service) { s.Set(metadata.AWSEvents, "["+unreadableAWSEvent+"]") },
		"AWS endless":       func(s *metadata.Service) { s.Set(metadata.AWSLifecycle, strings.Repeat(" ", 2*maxAnswer)) },
		"GCP key hidden":    func(s *metadata.Service) { s.Fail(metadata.GCPPreempted, http.StatusNotFound) },
		"Azure 503":         func(s *metadata.Service) { s.Fail(metadata.AzureEvents, http.StatusServiceUnavailable) },
		"Azure has no name": func(s *metadata.Service) { s.Fail("/metadata/instance/compute/name", http.StatusGone) },
	} {
		t.Run(name, func(t *testing.T) {
			service, sources := start(t)
			breakIt(service)
			_, err := askAll(t.Context(), sources)
			NewWithT(t).Expect(err).To(HaveOccurred())
		})
	}
}

func TestARefusedTokenIsAskedForAgain(t *testing.T) {
	g := NewWithT(t)
	service, sources := start(t)
	service.Fail("/latest/api/token", http.StatusForbidden)
	g.Expect(sources[0].Ask(t.Context(), now)).Error().To(HaveOccurred())
	service.Fail("/latest/api/token", 0)
	g.Expect(askAll(t.Context(), sources)).To(BeEmpty())
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(metadata.SpotAction(now)))
	f.Add([]byte("[" + metadata.AWSEvent("instance-stop", "active", now) + "]"))
	f.Add([]byte(metadata.AzureDocument(metadata.AzureEvent("Preempt", "vm", now))))
	azure := func(answer []byte, now time.Time) (Notice, error) { return azureEvents(answer, "vm", now) }
	f.Fuzz(func(t *testing.T, answer []byte) {
		for _, parse := range []func([]byte, time.Time) (Notice, error){spotAction, awsEvents, azure} {
			if notice, err := parse(answer, now); notice != (Notice{}) && (err != nil || notice.Reason == "") {
				t.Fatalf("%v with error %v", notice, err)
			}
		}
	})
}
