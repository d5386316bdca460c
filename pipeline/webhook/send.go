package webhook

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"capwatch/pipeline"
)

// Send appends to a batch the send record, or the array of them, that a record
// of the sends topic holds. What cannot be read becomes a Reject.
func (d *Decoder) Send(record pipeline.Record, valid Span, into *pipeline.Batch) {
	d.reading = reading{record: record, valid: valid, batch: into}
	if !d.parseRecord((*parser).parse) {
		return
	}
	switch {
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
	fact := pipeline.Fact{Kind: pipeline.KindSend}
	if f := d.readSenderFields(send, &fact); f != nil {
		return f
	}
	return d.addFact(&fact, id, sentAt)
}

// readSenderFields reads the keys that send records and the flat format share.
func (d *Decoder) readSenderFields(row value, fact *pipeline.Fact) (f *fault) {
	fact.Sender = pipeline.Sender{Account: row.get("account").word(), Number: row.get("phone_number_id").word()}
	fact.Contact = contactOf(row.get("recipient"), row.get("user_id"))
	code, ok := row.get("error_code").code()
	if !ok {
		return &fault{reasonBadCode, "error_code is not a whole number"}
	}
	// The row may come from a provider's export. Their codes do not overlap Meta's.
	fact.Code = fromInfobipCode(fromTwilioCode(code))

	for member := range row.children() {
		if label := labelNamed(&fact.Labels, member.key()); label != nil {
			if *label, f = d.readLabel(member); f != nil {
				return f
			}
		}
	}
	return nil
}

func labelNamed(labels *pipeline.Labels, name string) *string {
	switch name {
	case "template":
		return &labels.Template
	case "language":
		return &labels.Language
	case "category":
		return &labels.Category
	case "campaign":
		return &labels.Campaign
	case "segment":
		return &labels.Segment
	case "journey":
		return &labels.Journey
	}
	return nil
}

func (d *Decoder) readLabel(label value) (string, *fault) {
	if label.present() && !label.isString() && label.kind() != jx.Number {
		return "", &fault{reasonBadLabel, label.key() + " is neither text nor a number"}
	}
	text := strings.ToValidUTF8(strings.TrimSpace(label.text()), string(utf8.RuneError))
	if limit := d.config.MaxLabelBytes; len(text) > limit {
		return "", &fault{reasonLongLabel, fmt.Sprintf("%s is over the limit of %d bytes (CAPWATCH_MAX_LABEL_BYTES)", label.key(), limit)}
	}
	return text, nil
}
