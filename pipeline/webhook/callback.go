package webhook

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// Meta allows 512 characters of callback data.
const maxRememberedBytes = 2048

// callbacks remembers recent callback data without its escapes, since a whole
// campaign repeats one text. A text has one slot, and evicts what was there.
type callbacks [256]struct{ quoted, text string }

// text returns callback data as text, even if a forwarder has parsed it.
func (c *callbacks) text(v value) string {
	switch {
	case v.isObject():
		return stringOf(v.encode())
	case !v.isString() || v[0].spelling != spelledEscaped || len(v[0].raw) > maxRememberedBytes:
		return v.text()
	}
	slot := &c[uint8(xxh3.HashString(v[0].raw))]
	if slot.quoted != v[0].raw {
		slot.quoted, slot.text = strings.Clone(v[0].raw), unescape(v[0].raw)
	}
	return slot.text
}
