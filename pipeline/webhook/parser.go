package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-faster/jx"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	// Real bodies spend about 20 bytes a value. The cap on values keeps a body
	// such as [0,0,0,…] from taking twenty times its size in nodes.
	leastBytesPerValue = 8
	leastValueLimit    = 1 << 12
	usualValues        = 48
	keptValues         = 1 << 15 // a larger buffer is freed after its record
)

var (
	errTooDeep       = errors.New("too deep")
	errTooManyValues = errors.New("too many values")
	errTrailingText  = errors.New("trailing text")
)

// parser checks a whole document and lays it out as nodes, in one pass and in a
// buffer that it reuses. Readers can then take keys in any order, and a
// malformed document is known before anything is read from it.
type parser struct {
	json      jx.Decoder
	nodes     []node
	maxDepth  int
	maxValues int
}

func newParser(config Config) parser {
	return parser{maxDepth: config.MaxDepth, maxValues: max(config.MaxBodyBytes/leastBytesPerValue, leastValueLimit)}
}

// reset ends the life of every value parsed so far.
func (p *parser) reset() {
	if cap(p.nodes) > keptValues {
		p.nodes = nil
	}
	p.nodes = p.nodes[:0]
}

// parse adds a document to those since the last reset, which stay valid.
func (p *parser) parse(text []byte) (value, *fault) {
	start := len(p.nodes)
	p.json.ResetBytes(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	err := p.add("", 1)
	if err == nil && !p.atEnd() {
		err = errTrailingText
	}
	if err != nil {
		p.nodes = p.nodes[:start]
		return nil, p.explain(err)
	}
	return p.nodes[start:], nil
}

// atEnd asks Next first, because Skip also gives io.EOF inside a second document
// that is cut off.
func (p *parser) atEnd() bool {
	return p.json.Next() == jx.Invalid && errors.Is(p.json.Skip(), io.EOF)
}

func (p *parser) add(key string, depth int) error {
	at := len(p.nodes)
	if at >= p.maxValues {
		return errTooManyValues
	}
	if at == cap(p.nodes) {
		p.nodes = slices.Grow(p.nodes, min(max(at, usualValues), p.maxValues-at))
	}
	kind := p.json.Next()
	p.nodes = p.nodes[:at+1]
	added := &p.nodes[at]
	added.key, added.kind = key, uint8(kind)
	if kind != jx.Object && kind != jx.Array {
		raw, err := p.json.Raw()
		added.raw, added.size = stringOf(raw), 1
		return err
	}
	if depth > p.maxDepth {
		return errTooDeep
	}
	added.raw = ""
	var err error
	if kind == jx.Object {
		err = p.addMembers(depth + 1)
	} else {
		err = p.addElements(depth + 1)
	}
	p.nodes[at].size = int32(len(p.nodes) - at)
	return err
}

func (p *parser) addMembers(depth int) error {
	members, err := p.json.ObjIter()
	for err == nil && members.Next() {
		err = p.add(stringOf(members.Key()), depth)
	}
	if err != nil {
		return err
	}
	return members.Err()
}

func (p *parser) addElements(depth int) error {
	elements, err := p.json.ArrIter()
	for err == nil && elements.Next() {
		err = p.add("", depth)
	}
	if err != nil {
		return err
	}
	return elements.Err()
}

// explain uses its own words, because jx's errors quote the input.
func (p *parser) explain(err error) *fault {
	switch {
	case errors.Is(err, errTooDeep):
		return &fault{reasonTooDeep, fmt.Sprintf("nested over %d levels (CAPWATCH_MAX_DEPTH)", p.maxDepth)}
	case errors.Is(err, errTooManyValues):
		return &fault{reasonTooLarge, fmt.Sprintf("over %d JSON values, one for every %d of CAPWATCH_MAX_BODY_BYTES", p.maxValues, leastBytesPerValue)}
	case errors.Is(err, errTrailingText):
		return &fault{reasonMalformed, "there is more text after the JSON document"}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &fault{reasonMalformed, "the JSON is empty or cut off"}
	}
	return &fault{reasonMalformed, "the text is not valid JSON"}
}
