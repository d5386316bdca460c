package files

import (
	"bytes"
	"encoding/json"
	"iter"
	"time"
)

// maxPrefixBytes leaves room for a request's headers before its body.
const maxPrefixBytes = 16 << 10

// framer cuts text into documents: JSON values however they are laid out, the
// elements of a top-level array, and lines of anything else.
type framer struct {
	*window
	path    string
	options options

	inArray   bool
	arrayLine int
	midLine   bool      // a document has been taken from this line
	indent    int       // of this line
	logged    time.Time // from this line's prefix
	doubt     *Damage   // about the first prefix whose time is ambiguous
}

func frames(c *content) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		f := &framer{window: c.text, path: c.path, options: c.options}
		for f.skipSeparators() {
			document, err := f.next()
			if fault := c.ending(); fault != nil && !isDamage(fault) && len(f.rest()) == 0 {
				break // the last piece was cut by the fault, not by whoever wrote the file
			}
			if (err != nil || document.Body != nil) && !yield(document, err) {
				return
			}
		}
		if f.doubt != nil && !yield(Document{}, f.doubt) {
			return
		}
		if err := c.ending(); err != nil {
			yield(Document{}, err)
		} else if f.inArray {
			yield(Document{}, &Damage{Path: f.path, Line: f.arrayLine, Cause: "the array never ends, so the file may be cut off; its elements were read"})
		}
	}
}

// skipSeparators reports whether anything is left.
func (f *framer) skipSeparators() bool {
	for len(f.ahead(1)) > 0 {
		switch c := f.rest()[0]; {
		case c == '\n':
			f.line++
			f.midLine, f.indent = false, 0
			if !f.inArray {
				f.logged = time.Time{}
			}
		case c == ' ' || c == '\t':
			if !f.midLine {
				f.indent++
			}
		case c == '\r', c == 0, c == 0x1a, c == 0x1e: // a crash's padding, DOS's end of file, RFC 7464's separator
		case c == ',' && (f.midLine || f.inArray):
		case c == ']' && f.inArray:
			f.inArray, f.midLine = false, true
		case c == byteOrderMark[0] && string(f.ahead(len(byteOrderMark))) == byteOrderMark: // files joined with cat
			f.start += len(byteOrderMark) - 1
		default:
			return true
		}
		f.start++
	}
	return false
}

// next takes at least one byte. It returns no body for punctuation and for a log line's suffix.
func (f *framer) next() (Document, error) {
	switch c := f.rest()[0]; {
	case c == '{':
		return f.value(0)
	case c == '[' && opensArray(f.ahead(256)):
		return f.openArray(0)
	case c == '"':
		if document, ok := f.quoted(); ok {
			return document, nil
		}
	}
	return f.logLine()
}

func opensArray(text []byte) bool {
	inside, ok := bytes.CutPrefix(text, []byte("["))
	inside = bytes.TrimLeft(inside, whitespace)
	return ok && (len(inside) == 0 || inside[0] == '{' || inside[0] == ']' || bytes.HasPrefix(inside, []byte(`"{`)))
}

func (f *framer) openArray(at int) (Document, error) {
	f.inArray, f.arrayLine, f.midLine = true, f.line, true
	f.take(at + 1)
	return Document{}, nil
}

// value takes the object at an offset in the current line.
func (f *framer) value(at int) (Document, error) {
	end, verdict := f.extent(at)
	if verdict != whole {
		return f.unreadable(at)
	}
	document := Document{Body: bytes.Clone(toUTF8(f.rest()[at:end])), Time: f.logged, Line: f.line}
	f.take(end)
	f.midLine = true
	return document, nil
}

// quoted takes a body that was logged as a JSON string.
func (f *framer) quoted() (Document, bool) {
	var body string
	end, verdict := f.extent(0)
	if verdict != whole || json.Unmarshal(f.rest()[:end], &body) != nil || (payloadStart([]byte(body)) != 0 && formStart([]byte(body)) != 0) {
		return Document{}, false
	}
	f.take(end)
	f.midLine = true
	return Document{Body: []byte(body), Time: f.logged, Line: f.line}, true
}

// logLine handles text that does not start as JSON.
func (f *framer) logLine() (Document, error) {
	if comma := bytes.IndexByte(f.lineHead(32), ','); f.inArray && comma > 0 && json.Valid(f.rest()[:comma]) {
		document := Document{Body: bytes.Clone(f.rest()[:comma]), Line: f.line} // a stray null or number
		f.take(comma)
		f.midLine = true
		return document, nil
	}
	// Looking no further than a prefix keeps a long line of many documents linear.
	if payload := payloadStart(f.lineHead(maxPrefixBytes)); payload >= 0 {
		return f.prefixed(payload)
	}
	end, fits := f.lineEnd(0)
	line := f.rest()[:min(end, f.limit)]
	switch form := formStart(line); {
	case form >= 0 && fits:
		f.readPrefix(line[:form])
		document := Document{Body: bytes.Clone(formText(line[form:])), Time: f.logged, Line: f.line}
		f.take(end)
		return document, nil
	case fits && isRemark(string(line[:min(3, end)])),
		fits && f.midLine && !f.inArray && bytes.IndexByte(line, '"') < 0: // a suffix, such as the response's status
		f.take(end)
		return Document{}, nil
	}
	return f.unreadable(0)
}

// prefixed takes the JSON after a prefix, unless the prefix is only the rest of
// a document whose start is lost: a piece of that could pass for a whole one.
func (f *framer) prefixed(at int) (Document, error) {
	if prefix := bytes.TrimRight(f.rest()[:at], " "); bytes.HasSuffix(prefix, []byte(`":`)) || bytes.HasSuffix(prefix, []byte("},")) {
		if end, verdict := f.extent(at); verdict == whole && bytes.ContainsAny(f.ahead(end + 1)[end:], "}],") {
			return f.unreadable(0)
		}
	}
	f.readPrefix(f.rest()[:at])
	if f.rest()[at] == '[' {
		return f.openArray(at)
	}
	return f.value(at)
}

func (f *framer) readPrefix(prefix []byte) {
	if f.midLine {
		return
	}
	var err error
	if f.logged, err = prefixTime(prefix, f.options); err != nil && f.doubt == nil {
		f.doubt = &Damage{Path: f.path, Line: f.line, Cause: "the log's own time is not used on lines like this one, as it " + err.Error()}
	}
}
