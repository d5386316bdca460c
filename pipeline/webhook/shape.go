package webhook

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"capwatch/internal/format/ascii"
)

// maxSlots is twice what Meta's fullest status needs.
const maxSlots = 32

// shape is a parsed document, some of whose strings and numbers are slots.
// Text that differs from it only in those needs no parsing: the text between
// the slots is compared, and the slots are filled in.
type shape struct {
	document value
	slots    []*node
	body     singleStatusBody
}

// shapeTree finds the shape that a text has, in one pass over the text.
// Each level holds the text from one slot to the next.
type shapeTree struct {
	literal string
	next    []*shapeTree // what may follow the slot after literal
	shape   *shape       // only where literal ends the text
}

// add takes a shape that was parsed from text, and keeps both.
func (t *shapeTree) add(text string, s *shape) {
	at := 0
	for _, slot := range s.slots {
		start := offsetIn(text, slot.raw)
		literal := text[at:start]
		i := slices.IndexFunc(t.next, func(n *shapeTree) bool { return n.shape == nil && n.literal == literal })
		if i < 0 {
			i, t.next = len(t.next), append(t.next, &shapeTree{literal: literal})
		}
		t, at = t.next[i], start+len(slot.raw)
	}
	t.next = append(t.next, &shapeTree{literal: text[at:], shape: s})
}

// match returns the shape of a text, or nil. Its document is then just what the
// parser would have made of the text, until the next match.
func (t *shapeTree) match(text string) *shape {
	var found [maxSlots]struct {
		start, end int32
		spelling   spelling
	}
	for at, n := 0, 0; ; n++ {
		t = t.follow(text[at:])
		if t == nil {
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
	for i, slot := range t.shape.slots {
		slot.raw, slot.spelling, slot.kind = text[found[i].start:found[i].end], found[i].spelling, uint8(jx.Number)
		if slot.raw[0] == '"' {
			slot.kind = uint8(jx.String)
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
			next.shape == nil && after != "" && (after[0] == '"' || after[0] == '-' || ascii.IsDigit(after[0])) {
			return next
		}
	}
	return nil
}

// release lets go of the matched text, which would keep its whole fetch alive.
func (s *shape) release() {
	for _, slot := range s.slots {
		slot.raw = ""
	}
}
