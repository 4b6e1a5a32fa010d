package rotation

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/internal/hours"
)

func TestADrainWaitsForTheHoursOnlyIfItsNodeCan(t *testing.T) {
	at := func(clock string) (parsed time.Time) {
		if clock != "" {
			parsed, _ = time.Parse(time.DateTime, "2030-01-01 "+clock+":00")
		}
		return parsed
	}
	allowed, err := hours.Parse([]string{"9:00 - 12:00, 14:00 - 17:00"}, nil, "UTC")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	rule := Rule{Lifetime: 24 * time.Hour, DrainTimeout: 10 * time.Minute, Hours: allowed}
	for name, c := range map[string]struct{ since, now, expires, timeout, resumes string }{
		"within the hours":                    {"10:00", "10:05", "20:00", "10:10", ""},
		"held past them":                      {"10:00", "12:00", "20:00", "10:10", "14:00"},
		"held past them on a node that ends":  {"10:00", "12:00", "14:00", "10:10", ""},
		"held past them on an overdue node":   {"10:00", "12:00", "08:00", "10:10", "14:00"},
		"cut short":                           {"11:57", "12:01", "20:00", "14:07", "14:00"},
		"cut short, and resumed":              {"11:57", "14:00", "20:00", "14:07", ""},
		"cut short with no time for the rest": {"11:57", "12:01", "14:05", "12:07", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, pace := NewWithT(t), rule.Pace(at(c.expires).Add(-rule.Lifetime), at(c.since), at(c.now))
			g.Expect(pace.Timeout).To(BeTemporally("==", at(c.timeout)))
			g.Expect(pace.Resumes).To(BeTemporally("==", at(c.resumes)))
		})
	}
}
