package files

import (
	"bytes"
	"time"
)

// unreadable passes on the current line, and the lines that plainly belong to
// it if it starts a pretty-printed document.
func (f *framer) unreadable(at int) (Document, error) {
	first := f.line
	if f.arrayLine == first {
		f.inArray = false // the line's own array is lost with it
	}
	end, fits := f.lineEnd(0)
	opening := bytes.TrimSpace(f.rest()[at:max(at, end)])
	spread := fits && len(opening) > 0 && opening[0] == '{' && bytes.ContainsAny(opening[len(opening)-1:], "{[,")
	alone := len(opening) == 1
	refused := !fits
	for spread && len(f.ahead(end+2)) == end+2 {
		next, ok := f.lineEnd(end + 1)
		belongs, last := f.continues(f.rest()[end+1:next], alone)
		if !belongs {
			break
		}
		end, refused, spread = next, refused || !ok, !last
		if end > f.limit {
			f.take(end) // nothing will be kept, so nothing need be held
			end, ok = f.lineEnd(0)
			spread = spread && ok
		}
	}
	if refused {
		f.take(end)
		f.skipLine()
		f.midLine, f.indent, f.logged = false, 0, time.Time{}
		return Document{}, f.tooLong(f.path, first)
	}
	document := Document{Body: bytes.Clone(bytes.TrimRight(f.rest()[:end], whitespace)), Time: f.logged, Line: first}
	f.take(end)
	return document, nil
}

// continues goes by indentation. Unless the first line was a lone brace, a line
// that holds a whole object is never taken for a part.
func (f *framer) continues(line []byte, afterLoneBrace bool) (belongs, last bool) {
	text := bytes.TrimLeft(line, " \t")
	indent := len(line) - len(text)
	switch text = bytes.TrimSpace(text); {
	case len(text) == 0:
		return true, false
	case text[0] == '}' || text[0] == ']':
		return indent >= f.indent, indent == f.indent
	case text[0] == '"':
		return true, false
	case indent <= f.indent:
		return false, false
	}
	if at := payloadStart(text); at >= 0 && (at > 0 || !afterLoneBrace) {
		_, verdict := windowOn(text).extent(at)
		return verdict != whole, false
	}
	return true, false
}
