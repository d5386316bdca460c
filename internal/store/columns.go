package store

import (
	"math"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
)

// textColumn is a String column in its form on the wire. The driver's own keeps
// 16 more bytes a row, and copies row by row.
type textColumn struct {
	wire proto.Buffer
	rows int
}

func (c *textColumn) append(text string) {
	c.wire.PutString(text)
	c.rows++
}

func (c *textColumn) bytes() int { return len(c.wire.Buf) }

func (c *textColumn) Type() proto.ColumnType       { return proto.ColumnTypeString }
func (c *textColumn) Rows() int                    { return c.rows }
func (c *textColumn) EncodeColumn(b *proto.Buffer) { b.PutRaw(c.wire.Buf) }
func (c *textColumn) WriteColumn(w *proto.Writer)  { w.ChainWrite(c.wire.Buf) }
func (c *textColumn) Reset()                       { c.wire.Reset(); c.rows = 0 }

// wordColumn is a LowCardinality(String) column, which takes a byte a row until
// it has seen more words than a byte can number.
type wordColumn struct {
	proto.ColLowCardinalityRaw
	words   proto.ColStr
	numbers map[string]int
	last    string // most columns repeat one word, which then needs no look-up
	lastAt  int
}

func (c *wordColumn) append(word string) {
	if word != c.last {
		c.last, c.lastAt = word, c.number(word)
	}
	c.AppendKey(c.lastAt)
}

func (c *wordColumn) number(word string) int {
	at, known := c.numbers[word]
	if !known {
		at = len(c.numbers)
		c.words.Append(word)
		c.numbers[strings.Clone(word)] = at // the original would keep a whole fetch alive
		if at == math.MaxUint8+1 {
			c.widen()
		}
	}
	return at
}

func (c *wordColumn) widen() {
	c.Key = proto.KeyUInt32
	for _, at := range c.Keys8 {
		c.Keys32.Append(uint32(at))
	}
}

// bytes counts each word twice, since the map has a copy.
func (c *wordColumn) bytes() int { return len(c.Keys8) + 4*len(c.Keys32) + 2*len(c.words.Buf) }

func (c *wordColumn) Reset() {
	c.Index, c.Key = &c.words, proto.KeyUInt8
	c.ColLowCardinalityRaw.Reset()
	c.numbers = map[string]int{}
	c.last, c.lastAt = "", c.number("")
}
