package webhook

import "strings"

// n8nItem is what n8n puts around a document: json for any item, and body in the
// output of its Webhook node. Its WhatsApp Trigger emits bare values, which meta reads.
type n8nItem struct{}

func (n8nItem) contents(item value) value {
	inner := item.first("json", "body")
	isRequestText := inner.isString() && (item.has("headers") || strings.HasPrefix(inner.text(), "{"))
	if inner.isObject() || inner.isArray() || isRequestText {
		return inner
	}
	return nil
}

func (n n8nItem) matches(item value) bool     { return n.contents(item) != nil }
func (n n8nItem) read(d *Decoder, item value) { d.readDocument(n.contents(item)) }
