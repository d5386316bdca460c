package files

import (
	"bytes"
	"errors"
	"regexp"
	"time"

	"capwatch/internal/format/ascii"
	"capwatch/internal/format/date"
	"capwatch/internal/format/logtext"
)

var colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// prefixTime returns the first date with a time of day in a log line's prefix,
// or a leading Unix time. It is zero if there is none, and an error if it is ambiguous.
func prefixTime(prefix []byte, dates *date.Reader) (time.Time, error) {
	if bytes.IndexByte(prefix, 0x1b) >= 0 {
		prefix = colourCodes.ReplaceAll(prefix, nil)
	}
	text := string(prefix[:min(len(prefix), 256)])
	tried := 0
	for i := 0; i < len(text) && tried < 16; i++ {
		if !ascii.IsAlphanumeric(text[i]) || i > 0 && ascii.IsAlphanumeric(text[i-1]) {
			continue
		}
		tried++
		if tried == 1 {
			end := i
			for end < len(text) && (ascii.IsDigit(text[end]) || text[end] == '.') {
				end++
			}
			if at, ok := date.Unix(text[i:end]); ok {
				return at, nil
			}
		}
		if written, _, ok := date.Scan(text[i:]); ok && written.HasClock {
			if !date.IsZone(written.Zone, dates.Zone) {
				written.Zone = "" // the log's next word, such as INFO
			}
			if at, err := dates.Resolve(written); !errors.Is(err, date.ErrNotDate) {
				return at, err
			}
		}
	}
	return time.Time{}, nil
}

// sharedPrefix returns how much of a line's start is as another line's prefix is. Their numbers may differ, as times do.
func sharedPrefix(line, prefix []byte) int {
	const digits = "0123456789"
	rest := line
	for len(rest) > 0 && len(prefix) > 0 {
		switch {
		case ascii.IsDigit(rest[0]) && ascii.IsDigit(prefix[0]):
			rest, prefix = bytes.TrimLeft(rest, digits), bytes.TrimLeft(prefix, digits)
		case rest[0] == prefix[0]:
			rest, prefix = rest[1:], prefix[1:]
		default:
			prefix = nil
		}
	}
	return len(line) - len(rest)
}

// withoutPrefixes joins an object that starts at an offset and goes on over lines
// that each repeat the prefix, as a container's log does. end is where it ends in the text.
func (f *framer) withoutPrefixes(at int) (body []byte, end int, ok bool) {
	prefix, scan := bytes.Clone(f.rest()[:at]), logtext.Extent{Dump: true}
	for start := 0; ; start = end + 1 {
		if end, ok = f.lineEnd(start); !ok {
			return nil, 0, false
		}
		line := f.rest()[start:min(end+1, len(f.rest()))]
		shared := sharedPrefix(line, prefix)
		if len(bytes.TrimSpace(line[:shared])) == 0 {
			return nil, 0, false
		}
		length, state := scan.Scan(line[shared:])
		body = append(body, line[shared:shared+length]...)
		if state != logtext.Open || end == len(f.rest()) {
			return body, start + shared + length, state == logtext.Whole
		}
	}
}
