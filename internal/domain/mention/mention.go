// Package mention finds people in text that could not be parsed, however it
// spells or encodes their phones and ids.
package mention

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"capwatch/internal/format/ascii"
	"capwatch/pipeline/phone"
)

const (
	// A shorter id would be found by chance, and so would a shorter one of digits, in a time or a code.
	shortestID, shortestNumericID = 6, 11
	// A wamid within a body in base64 is two deep.
	deepestBase64 = 2
	longestPhone  = len("00") + 15
)

var (
	escape = regexp.MustCompile(`\\+u00[0-9a-fA-F]{2}|%(25)*[0-9a-fA-F]{2}|\\+/|\x00`)
	// A form writes a space as +.
	digitGroups = regexp.MustCompile(`\+?\d+([ .()+\x{a0}-]{1,3}\d+)*`)
	base64Run   = regexp.MustCompile(`[A-Za-z0-9+/_-]{12,}`)
)

// Finder looks for some phones and ids. The zero value finds nothing.
type Finder struct {
	persons   map[uint64]bool
	countries []string
	ids       map[string]bool
	idLengths []int
}

// AddPhone takes an international number, as digits.
func (f *Finder) AddPhone(digits string) {
	if f.persons == nil {
		f.persons = map[uint64]bool{}
	}
	f.persons[phone.Person(digits, "")] = true
	country := phone.Country(digits, "")
	if !slices.Contains(f.countries, country) {
		f.countries = append(f.countries, country)
	}
}

// AddID takes a user id or a message id.
func (f *Finder) AddID(id string) {
	id = strings.TrimRight(id, "=") // base64's padding may be left off
	if len(id) < shortestID || len(id) < shortestNumericID && ascii.OnlyDigits(id) {
		return
	}
	if f.ids == nil {
		f.ids = map[string]bool{}
	}
	f.ids[id] = true
	if !slices.Contains(f.idLengths, len(id)) {
		f.idLengths = append(f.idLengths, len(id))
	}
}

// Forms lists the digits by which WhatsApp may know a phone. It adds or drops one in three countries.
func Forms(digits string) []string {
	forms := []string{digits}
	if len(digits) > 5 {
		forms = append(forms, digits[:2]+"1"+digits[2:], digits[:2]+"9"+digits[2:], digits[:4]+digits[5:])
	}
	return slices.DeleteFunc(forms, func(form string) bool { return phone.Person(form, "") != phone.Person(digits, "") })
}

// In reports whether text mentions any of them.
func (f *Finder) In(text string) bool { return f.in(text, deepestBase64) }

func (f *Finder) in(text string, depth int) bool {
	text = escape.ReplaceAllStringFunc(text, unescape)
	if f.idIn(text) || slices.ContainsFunc(digitGroups.FindAllString(text, -1), f.phoneIn) {
		return true
	}
	return depth > 0 && slices.ContainsFunc(base64Run.FindAllString(text, -1), func(run string) bool {
		run = strings.NewReplacer("-", "+", "_", "/").Replace(run)
		decoded, _ := base64.RawStdEncoding.DecodeString(run) // one that is cut off gives what it can
		// In a wamid, the recipient's length comes before it, and may look like a letter or a digit.
		if len(decoded) > 3 && decoded[0] == 0x1c {
			decoded = decoded[3:]
		}
		return f.in(strings.ToValidUTF8(string(decoded), "?"), depth-1)
	})
}

// unescape undoes JSON's and URLs' escapes, and drops the NULs of UTF-16.
func unescape(escaped string) string {
	switch {
	case escaped == "\x00":
		return ""
	case strings.HasSuffix(escaped, "/"):
		return "/"
	}
	code, _ := strconv.ParseUint(escaped[len(escaped)-2:], 16, 8)
	return string(rune(code))
}

func (f *Finder) idIn(text string) bool {
	for start := range len(text) {
		if start > 0 && ascii.IsAlphanumeric(text[start-1]) {
			continue
		}
		for _, length := range f.idLengths {
			end := start + length
			if end <= len(text) && (end == len(text) || !ascii.IsAlphanumeric(text[end])) && f.ids[text[start:end]] {
				return true
			}
		}
	}
	return false
}

// phoneIn takes groups of digits. Any adjacent ones may be an international
// number, but only all of them a national one, or +44 98… would pass for India's 98….
func (f *Finder) phoneIn(run string) bool {
	groups := strings.FieldsFunc(run, func(r rune) bool { return !ascii.IsDigit(r) })
	for first := range groups {
		for last := first; last < len(groups); last++ {
			digits := strings.Join(groups[first:last+1], "")
			if len(digits) > longestPhone {
				break
			}
			if f.persons[phone.Person(strings.TrimPrefix(digits, "00"), "")] {
				return true
			}
		}
	}
	written := strings.Join(groups, "")
	if run[0] == '+' {
		written = "+" + written
	}
	return slices.ContainsFunc(f.countries, func(country string) bool {
		digits, err := phone.Parse(written, country)
		return err == nil && f.persons[phone.Person(digits, "")]
	})
}
