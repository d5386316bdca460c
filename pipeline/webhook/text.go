package webhook

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"capwatch/internal/format/ascii"
)

// Ids and words become dimensions, so a stray one is cut to size. Rejecting its
// status would change the counts.
const (
	maxWordBytes   = 128
	maxNameBytes   = 512 // Meta's limit on a template's name
	maxDetailBytes = 1024
)

// word returns a short identifier, fit to store and to group by.
func (v value) word() string { return v.clipped(maxWordBytes) }

// clipped is clip of the text, which a bare string that fits does not need.
func (v value) clipped(limit int) string {
	if v.isString() && v[0].spelling == spelledBare && len(v[0].raw) <= limit {
		return v[0].raw[1 : len(v[0].raw)-1]
	}
	return clip(v.text(), limit)
}

// lowerWord lowers first, because that can lengthen text.
func (v value) lowerWord() string { return clip(strings.ToLower(v.text()), maxWordBytes) }

func (v value) lowerText() string { return strings.ToLower(strings.TrimSpace(v.text())) }

// is compares with an ASCII word in any case.
func (v value) is(word string) bool {
	text := v.text()
	return text == word || len(text) == len(word) && strings.EqualFold(text, word)
}

// clip returns trimmed, valid UTF-8 of at most limit bytes.
func clip(text string, limit int) string {
	text = strings.TrimSpace(text)
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, string(utf8.RuneError))
	}
	if len(text) > limit {
		text = strings.TrimSpace(strings.ToValidUTF8(text[:limit], ""))
	}
	return text
}

// code reads an error code, quoted or not. A missing one is zero.
func (v value) code() (code uint32, ok bool) {
	if !v.present() {
		return 0, true
	}
	number, ok := parseNumber(strings.TrimSpace(v.text()))
	if !ok || number < 0 || number > math.MaxUint32 || number != math.Trunc(number) {
		return 0, false
	}
	return uint32(number), true
}

// parseNumber reads a decimal number. Whole ones, the usual case, skip strconv.
func parseNumber(text string) (float64, bool) {
	const exactDigits = 15
	if text != "" && len(text) <= exactDigits && ascii.OnlyDigits(text) {
		var whole int64
		for i := range len(text) {
			whole = whole*10 + int64(text[i]-'0')
		}
		return float64(whole), true
	}
	if strings.Trim(text, "0123456789+-.eE") != "" { // strconv also takes Inf and hexadecimal
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}
