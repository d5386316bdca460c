package webhook

import "capwatch/pipeline"

// flat is capwatch's own format, one object a status, for any other source.
type flat struct{}

// A row with no id matches too, so that its reject says what is missing.
func (flat) matches(row value) bool {
	hasID, hasStatus := row.get("message_id") != nil, row.get("status") != nil
	return hasID && (hasStatus || row.has("timestamp")) || hasStatus && row.has("recipient")
}

func (flat) read(d *Decoder, row value) {
	fact := pipeline.Fact{
		Status:   providerWord(row.get("status").lowerWord()),
		Billed:   row.get("billed_category").word(),
		Callback: d.callbacks.text(row.get("callback_data")),
	}
	if f := d.readSenderFields(row, &fact); f != nil {
		d.rejectProviderStatus(f, row, row.get("timestamp"))
		return
	}
	d.addProviderStatus(row, &fact, row.get("message_id"), row.get("timestamp"))
}
