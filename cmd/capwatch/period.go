package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const week = 7 * 24 * time.Hour

// periodFlags choose a span of time.
type periodFlags struct {
	From timeFlag `placeholder:"TIME" help:"The start of the period. By default, 7 days before its end."`
	To   timeFlag `placeholder:"TIME" help:"The end, which is not included. By default, now, or in replay the end of the logs."`
}

// span reads times that have no offset in zone.
func (f periodFlags) span(zone *time.Location, now time.Time) (aggregate.Span, error) {
	span := aggregate.Span{From: f.From.in(zone), To: f.To.in(zone)}
	if span.To.IsZero() {
		span.To = now
	}
	if span.From.IsZero() {
		span.From = span.To.Add(-week)
	}
	if !span.From.Before(span.To) {
		return span, &pipeline.SettingError{Name: "--from", Problem: "it must be before --to, which is now by default", Fix: "give an earlier time"}
	}
	return span, nil
}

// check finds a wrong period before anything is done, unless that depends on the zone.
func (f periodFlags) check() error {
	if f.From.zoneless != f.To.zoneless {
		return nil
	}
	_, err := f.span(time.UTC, thisSecond())
	return err
}

func thisSecond() time.Time { return time.Now().Truncate(time.Second) }

// timeFlag is a time given in a flag. Without an offset, in gives its meaning.
type timeFlag struct {
	time.Time
	zoneless bool
}

// in reads a time that was given without an offset in a zone.
func (f timeFlag) in(zone *time.Location) time.Time {
	if !f.zoneless {
		return f.Time
	}
	return time.Date(f.Year(), f.Month(), f.Day(), f.Hour(), f.Minute(), f.Second(), 0, zone)
}

// UnmarshalText reads a date, a date and time, Unix seconds, or an age such as 36h or 7d.
func (f *timeFlag) UnmarshalText(text []byte) error {
	value := strings.TrimSpace(string(text))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			f.Time, f.zoneless = t, !strings.Contains(layout, "Z")
			return nil
		}
	}
	const leastUnixDigits = 9 // so that 20261201 is refused, not read as 1970
	if unix, err := strconv.ParseUint(value, 10, 32); err == nil && len(value) >= leastUnixDigits {
		f.Time = time.Unix(int64(unix), 0)
		return nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 14); err == nil && strings.HasSuffix(value, "d") {
		value = strconv.FormatUint(24*days, 10) + "h"
	}
	if value == "now" {
		value = "0s"
	}
	if age, err := time.ParseDuration(value); err == nil && age >= 0 {
		f.Time = time.Now().Add(-age).Truncate(time.Second)
		return nil
	}
	return errors.New("give a time such as 2026-12-01, 2026-12-01T09:30:00+05:30, or 36h or 7d for that long ago")
}
