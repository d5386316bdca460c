package webhook

import "capwatch/pipeline"

// gupshup is Gupshup's v2 event. Its v3 is Meta's body with gs_id added.
type gupshup struct{}

func (gupshup) matches(event value) bool {
	return event.get("payload").isObject() && event.has("type") && (event.has("app") || event.has("version"))
}

func (gupshup) read(d *Decoder, event value) {
	sender := pipeline.Sender{Account: event.get("app").word()}
	payload := event.get("payload")
	detail := payload.get("payload")
	switch event.get("type").lowerWord() {
	case "message-event":
		code, _ := detail.get("code").code()
		// ts is WhatsApp's time. Without it, Gupshup's own timestamp is used.
		d.addProviderStatus(event, &pipeline.Fact{
			Sender:  sender,
			Contact: contactOf(payload.get("destination"), nil),
			Status:  payload.get("type").lowerWord(),
			Code:    fromGupshupCode(code),
			Billed:  payload.get("pricing").get("category").word(),
		}, payload.first("gsId", "id"), detail.get("ts"))
	case "message":
		d.addProviderInbound(sender, contactOf(payload.get("source"), nil), payload.get("type").lowerWord(),
			event.get("timestamp"), detail.get("text"), detail.get("title"))
	default:
		d.skip(skippedOtherEvent)
	}
}

// fromGupshupCode translates Gupshup's own codes. Meta's pass through.
func fromGupshupCode(code uint32) uint32 {
	switch code {
	case 1002:
		return 131026
	case 1003:
		return 131042
	case 1012:
		return 131050
	case 4001:
		return 130429
	}
	return code
}
