package webhook

import "capwatch/pipeline"

// infobip is a list of results, or one result alone: a delivery report, a seen
// report or an inbound message.
type infobip struct{}

func (infobip) matches(document value) bool {
	results := document.get("results")
	for result := range results.children() {
		if isInfobipResult(result) {
			return results.isArray()
		}
	}
	return results.isEmptyArray() || isInfobipResult(document)
}

func isInfobipResult(result value) bool {
	return result.get("status").has("groupName") || result.has("messageId") && result.first("doneAt", "seenAt", "receivedAt", "deletedAt") != nil
}

func (infobip) read(d *Decoder, document value) {
	results := document.get("results")
	if !results.isArray() {
		d.readInfobipResult(document)
		return
	}
	if results.isEmptyArray() {
		d.skip(skippedEmpty)
	}
	for result := range results.children() {
		d.readInfobipResult(result)
	}
}

func (d *Decoder) readInfobipResult(result value) {
	channel := result.first("channel", "integrationType")
	switch {
	case !result.isObject():
		d.rejectDocument(notObject("a result"), result)
		return
	case channel.present() && !channel.is("whatsapp"), !channel.present() && result.has("smsCount"):
		d.skip(skippedOtherChannel)
		return
	case result.has("deletedAt"):
		d.skip(skippedOtherEvent)
		return
	case result.has("receivedAt"), result.has("message") && !result.has("status"):
		message := result.get("message")
		d.addProviderInbound(pipeline.Sender{Number: contactOf(result.get("to"), nil).Phone}, contactOf(result.get("from"), nil),
			message.get("type").lowerWord(), result.get("receivedAt"), message.first("text", "title"), message.get("payload"))
		return
	}
	// Only seen reports name the sending number. Using it would put the messages
	// that were read under that number, and every failure under none.
	fact := pipeline.Fact{
		Contact:  contactOf(result.first("to", "destination"), nil),
		Status:   providerWord(result.get("status").get("groupName").lowerWord()),
		Callback: d.callbacks.text(result.get("callbackData")),
	}
	if result.has("seenAt") {
		fact.Status = "read"
	}
	// Infobip's low codes would pass for Meta's, and could page for the wrong cause.
	const firstDistinctCode = 1000
	if code, _ := result.get("error").get("id").code(); code >= firstDistinctCode {
		fact.Code = fromInfobipCode(code)
	}
	d.addProviderStatus(result, &fact, result.get("messageId"), result.first("seenAt", "doneAt", "sentAt"))
}

// fromInfobipCode returns Meta's code for the same fault, or else the code itself.
func fromInfobipCode(code uint32) uint32 {
	const frequencyCapping = 7032
	if code == frequencyCapping {
		return 131049
	}
	return code
}
