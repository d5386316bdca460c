package files

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

type dateOrder int

const (
	orderUnknown dateOrder = iota
	dayFirst
	monthFirst
)

var (
	errNotDate      = errors.New("not a date")
	errEitherOrder  = errors.New("could have the day or the month first; set CAPWATCH_DATE_ORDER to dmy or mdy")
	errUnknownZone  = errors.New("names a zone that is not one place; set CAPWATCH_TIME_ZONE to the zone that uses that name, such as Asia/Kolkata for IST")
	errRepeatedHour = errors.New("came twice, as the clocks went back; add its offset, or set CAPWATCH_TIME_ZONE to an offset")
)

// parseDate reads a whole cell.
func parseDate(text string) (writtenDate, bool) {
	if strings.ContainsAny(text, "\u00a0\u202f") { // browsers put one of these before AM
		text = strings.Join(strings.Fields(text), " ")
	}
	d, rest, ok := scanDate(text)
	if rest = strings.TrimSpace(rest); ok && rest != "" {
		// An offset may be followed by its name: +0530 IST, GMT+0530 (India Standard Time).
		ok = fixedZone(d.zone) != nil && (rest[0] == '(' || rest[0] == '[' || len(rest) <= 5)
	}
	return d, ok
}

// evidence returns the only order in which the date exists, if there is just one.
func (d writtenDate) evidence() dateOrder {
	switch {
	case d.eitherOrder && d.day > 12 && d.day <= 31 && d.month <= 12:
		return dayFirst
	case d.eitherOrder && d.month > 12 && d.month <= 31 && d.day <= 12:
		return monthFirst
	}
	return orderUnknown
}

func (d writtenDate) resolve(order dateOrder, home *time.Location) (time.Time, error) {
	if own := d.evidence(); own != orderUnknown {
		order = own
	}
	if d.eitherOrder && order == monthFirst {
		d.day, d.month = d.month, d.day
	}
	in := func(zone *time.Location) time.Time {
		return time.Date(d.year, time.Month(d.month), d.day, d.hour, d.minute, d.second, 0, zone)
	}
	if utc := in(time.UTC); utc.Day() != d.day || int(utc.Month()) != d.month || d.hour > 23 || d.minute > 59 || d.second > 59 {
		return time.Time{}, errNotDate
	}
	// Wherever dates are written with dots, the day comes first.
	if d.eitherOrder && order == orderUnknown && d.day != d.month && !d.dotted {
		return time.Time{}, errEitherOrder
	}
	if d.zone == "" {
		at := in(home)
		for _, other := range []time.Time{at.Add(-time.Hour), at.Add(time.Hour)} {
			if other.Hour() == at.Hour() && other.Minute() == at.Minute() {
				return time.Time{}, errRepeatedHour
			}
		}
		return at, nil
	}
	if zone := zoneNamed(d.zone, home, d.year); zone != nil {
		return in(zone), nil
	}
	return time.Time{}, errUnknownZone
}

// unixTime reads seconds, milliseconds, microseconds or nanoseconds. The years
// from 2001 to 2286 have ten digits of seconds, so the length gives the unit.
func unixTime(text string) (time.Time, bool) {
	integer, fraction, _ := strings.Cut(text, ".")
	if n := len(integer); n < 10 || n > 19 || n%3 != 1 || !allDigits(integer) || !allDigits(fraction) {
		return time.Time{}, false
	}
	seconds, _ := strconv.ParseInt(integer[:10], 10, 64) // ten digits cannot fail
	return time.Unix(seconds, 0).UTC(), true
}

// serialDate reads a spreadsheet's count of days, from the years 2009 to 2091.
func serialDate(text string, since1904 bool) (writtenDate, bool) {
	days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if since1904 {
		days += 1462
	}
	if err != nil || !(days >= 40000 && days < 70000) {
		return writtenDate{}, false
	}
	const unixEpoch = 25569
	at := time.Unix(int64(math.Round((days-unixEpoch)*86400)), 0).UTC()
	return writtenDate{year: at.Year(), month: int(at.Month()), day: at.Day(), hour: at.Hour(), minute: at.Minute(), second: at.Second(),
		hasClock: days != math.Trunc(days)}, true
}
