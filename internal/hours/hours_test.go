package hours

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// String writes the hours in a form that Parse reads.
func (h Hours) String() string {
	var ranges []string
	for _, s := range h.daily {
		ranges = append(ranges, fmt.Sprintf("%d:%02d-%d:%02d", s.start/3600, s.start/60%60, s.end/3600, s.end/60%60))
	}
	return strings.Join(ranges, ",")
}

var readable = map[string]string{
	"12:00 - 17:00":                    "12:00-17:00",
	"9:00-17:00":                       "9:00-17:00",
	"09:00 - 12:00, 13:00 - 18:00":     "9:00-12:00,13:00-18:00",
	"22:00 - 04:00":                    "0:00-4:00,22:00-24:00",
	"12:00 - 00:00":                    "12:00-24:00",
	"0:00-24:00":                       "0:00-24:00",
	"9:00-12:00,11:00-13:00,":          "9:00-13:00",
	"\t9:00\u00a0\u2013 17:00 \r\n":    "9:00-17:00",
	"1:00-2:00\r\n3:00-4:00;5.00-6.30": "1:00-2:00,3:00-4:00,5:00-6:30",
	"9am TO 5:30 PM":                   "9:00-17:30",
	"12am-12pm":                        "0:00-12:00",
}

var refused = map[string]string{
	"":                       "is empty",
	" , ":                    "is empty",
	"noon":                   "is not a range",
	"12:00":                  "is not a range",
	"12:00 -":                "is not a range",
	"9:00-12:00 13:00-14:00": "is not a range",
	"9-5":                    "give the minutes",
	"1:00-5pm":               "am or pm for both",
	"12:00-12:00":            "no time or the whole day",
	"9:60-10:00":             "minute 60",
	"9:00-25:00":             "past 24:00",
	"9:00-24:01":             "past 24:00",
	"24:00-3:00":             "write 0:00",
	"13pm-2pm":               "hour 13",
	"9:00-10:00, x":          `"x" is not a range`,
}

func TestParseReadsHoursAsPeopleTypeThem(t *testing.T) {
	for text, want := range readable {
		got, err := Parse([]string{text}, nil, "UTC")
		if err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseRefusesWithTheCause(t *testing.T) {
	g := NewWithT(t)
	for text, cause := range refused {
		_, err := Parse([]string{text}, nil, "UTC")
		g.Expect(err).To(MatchError(And(HavePrefix("allowedHours"), ContainSubstring(cause))), text)
		_, err = Parse(nil, []string{text}, "UTC")
		g.Expect(err).To(MatchError(And(HavePrefix("forbiddenHours"), ContainSubstring(cause))), text)
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "../etc/passwd", "+02:00"} {
		g.Expect(Parse[string](nil, nil, zone)).Error().To(MatchError(ContainSubstring("not an IANA time zone")), zone)
	}
}

// The schema refuses at apply what the parser would refuse later, except equal ends, which a pattern cannot see.
func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	g := NewWithT(t)
	source, err := os.ReadFile("../../api/v1alpha1/noderotation_types.go")
	g.Expect(err).NotTo(HaveOccurred())
	schema := regexp.MustCompile(string(regexp.MustCompile(`matches\(r'(.+?)'\)`).FindSubmatch(source)[1]))
	for text := range readable {
		g.Expect(schema.MatchString(text)).To(BeTrue(), text)
	}
	for text := range refused {
		g.Expect(schema.MatchString(text)).To(Equal(text == "12:00-12:00"), text)
	}
}

func TestNothingAllowedNeverMeansAnyTime(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Parse([]string{}, nil, "UTC")).Error().To(MatchError(ContainSubstring("leaves no time")))
	g.Expect(Parse([]string{"1:00-2:00"}, []string{"0:00-3:00"}, "UTC")).Error().To(MatchError(ContainSubstring("leaves no time")))
	g.Expect(Hours{}.Between(0, secondsPerDay).Next(0)).To(Equal(Never))
}

func TestDaylightSaving(t *testing.T) {
	g := NewWithT(t)
	h, err := Parse([]string{"2:00-3:00"}, nil, "Europe/Berlin")
	g.Expect(err).NotTo(HaveOccurred())
	allowedOn := func(month time.Month, day int) time.Duration {
		noonBefore := time.Date(2027, month, day-1, 12, 0, 0, 0, time.UTC).Unix()
		return time.Duration(h.Between(noonBefore, noonBefore+secondsPerDay).elapsedAt(Never)) * time.Second
	}
	g.Expect(allowedOn(time.March, 27)).To(Equal(time.Hour))
	g.Expect(allowedOn(time.March, 28)).To(BeZero(), "the hour is skipped")
	g.Expect(allowedOn(time.October, 31)).To(Equal(2*time.Hour), "the hour is repeated")
}

func TestCalendarAgreesWithTheWallClock(t *testing.T) {
	changes := map[string]string{
		"UTC":                 "2028-12-31T00:00:00Z",
		"Europe/Berlin":       "2027-03-28T01:00:00Z",
		"America/New_York":    "2027-11-07T06:00:00Z",
		"America/Santiago":    "2027-04-04T03:00:00Z", // Back across midnight.
		"Australia/Lord_Howe": "2027-10-02T15:30:00Z", // By half an hour.
		"Asia/Kathmandu":      "2027-01-01T00:00:00Z",
		"Pacific/Apia":        "2011-12-30T10:00:00Z", // By a whole day.
	}
	for zone, change := range changes {
		t.Run(zone, rapid.MakeCheck(func(t *rapid.T) {
			g := NewWithT(t)
			start := rapid.IntRange(0, minutesPerDay-1).Draw(t, "start")
			length := rapid.IntRange(1, minutesPerDay-1).Draw(t, "length")
			end := (start + length) % minutesPerDay
			h, err := Parse([]string{fmt.Sprintf("%d:%02d-%d:%02d", start/60, start%60, end/60, end%60)}, nil, zone)
			g.Expect(err).NotTo(HaveOccurred())
			middle, err := time.Parse(time.RFC3339, change)
			g.Expect(err).NotTo(HaveOccurred())

			from, to := middle.Unix()-secondsPerDay, middle.Unix()+secondsPerDay
			calendar, previous := h.Between(from, to), LongAgo
			for at := from; at < to; at += 60 {
				hour, minute, _ := time.Unix(at, 0).In(h.zone).Clock()
				allowed := (hour*60+minute-start+minutesPerDay)%minutesPerDay < length
				if allowed {
					previous = at + 59
				}
				if (calendar.Next(at) == at) != allowed || calendar.Previous(at+59) != previous {
					t.Fatalf("wrong at %v, where allowed is %t", time.Unix(at, 0).In(h.zone), allowed)
				}
			}
		}))
	}
}

func FuzzParse(f *testing.F) {
	for text := range readable {
		f.Add(text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := Parse([]string{text}, nil, "UTC")
		if err != nil {
			if len(h.daily) > 0 || len(err.Error()) > 1000 {
				t.Fatalf("a refusal allows %v, or is too long: %v", h, err)
			}
			return
		}
		if again, err := Parse([]string{h.String()}, nil, "UTC"); err != nil || again.String() != h.String() {
			t.Fatalf("%v reads back as %v, %v", h, again, err)
		}
		if both, err := Parse([]string{text}, []string{text}, "UTC"); err == nil {
			t.Fatalf("forbidding what is allowed leaves %v", both)
		}
	})
}
