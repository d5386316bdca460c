package webhook

import (
	"capwatch/internal/format/outcome"
	"capwatch/pipeline"
)

// Send appends to a batch the send record, or the array of them, that a record
// of the sends topic holds. What cannot be read becomes a Reject.
func (d *Decoder) Send(record pipeline.Record, valid Span, into *pipeline.Batch) {
	d.reading = reading{record: record, valid: valid, batch: into}
	d.parser.reset()
	body, f := d.unframe(record.Value)
	if f == nil {
		d.root, f = d.parser.parse(body)
	}
	if f == nil {
		d.root = d.withoutConnectWrapping(d.root)
	}
	switch {
	case f != nil:
		d.rejectRecord(f)
	case d.root.isEmptyArray():
		d.skip(skippedEmpty)
	case d.root.isArray():
		for send := range d.root.children() {
			d.keepOrRejectSend(send)
		}
	default:
		d.keepOrRejectSend(d.root)
	}
}

// withoutConnectWrapping undoes what Kafka Connect's JsonConverter does. With
// schemas it puts the value under "payload", and a value that is text it quotes.
func (d *Decoder) withoutConnectWrapping(root value) value {
	if !root.has("message_id") && root.has("payload") {
		root = root.get("payload")
	}
	if !root.isString() {
		return root
	}
	inner, f := d.parser.parse([]byte(root.text()))
	if f != nil {
		return root
	}
	return inner
}

func (d *Decoder) keepOrRejectSend(send value) {
	if f := d.readSend(send); f != nil {
		d.rejectDocument(f, send)
	}
}

func (d *Decoder) readSend(send value) *fault {
	if !send.isObject() {
		return notObject("a send record")
	}
	id, sentAt := send.get("message_id"), send.get("sent_at")
	if id.present() && !sentAt.present() {
		return &fault{reasonNoTime, "sent_at is missing"}
	}
	row := d.rowOf(send)
	fact, f := d.factOf(&row)
	if f != nil {
		return f
	}
	// A status may fail for no known reason. A send fails only by its code, so one that cannot be read would be lost.
	stated := send.get("error_code")
	if _, isNumber := stated.code(); !isNumber && fact.Code == 0 {
		return &fault{reasonBadCode, "error_code is neither a whole number nor an error that capwatch knows"}
	}
	fact.Kind = pipeline.KindSend
	if send.get("message_status").is("held_for_quality_assessment") {
		fact.Status = outcome.Held
	}
	return d.addFact(&fact, id, sentAt)
}
