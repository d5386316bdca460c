package webhook

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"capwatch/pipeline"
)

// A message id is a key, so a strange one is rejected rather than cut.
const maxMessageIDBytes = 512

// addStatus completes a status of any format, and keeps it unless it has a fault.
func (d *Decoder) addStatus(fact *pipeline.Fact, id, time value) *fault {
	if fact.Status == "" {
		return &fault{reasonNoStatus, "the status word is missing"}
	}
	fact.Kind = pipeline.KindOf(fact.Status)
	return d.addFact(fact, id, time)
}

func (d *Decoder) addFact(fact *pipeline.Fact, id, time value) (f *fault) {
	fact.MessageID = strings.TrimSpace(id.text())
	switch {
	case fact.MessageID == "":
		return &fault{reasonMessageID, "the message id is missing"}
	case len(fact.MessageID) > maxMessageIDBytes:
		return &fault{reasonMessageID, fmt.Sprintf("the message id is over %d bytes", maxMessageIDBytes)}
	case !utf8.ValidString(fact.MessageID):
		return &fault{reasonMessageID, "the message id is not valid UTF-8"}
	}
	if fact.Time, f = d.factTime(time); f != nil {
		return f
	}
	fact.Origin = d.record.Origin
	d.batch.Facts = append(d.batch.Facts, *fact)
	return nil
}

// addProviderStatus is addStatus for a status that is a document by itself.
func (d *Decoder) addProviderStatus(document value, fact *pipeline.Fact, id, time value) {
	time = time.or(document.get("timestamp"))
	if f := d.addStatus(fact, id, time); f != nil {
		d.rejectProviderStatus(f, document, time)
	}
}

// rejectProviderStatus writes the record's time into a status that had none.
// Otherwise an old status put back on the topic would pass for a new one.
func (d *Decoder) rejectProviderStatus(f *fault, document, time value) {
	d.rejectItem(f, func() []byte {
		if time.present() || d.record.Time.IsZero() {
			return document.encode()
		}
		var e jx.Encoder
		e.ObjStart()
		document.writeMembers(&e, "timestamp")
		e.FieldStart("timestamp")
		e.Int64(d.record.Time.Unix())
		e.ObjEnd()
		return e.Bytes()
	})
}

// providerWord turns providers' words for an outcome into Meta's. Others, such
// as queued and pending, stay as they are and count as nothing.
func providerWord(word string) string {
	switch word {
	case "undelivered", "undeliverable", "rejected", "expired":
		return "failed"
	case "seen":
		return "read"
	}
	return word
}
