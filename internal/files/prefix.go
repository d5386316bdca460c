package files

import (
	"bytes"
	"errors"
	"regexp"
	"time"
)

var colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// payloadStart returns where the first JSON object in a log line starts, or the
// array around it, or -1. Braces that hold no key, as in {main}, are the prefix's own.
func payloadStart(line []byte) int {
	for from := 0; ; {
		i := bytes.IndexByte(line[from:], '{')
		if i < 0 {
			return -1
		}
		at := from + i
		from = at + 1
		if inside := bytes.TrimLeft(line[from:], whitespace); len(inside) > 0 && inside[0] != '"' {
			continue
		}
		if before := bytes.TrimRight(line[:at], " "); bytes.HasSuffix(before, []byte("[")) {
			return len(before) - 1
		}
		return at
	}
}

// formStart returns where Twilio's form text starts in a log line, or -1.
func formStart(line []byte) int {
	i := bytes.Index(line, []byte("MessageSid="))
	if i < 0 {
		i = bytes.Index(line, []byte("SmsSid="))
	}
	if i < 0 {
		return -1
	}
	// A value may hold a space that nobody escaped, so go back to the first pair.
	if first := bytes.IndexByte(line[:i], '&'); first >= 0 {
		i = max(0, bytes.LastIndexByte(line[:first], '='))
	}
	return bytes.LastIndexAny(line[:i], " \t\"'?=") + 1
}

// formText drops what follows the last pair on its line.
func formText(line []byte) []byte {
	last := bytes.LastIndexByte(line, '&') + 1
	if i := bytes.IndexAny(line[last:], " \t\r\""); i >= 0 {
		return line[:last+i]
	}
	return line
}

// prefixTime returns the first date with a time of day in a log line's prefix,
// or a leading Unix time. It is zero if there is none, and an error if it is ambiguous.
func prefixTime(prefix []byte, o options) (time.Time, error) {
	if bytes.IndexByte(prefix, 0x1b) >= 0 {
		prefix = colourCodes.ReplaceAll(prefix, nil)
	}
	text := string(prefix[:min(len(prefix), 256)])
	tried := 0
	for i := 0; i < len(text) && tried < 16; i++ {
		if !isAlphanumeric(text[i]) || i > 0 && isAlphanumeric(text[i-1]) {
			continue
		}
		tried++
		if tried == 1 {
			end := i
			for end < len(text) && (isDigit(text[end]) || text[end] == '.') {
				end++
			}
			if at, ok := unixTime(text[i:end]); ok {
				return at, nil
			}
		}
		if written, _, ok := scanDate(text[i:]); ok && written.hasClock {
			if !isZone(written.zone, o.zone) {
				written.zone = "" // the log's next word, such as INFO
			}
			if at, err := written.resolve(o.order, o.zone); !errors.Is(err, errNotDate) {
				return at, err
			}
		}
	}
	return time.Time{}, nil
}
