package date

import (
	"strings"
	"time"

	"capwatch/internal/format/ascii"
)

// Written is a date as it was spelled, before the order of its day and
// month and its zone are settled. Go's layouts cannot leave those open.
type Written struct {
	year, month, day     int
	eitherOrder          bool // day holds the first number and month the second
	dotted               bool
	hour, minute, second int
	HasClock             bool
	Zone                 string // an offset, an abbreviation, a name, or ""
}

type scanner struct{ rest string }

// Scan reads a date, and the time and zone if they follow, from the start of text.
func Scan(text string) (d Written, rest string, ok bool) {
	s := &scanner{text}
	s.attempt(func() bool { return isWeekday(s.word()) && s.skip(" ,.") != "" })
	if !s.attempt(func() bool { return s.date(&d) }) {
		d = Written{}
		// The date command's form: Dec 8 10:00:00 UTC 2026.
		d.month = monthNamed(s.word())
		if d.month == 0 || s.skip(" ") == "" || !s.number(&d.day, 1, 2) || !s.clock(&d) {
			return d, text, false
		}
		s.skip(" ")
		return d, s.rest, s.number(&d.year, 4, 4)
	}
	s.attempt(func() bool { return s.clock(&d) })
	return d, s.rest, true
}

func (s *scanner) date(d *Written) bool {
	const separators = " -/.,"
	var compact int
	switch {
	case s.number(&compact, 14, 14):
		d.hour, d.minute, d.second, d.HasClock = compact/1e4%100, compact/100%100, compact%100, true
		compact /= 1e6
		fallthrough
	case s.number(&compact, 8, 8):
		d.year, d.month, d.day = compact/1e4, compact/100%100, compact%100
		return d.year/100 == 20
	case s.number(&d.year, 4, 4):
		return s.skip(separators) != "" && (s.number(&d.month, 1, 2) || s.month(d)) && s.skip(separators) != "" && s.number(&d.day, 1, 2)
	case s.day(d):
		separator := s.skip(separators)
		if !s.month(d) {
			d.eitherOrder, d.dotted = true, strings.HasPrefix(separator, ".")
			if strings.TrimSpace(separator) == "" || !s.number(&d.month, 1, 2) {
				return false
			}
		}
	case s.month(d):
		if s.skip(separators); !s.day(d) {
			return false
		}
	default:
		return false
	}
	s.skip(separators)
	if s.number(&d.year, 2, 2) {
		d.year += 2000
		return !strings.HasPrefix(s.rest, ":") // an hour: syslog's dates have no year
	}
	return s.number(&d.year, 4, 4)
}

func (s *scanner) day(d *Written) bool {
	if !s.number(&d.day, 1, 2) {
		return false
	}
	_ = s.literal("st") || s.literal("nd") || s.literal("rd") || s.literal("th")
	return true
}

func (s *scanner) month(d *Written) bool {
	return s.attempt(func() bool {
		d.month = monthNamed(s.word())
		return d.month != 0
	})
}

func (s *scanner) clock(d *Written) bool {
	s.skip(" ,:Tt_-@")
	if s.literal("at ") {
		s.skip(" ")
	}
	var hour, minute, second, compact int
	switch {
	case s.number(&compact, 6, 6):
		hour, minute, second = compact/1e4, compact/100%100, compact%100
	case s.number(&hour, 1, 2) && s.skip(":.h") != "" && s.number(&minute, 2, 2):
		s.attempt(func() bool { return s.skip(":.") != "" && s.number(&second, 2, 2) })
	default:
		return false
	}
	s.attempt(func() bool { return len(s.skip(".,")) == 1 && s.skip("0123456789") != "" })
	s.attempt(func() bool {
		s.skip(" ")
		pm := s.literal("pm") || s.literal("p.m.") || s.literal("p. m.")
		if !pm && !s.literal("am") && !s.literal("a.m.") && !s.literal("a. m.") || s.word() != "" || hour > 12 {
			return false
		}
		if hour %= 12; pm {
			hour += 12
		}
		return true
	})
	d.hour, d.minute, d.second, d.HasClock = hour, minute, second, true
	s.attempt(func() bool {
		s.skip(" ")
		start := s.rest
		if s.word(); strings.HasPrefix(s.rest, "/") {
			for s.skip("/_") != "" {
				s.word()
			}
		}
		s.attempt(func() bool { return len(s.skip("+-")) == 1 && s.skip("0123456789:") != "" })
		d.Zone = strings.TrimSuffix(start[:len(start)-len(s.rest)], ":")
		return d.Zone != ""
	})
	return true
}

// attempt gives back what a step took if it fails.
func (s *scanner) attempt(step func() bool) bool {
	before := s.rest
	if step() {
		return true
	}
	s.rest = before
	return false
}

// number takes a whole run of digits, if its length is in range.
func (s *scanner) number(into *int, shortest, longest int) bool {
	n, value := 0, 0
	for ; n < len(s.rest) && ascii.IsDigit(s.rest[n]); n++ {
		value = value*10 + int(s.rest[n]-'0')
	}
	if n < shortest || n > longest {
		return false
	}
	*into, s.rest = value, s.rest[n:]
	return true
}

func (s *scanner) skip(set string) (taken string) {
	n := 0
	for n < len(s.rest) && strings.IndexByte(set, s.rest[n]) >= 0 {
		n++
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) word() (taken string) {
	n := 0
	for n < len(s.rest) && ascii.IsLetter(s.rest[n]) {
		n++
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) literal(text string) bool {
	if len(s.rest) < len(text) || !strings.EqualFold(s.rest[:len(text)], text) {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := range time.Weekday(7) {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}
