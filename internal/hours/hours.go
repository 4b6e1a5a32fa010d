// Package hours reads times of day as people type them, and lays them out on the calendar of a time zone.
package hours

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone database.
	"unicode"
)

const minutesPerDay = 24 * 60

// Hours are the allowed times of day on one time zone's clocks. The zero value allows nothing.
type Hours struct {
	// daily is in seconds since midnight.
	daily []span
	zone  *time.Location
}

// Parse returns the allowed hours less the forbidden ones. Only a nil allowed means the whole day.
func Parse[S ~string](allowed, forbidden []S, timeZone string) (Hours, error) {
	zone, err := time.LoadLocation(timeZone)
	if err != nil || zone == time.Local {
		return Hours{}, fmt.Errorf("timeZone: %q is not an IANA time zone, such as Europe/Berlin or UTC", timeZone)
	}
	if allowed == nil {
		allowed = []S{"0:00 - 24:00"}
	}
	var minutes [minutesPerDay]bool
	if err := mark(&minutes, allowed, true); err != nil {
		return Hours{}, fmt.Errorf("allowedHours: %w", err)
	}
	if err := mark(&minutes, forbidden, false); err != nil {
		return Hours{}, fmt.Errorf("forbiddenHours: %w", err)
	}
	hours := Hours{zone: zone}
	for minute, open := range minutes {
		if open {
			hours.daily = extend(hours.daily, span{int64(minute) * 60, int64(minute+1) * 60})
		}
	}
	if len(hours.daily) == 0 {
		return Hours{}, errors.New("allowedHours less forbiddenHours leaves no time of day")
	}
	return hours, nil
}

func mark[S ~string](minutes *[minutesPerDay]bool, entries []S, open bool) error {
	for _, entry := range entries {
		ranges := strings.FieldsFunc(string(entry), func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
		blank := true
		for _, text := range ranges {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			blank = false
			start, length, err := parseRange(text)
			if err != nil {
				return fmt.Errorf("%.40q %w", text, err)
			}
			for minute := range length {
				minutes[(start+minute)%minutesPerDay] = open
			}
		}
		if blank {
			return errors.New("an entry is empty; write a range such as 9:00 - 17:00")
		}
	}
	return nil
}

var rangePattern = regexp.MustCompile(`^(\d\d?)(?:[:.](\d\d))?([ap]m)?(?:\p{Pd}|to)(\d\d?)(?:[:.](\d\d))?([ap]m)?$`)

// parseRange returns a range's first minute and its length in minutes.
func parseRange(text string) (start, length int, err error) {
	parts := rangePattern.FindStringSubmatch(strings.ToLower(strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")))
	if parts == nil {
		return 0, 0, errors.New("is not a range such as 9:00 - 17:00 or 9am - 5pm")
	}
	from, to := clock{parts[1], parts[2], parts[3]}, clock{parts[4], parts[5], parts[6]}
	if (from.half == "") != (to.half == "") {
		return 0, 0, errors.New("is ambiguous: give am or pm for both times, or for neither")
	}
	start, startErr := from.minuteOfDay()
	end, endErr := to.minuteOfDay()
	switch {
	case startErr != nil:
		return 0, 0, startErr
	case endErr != nil:
		return 0, 0, endErr
	case start == minutesPerDay:
		return 0, 0, errors.New("begins at 24:00; write 0:00")
	case start == end:
		return 0, 0, errors.New("is ambiguous: it could be no time or the whole day, which is 0:00 - 24:00")
	case end < start:
		end += minutesPerDay
	}
	return start, end - start, nil
}

// clock is a time of day as it was typed. Its minute and its half, am or pm, may be empty.
type clock struct{ hour, minute, half string }

func (c clock) minuteOfDay() (int, error) {
	// The pattern lets only digits through, and an absent minute is 0.
	hour, _ := strconv.Atoi(c.hour)
	minute, _ := strconv.Atoi(c.minute)
	switch {
	case c.half == "" && c.minute == "":
		return 0, errors.New("is ambiguous: give the minutes, as in 17:00, or am and pm")
	case minute > 59:
		return 0, fmt.Errorf("has minute %d; the last is 59", minute)
	case c.half != "" && (hour < 1 || hour > 12):
		return 0, fmt.Errorf("has hour %d; with am and pm, hours go from 1 to 12", hour)
	case hour*60+minute > minutesPerDay:
		return 0, errors.New("has a time past 24:00")
	case c.half == "am":
		hour %= 12
	case c.half == "pm":
		hour = hour%12 + 12
	}
	return hour*60 + minute, nil
}
