package webhook

import (
	"fmt"
	"strings"
	"time"
)

// A count of seconds stays under this until the year 5138, and a count of
// milliseconds has been over it since 1973. So size tells the unit.
const lastUnixSecond = 1e11

// An entry's time is read again for each item, so a huge one must cost nothing.
const maxTimeBytes = 128

// time reads a Unix time in any unit, or a date and time with its zone. It
// drops fractions of a second.
func (v value) time() (time.Time, bool) {
	if !v.present() || len(v[0].raw) > maxTimeBytes {
		return time.Time{}, false
	}
	text := strings.TrimSpace(v.text())
	if number, ok := parseNumber(text); ok {
		for range 3 { // milliseconds, microseconds, nanoseconds
			if number >= lastUnixSecond {
				number /= 1000
			}
		}
		return time.Unix(int64(min(max(number, -1), lastUnixSecond)), 0).UTC(), true
	}
	text = strings.ToUpper(text)
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", time.RFC1123Z} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.Truncate(time.Second).UTC(), true
		}
	}
	return time.Time{}, false
}

// eventTime reads a time, which if missing is the record's.
func (d *Decoder) eventTime(written value) (time.Time, *fault) {
	var at time.Time
	switch {
	case written.present():
		var ok bool
		if at, ok = written.time(); !ok {
			return at, &fault{reasonBadTime, "the time is neither a Unix time nor RFC 3339 with a zone"}
		}
	case d.record.Time.IsZero():
		return at, &fault{reasonNoTime, "neither the event nor its record has a time"}
	default:
		at = d.record.Time.Truncate(time.Second).UTC()
	}
	if at.Before(d.earliest) {
		return at, &fault{reasonTimeRange, fmt.Sprintf("the time is before %d (CAPWATCH_EARLIEST_YEAR)", d.config.EarliestYear)}
	}
	if at.After(d.valid.Now) && at.Sub(d.valid.Now) > d.config.MaxTimeAhead {
		return at, &fault{reasonTimeRange, fmt.Sprintf("the time is over %s ahead of the clock (CAPWATCH_MAX_TIME_AHEAD)", d.config.MaxTimeAhead)}
	}
	return at, nil
}

// factTime also refuses a fact whose windows are frozen.
func (d *Decoder) factTime(written value) (time.Time, *fault) {
	d.undated = d.undated || !written.present()
	at, f := d.eventTime(written)
	if f == nil && at.Before(d.valid.Oldest) {
		f = &fault{reasonTooOld, "the time is before " + d.valid.Oldest.UTC().Format(time.RFC3339) + ", the oldest that is still counted"}
	}
	return at, f
}
