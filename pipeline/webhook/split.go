package webhook

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-faster/jx"
)

// Split cuts a body into parts of at most limit bytes, which together give the
// same facts and events. Each part is a body in the same format, though without
// any envelope that only carried it. A body that fits is returned as it is.
//
// It fails if the body is malformed or of no known format, or if one status
// alone is over the limit. The error never quotes the body.
func Split(body []byte, limit int) ([][]byte, error) {
	if len(body) <= limit {
		return [][]byte{body}, nil
	}
	s := splitter{parser: newParser(looseConfig(body)), formats: allFormats(), limit: limit, spare: maxGrowth * len(body)}
	document, f := s.parser.parseBody(body)
	if f != nil {
		return nil, f
	}
	parts, f := s.document(document, limit)
	if f != nil {
		return nil, f
	}
	return parts, nil
}

type splitter struct {
	parser    parser
	formats   []format
	limit     int
	embedding int
	spare     int // bytes that may still be spent on repeating envelopes
}

// A huge envelope around many small items would multiply the body's size.
const maxGrowth = 8

func (s *splitter) repeat(size int) *fault {
	if s.spare -= size; s.spare < 0 {
		return &fault{reasonTooLarge, fmt.Sprintf("its parts would be over %d times its size", maxGrowth)}
	}
	return nil
}

// cutter returns parts of at most room bytes that together stand for a value.
type cutter func(v value, room int) ([][]byte, *fault)

// orWhole cuts only what does not fit.
func orWhole(cut cutter) cutter {
	return func(v value, room int) ([][]byte, *fault) {
		if whole := v.encode(); len(whole) <= room {
			return [][]byte{whole}, nil
		}
		return cut(v, room)
	}
}

func (s *splitter) indivisible(value, int) ([][]byte, *fault) {
	return nil, &fault{reasonTooLarge, fmt.Sprintf("one item and its envelope are over %d bytes", s.limit)}
}

func (s *splitter) document(v value, room int) ([][]byte, *fault) {
	return orWhole(s.cutDocument)(v, room)
}

func (s *splitter) cutDocument(document value, room int) ([][]byte, *fault) {
	switch {
	case document.isArray():
		return s.list(s.cutDocument)(document, room)
	case document.isString():
		inner, f := s.parser.parseEmbedded(document, s.embedding)
		if f != nil {
			return nil, f
		}
		s.embedding++
		defer func() { s.embedding-- }()
		return s.document(inner, room)
	}
	switch f := formatOf(s.formats, document).(type) {
	case nil:
		return nil, unknownFormat(document)
	case wrapper:
		return s.document(f.contents(document), room)
	case meta:
		return s.metaCutter(layerOf(document))(document, room)
	case dialog360:
		return s.cutValue(document, room)
	case infobip:
		return s.member("results", s.list(s.indivisible))(document, room)
	}
	return s.indivisible(document, room)
}

func (s *splitter) metaCutter(l layer) cutter {
	change := s.member("value", s.cutValue)
	entry := s.member("changes", s.list(change))
	switch l {
	case bodyLayer:
		return s.member("entry", s.list(entry))
	case entryLayer:
		return entry
	case changeLayer:
		return change
	default:
		return s.cutValue
	}
}

// member cuts an object at one member, and repeats the others in every part.
func (s *splitter) member(key string, cut cutter) cutter {
	return func(object value, room int) ([][]byte, *fault) {
		if !object.has(key) {
			return s.indivisible(object, room)
		}
		head := openObject(object, key, key)
		parts, f := orWhole(cut)(object.get(key), room-len(head)-len("}"))
		if f == nil {
			f = s.repeat(len(parts) * len(head))
		}
		if f != nil {
			return nil, f
		}
		for i, part := range parts {
			parts[i] = slices.Concat(head, part, []byte("}"))
		}
		return parts, nil
	}
}

// list cuts an array between its elements, and within those that do not fit.
func (s *splitter) list(cut cutter) cutter {
	return func(array value, room int) ([][]byte, *fault) {
		var parts, pieces [][]byte
		size := len("[")
		flush := func() {
			parts = append(parts, slices.Concat([]byte("["), bytes.Join(pieces, []byte(",")), []byte("]")))
			pieces, size = pieces[:0], len("[")
		}
		for element := range array.items() {
			cuts, f := orWhole(cut)(element, room-len("[]"))
			if f != nil {
				return nil, f
			}
			for _, piece := range cuts {
				if size+len(piece)+len("]") > room {
					flush()
				}
				pieces, size = append(pieces, piece), size+len(piece)+len(",")
			}
		}
		if len(pieces) == 0 {
			return s.indivisible(array, room)
		}
		flush()
		return parts, nil
	}
}

// openObject writes an object, less some members, up to the value of a last key.
func openObject(object value, last string, without ...string) []byte {
	var e jx.Encoder
	e.ObjStart()
	object.writeMembers(&e, without...)
	e.FieldStart(last)
	return e.Bytes()
}
