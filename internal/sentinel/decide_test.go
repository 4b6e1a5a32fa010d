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
	silent, restarted := in(time.Minute), reading{inherited: ending(time.Minute)}
	silent.answered = now.Add(-2 * blindAfter)

	for name, c := range map[string]struct {
		readings []reading
		want     signs
	}{
		"no notice":                          {[]reading{quiet}, watched},
		"not yet answered":                   {[]reading{quiet, {}}, signs{}},
		"days ahead":                         {[]reading{in(72 * time.Hour)}, watched},
		"within the lead":                    {[]reading{in(lead)}, ending(lead)},
		"the sooner of two":                  {[]reading{in(lead), in(time.Minute), rebalance}, ending(time.Minute)},
		"a period longer than the lead":      {[]reading{says(notice.Notice{Reason: "event", Within: time.Hour})}, ending(time.Hour)},
		"no deadline":                        {[]reading{rebalance}, signs{cloud: "aws", tainted: true}},
		"cancelled, beside a mute source":    {[]reading{in(time.Minute).after(notice.Notice{}, now), {}}, signs{}},
		"put off":                            {[]reading{in(time.Minute).after(in(72*time.Hour).Notice, now)}, watched},
		"silence cancels nothing":            {[]reading{silent}, signs{tainted: true, endsAt: now.Unix() + 60}},
		"restarted, and not all have spoken": {[]reading{quiet, restarted}, signs{tainted: true, endsAt: now.Unix() + 60}},
		"restarted, and all have":            {[]reading{quiet, restarted.after(notice.Notice{}, now)}, watched},
	} {
		if got := decide("aws", c.readings, lead, now); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAPeriodIsGrantedOnce(t *testing.T) {
	g := NewWithT(t)
	preempted, later := notice.Notice{Reason: "preempted", Within: 30 * time.Second}, now.Add(10*time.Second)
	first := reading{}.after(preempted, now)
	g.Expect(first.after(preempted, later).deadline()).To(Equal(now.Add(30 * time.Second)))
	restarted := reading{inherited: signs{tainted: true, endsAt: first.deadline().Unix()}}
	g.Expect(restarted.after(preempted, later).deadline()).To(Equal(first.deadline()), "after a restart")

	cancelled := restarted.after(notice.Notice{}, later)
	g.Expect(cancelled.after(preempted, later).deadline()).To(Equal(later.Add(30*time.Second)), "for a new notice")
}
