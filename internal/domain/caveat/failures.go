package caveat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"capwatch/internal/base/textfmt"
	"capwatch/pipeline"
)

// A code in this range is Meta's, and so is not the cap under another name.
const firstMetaCode, lastMetaCode = 130000, 139999

var knownCodes = pipeline.ErrorCodes()

// IsUnread reports whether a failure with this code may have been a cap for all
// that capwatch can tell: it has no code, or a provider's own.
func IsUnread(code uint32) bool {
	switch {
	case code == 0:
		return true
	case code >= firstMetaCode && code <= lastMetaCode:
		return false
	}
	return !slices.ContainsFunc(knownCodes, func(known pipeline.ErrorCode) bool { return known.Code == code })
}

// UnreadSQL is, for a row of the count views, the failures that are not counted as capped and of which IsUnread holds.
func UnreadSQL() string {
	var others []string
	for _, known := range knownCodes {
		if known.Code != 0 && (known.Code < firstMetaCode || known.Code > lastMetaCode) {
			others = append(others, fmt.Sprint(known.Code))
		}
	}
	return fmt.Sprintf("if(error_code BETWEEN %d AND %d OR error_code IN (%s), 0, failed - capped)", firstMetaCode, lastMetaCode, strings.Join(others, ", "))
}

// Failures counts, by code, the messages that failed and are not counted as capped.
type Failures map[uint32]int64

// Add adds other to f.
func (f Failures) Add(other Failures) {
	for code, count := range other {
		f[code] += count
	}
}

// Unread counts those whose reason could not be read.
func (f Failures) Unread() (unread int64) {
	for code, count := range f {
		if IsUnread(code) {
			unread += count
		}
	}
	return unread
}

// Caveat is for those whose reason could not be read.
func (f Failures) Caveat() Caveat {
	unread := f.Unread()
	text := textfmt.Plural(unread, "message") + " failed for a reason that could not be read. " +
		"Any such failure may be a cap, so the capped count and rate are only floors."
	codes := slices.SortedFunc(maps.Keys(f), func(a, b uint32) int { return cmp.Or(cmp.Compare(f[b], f[a]), cmp.Compare(a, b)) })
	var names []string
	for _, code := range codes {
		if code != 0 && f[code] > 0 && IsUnread(code) {
			names = append(names, strconv.FormatUint(uint64(code), 10))
		}
	}
	if len(names) > 0 {
		text += " Codes that capwatch does not know: " + firstFew(names) + "."
	}
	return Caveat{FailuresWithoutCode, unread, text}
}

// Unknown stands for a rate whose floor is zero.
const Unknown = "unknown"

// Rate writes the capped share of some messages. With unread failures among them it is a floor.
func Rate(capped, attempted, unread int64) string {
	if unread == 0 {
		return textfmt.Percent(capped, attempted)
	}
	tenths := 1000 * capped / max(attempted, 1) // rounded down, to stay true
	if tenths == 0 {
		return Unknown
	}
	// 20.0% is written 20%, so that neither a glance nor a search finds 0.0%.
	return strings.Replace(fmt.Sprintf("at least %d.%d%%", tenths/10, tenths%10), "0.0%", "0%", 1)
}
