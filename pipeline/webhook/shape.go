package webhook

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// maxBlanks is twice what Meta's fullest status needs.
const maxBlanks = 32

// shape is a parsed document, some of whose strings and numbers are blanks.
// Text that differs from it only in those needs no parsing: the text between
// the blanks is compared, and the blanks are filled in.
type shape struct {
	document value
	blanks   []*node
	body     usualBody
}

// shapeTree finds the shape that a text has, in one pass over the text.
// Each level holds the text from one blank to the next.
type shapeTree struct {
	literal string
	next    []*shapeTree // what may follow the blank after literal
	shape   *shape       // only where literal ends the text
}

// add takes a shape that was parsed from text, and keeps both.
func (t *shapeTree) add(text string, s *shape) {
	at := 0
	for _, blank := range s.blanks {
		start := offsetIn(text, blank.raw)
		literal := text[at:start]
		i := slices.IndexFunc(t.next, func(n *shapeTree) bool { return n.shape == nil && n.literal == literal })
		if i < 0 {
			i, t.next = len(t.next), append(t.next, &shapeTree{literal: literal})
		}
		t, at = t.next[i], start+len(blank.raw)
	}
	t.next = append(t.next, &shapeTree{literal: text[at:], shape: s})
}

// match returns the shape of a text, or nil. Its document is then just what the
// parser would have made of the text, until the next match.
func (t *shapeTree) match(text string) *shape {
	var found [maxBlanks]struct {
		start, end int32
		spelling   spelling
	}
	for at, n := 0, 0; ; n++ {
		if t = t.follow(text[at:]); t == nil {
			return nil
		}
		if t.shape != nil {
			break
		}
		start, how, err := at+len(t.literal), spelledBare, error(nil)
		if text[start] == '"' {
			at, how, err = scanString(text, start)
		} else {
			at, err = scanNumber(text, start)
		}
		if err != nil {
			return nil
		}
		found[n].start, found[n].end, found[n].spelling = int32(start), int32(at), how
	}
	for i, blank := range t.shape.blanks {
		blank.raw, blank.spelling, blank.kind = text[found[i].start:found[i].end], found[i].spelling, uint8(jx.Number)
		if blank.raw[0] == '"' {
			blank.kind = uint8(jx.String)
		}
	}
	return t.shape
}

func (t *shapeTree) follow(rest string) *shapeTree {
	for _, next := range t.next {
		if !strings.HasPrefix(rest, next.literal) {
			continue
		}
		// "a": must not be taken for the start of "a":{"b":.
		if after := rest[len(next.literal):]; next.shape != nil && after == "" ||
			next.shape == nil && after != "" && (after[0] == '"' || after[0] == '-' || after[0]-'0' <= 9) {
			return next
		}
	}
	return nil
}

// release lets go of the matched text, which would keep its whole fetch alive.
func (s *shape) release() {
	for _, blank := range s.blanks {
		blank.raw = ""
	}
}
