package sentinel

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"understudy.sh/understudy/internal/notice"
)

var now = time.Unix(1_800_000_000, 0)

func TestDecide(t *testing.T) {
	const lead = 15 * time.Minute
	says := func(n notice.Notice) reading { return reading{Notice: n, answered: now, since: now} }
	in := func(d time.Duration) reading { return says(notice.Notice{Reason: "event", At: now.Add(d)}) }
	ending := func(d time.Duration) signs { return signs{cloud: "aws", tainted: true, endsAt: now.Add(d).Unix()} }
	quiet, rebalance, watched := says(notice.Notice{}), says(notice.Notice{Reason: "rebalance"}), signs{cloud: "aws"}
	silent := in(time.Minute)
	silent.answered = now.Add(-2 * blindAfter)

	for name, c := range map[string]struct {
		readings    []reading
		shown, want signs
	}{
		"no notice":                          {[]reading{quiet}, signs{}, watched},
		"not yet answered":                   {[]reading{quiet, {}}, signs{}, signs{}},
		"days ahead":                         {[]reading{in(72 * time.Hour)}, watched, watched},
		"within the lead":                    {[]reading{in(lead)}, watched, ending(lead)},
		"the sooner of two":                  {[]reading{in(lead), in(time.Minute), rebalance}, watched, ending(time.Minute)},
		"a period longer than the lead":      {[]reading{says(notice.Notice{Reason: "event", Within: time.Hour})}, watched, ending(time.Hour)},
		"no deadline":                        {[]reading{rebalance}, watched, signs{cloud: "aws", tainted: true}},
		"cancelled":                          {[]reading{quiet}, ending(time.Minute), watched},
		"put off":                            {[]reading{in(72 * time.Hour)}, ending(time.Minute), watched},
		"silence cancels nothing":            {[]reading{silent}, ending(time.Minute), signs{tainted: true, endsAt: now.Unix() + 60}},
		"restarted, and not all have spoken": {[]reading{quiet, {}}, ending(time.Minute), signs{tainted: true, endsAt: now.Unix() + 60}},
	} {
		if got := decide("aws", c.readings, c.shown, lead, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAPeriodIsGrantedOnce(t *testing.T) {
	g := NewWithT(t)
	preempted, later := notice.Notice{Reason: "preempted", Within: 30 * time.Second}, now.Add(10*time.Second)
	first := reading{}.after(preempted, time.Time{}, now)
	g.Expect(first.after(preempted, time.Time{}, later).deadline()).To(Equal(now.Add(30 * time.Second)))
	g.Expect(reading{}.after(preempted, first.deadline(), later).deadline()).To(Equal(first.deadline()), "after a restart")

	cancelled := first.after(notice.Notice{}, first.deadline(), later)
	g.Expect(cancelled.after(preempted, first.deadline(), later).deadline()).To(Equal(later.Add(30*time.Second)), "for a new notice")
}
