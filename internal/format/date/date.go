// Package date reads dates and times as people and programs write them.
package date

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/format/ascii"
)

// Order says whether 03/04 has the day or the month first.
type Order int

// The orders.
const (
	Unknown Order = iota
	DayFirst
	MonthFirst
)

// Why a date may not be read. Each continues a sentence that quotes it.
var (
	errMixedOrder   = errors.New("has its day and month in the other order than earlier dates; write them all one way, best as 2026-12-08")
	ErrNotDate      = errors.New("not a date")
	ErrEitherOrder  = errors.New("could have the day or the month first; set CAPWATCH_DATE_ORDER to dmy or mdy")
	errUnknownZone  = errors.New("names a zone that is not one place; set CAPWATCH_TIME_ZONE to the zone that uses that name, such as Asia/Kolkata for IST")
	ErrRepeatedHour = errors.New("came twice, as the clocks went back; add its offset, or set CAPWATCH_TIME_ZONE to an offset")
)

// Parse reads a whole cell.
func Parse(text string) (Written, bool) {
	if strings.ContainsAny(text, "\u00a0\u202f") { // browsers put one of these before AM
		text = strings.Join(strings.Fields(text), " ")
	}
	d, rest, ok := Scan(text)
	rest = strings.TrimSpace(rest)
	if ok && rest != "" {
		// An offset may be followed by its name: +0530 IST, GMT+0530 (India Standard Time).
		ok = fixedZone(d.Zone) != nil && (rest[0] == '(' || rest[0] == '[' || len(rest) <= 5)
	}
	return d, ok
}

// Year returns the year as it was written.
func (d Written) Year() int { return d.year }

// evidence returns the only order in which the date exists, if there is just one.
func (d Written) evidence() Order {
	switch {
	case d.eitherOrder && d.day > 12 && d.day <= 31 && d.month <= 12:
		return DayFirst
	case d.eitherOrder && d.month > 12 && d.month <= 31 && d.day <= 12:
		return MonthFirst
	}
	return Unknown
}

// Reader reads the dates of one file, which all have one order.
type Reader struct {
	Zone *time.Location // of times that name none
	// Order is the user's, until a date shows the file's own.
	Order Order
	// Final says that no later date can be waited for. A date with dots then has
	// its day first, as it does wherever dates are written so.
	Final bool

	reliedOn bool // some date has been read in Order
}

// Resolve returns the time that a written date stands for.
func (r *Reader) Resolve(d Written) (time.Time, error) {
	own := d.evidence()
	eitherWay := d.eitherOrder && d.day != d.month && max(d.day, d.month) <= 12
	switch {
	case own != Unknown && own != r.Order && r.reliedOn:
		return time.Time{}, errMixedOrder
	case own != Unknown:
		r.Order = own
	case eitherWay && r.Order == Unknown && d.dotted && r.Final:
		r.Order = DayFirst
	case eitherWay && r.Order == Unknown:
		return time.Time{}, ErrEitherOrder
	}
	r.reliedOn = r.reliedOn || own != Unknown || eitherWay
	if d.eitherOrder && r.Order == MonthFirst {
		d.day, d.month = d.month, d.day
	}
	return d.in(r.Zone)
}

func (d Written) in(home *time.Location) (time.Time, error) {
	in := func(zone *time.Location) time.Time {
		return time.Date(d.year, time.Month(d.month), d.day, d.hour, d.minute, d.second, 0, zone)
	}
	if utc := in(time.UTC); utc.Day() != d.day || int(utc.Month()) != d.month || d.hour > 23 || d.minute > 59 || d.second > 59 {
		return time.Time{}, ErrNotDate
	}
	if d.Zone == "" {
		at := in(home)
		for _, other := range []time.Time{at.Add(-time.Hour), at.Add(time.Hour)} {
			if other.Hour() == at.Hour() && other.Minute() == at.Minute() {
				return time.Time{}, ErrRepeatedHour
			}
		}
		return at, nil
	}
	if zone := zoneNamed(d.Zone, home, d.year); zone != nil {
		return in(zone), nil
	}
	return time.Time{}, errUnknownZone
}

// Unix reads seconds, milliseconds, microseconds or nanoseconds. The years
// from 2001 to 2286 have ten digits of seconds, so the length gives the unit.
func Unix(text string) (time.Time, bool) {
	integer, fraction, _ := strings.Cut(text, ".")
	if n := len(integer); n < 10 || n > 19 || n%3 != 1 || !ascii.OnlyDigits(integer+fraction) {
		return time.Time{}, false
	}
	seconds, _ := strconv.ParseInt(integer[:10], 10, 64) // ten digits cannot fail
	return time.Unix(seconds, 0).UTC(), true
}

// Serial reads a spreadsheet's count of days, from the years 2009 to 2091.
func Serial(text string, since1904 bool) (Written, bool) {
	days, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if since1904 {
		days += 1462
	}
	if err != nil || !(days >= 40000 && days < 70000) {
		return Written{}, false
	}
	const unixEpoch = 25569
	at := time.Unix(int64(math.Round((days-unixEpoch)*86400)), 0).UTC()
	return Written{year: at.Year(), month: int(at.Month()), day: at.Day(), hour: at.Hour(), minute: at.Minute(), second: at.Second(),
		HasClock: days != math.Trunc(days)}, true
}

// SetClock adds a time of day that was written apart, as text or as a spreadsheet's fraction of a day.
func (d *Written) SetClock(text string) (ok bool) {
	if fraction, err := strconv.ParseFloat(text, 64); err == nil && fraction >= 0 && fraction < 1 {
		text = time.Unix(min(86399, int64(math.Round(fraction*86400))), 0).UTC().Format(time.TimeOnly)
	}
	s := &scanner{strings.Join(strings.Fields(text), " ")}
	return s.clock(d) && s.rest == ""
}
