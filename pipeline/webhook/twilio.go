package webhook

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"capwatch/pipeline"
)

// twilio is a status callback or an inbound message, with its form fields as
// JSON. It has no time unless whoever logged it added one.
type twilio struct{}

func (twilio) matches(form value) bool {
	return form.first("MessageSid", "SmsSid", "MessageStatus") != nil
}

func (twilio) read(d *Decoder, form value) {
	message := twilioMessage{
		id: form.first("MessageSid", "SmsSid"), account: form.get("AccountSid"),
		from: form.get("From"), to: form.get("To"), channel: form.get("ChannelPrefix"),
		status: form.first("MessageStatus", "SmsStatus").lowerWord(), code: form.get("ErrorCode"),
		time:    form.first("Timestamp", "timestamp"),
		replies: []value{form.get("Body"), form.get("ButtonText"), form.get("ButtonPayload")},
		kind:    form.get("MessageType").lowerWord(),
	}
	switch {
	case form.get("EventType").is("read"):
		message.status = "read"
	case message.status == "" && form.get("Body") != nil:
		message.status = twilioInbound
	}
	d.readTwilioMessage(form, message)
}

// twilioEvent is one CloudEvent of Event Streams, which posts arrays of them.
type twilioEvent struct{}

func (twilioEvent) matches(event value) bool {
	return strings.HasPrefix(event.get("type").text(), "com.twilio.")
}

func (twilioEvent) read(d *Decoder, event value) {
	data := event.get("data")
	if data.isString() { // CloudEvents allows either
		var f *fault
		if data, f = d.parser.parse(bytesOf(data.text())); f != nil {
			d.rejectDocument(f, event)
			return
		}
	}
	message := twilioMessage{
		id: data.get("messageSid"), account: data.get("accountSid"),
		from: data.get("from"), to: data.get("to"), code: data.get("errorCode"),
		time: data.get("timestamp").or(event.get("time")), tags: data.get("tags"), replies: []value{data.get("body")},
	}
	kind := event.get("type").lowerWord()
	if status, ok := strings.CutPrefix(kind, "com.twilio.messaging.message."); ok {
		message.status = status
	} else if kind == "com.twilio.messaging.inbound-message.received" {
		message.status = twilioInbound
	} else {
		d.skip(skippedOtherEvent)
		return
	}
	d.readTwilioMessage(event, message)
}

const twilioInbound = "received"

// twilioMessage is what both of Twilio's formats say.
type twilioMessage struct {
	id, account, from, to, channel, code, time, tags value
	status, kind                                     string
	replies                                          []value
}

// onOtherChannel needs an address to go by. An SMS's has no prefix.
func (m twilioMessage) onOtherChannel() bool {
	_, fromWhatsApp := cutChannel(m.from.text())
	_, toWhatsApp := cutChannel(m.to.text())
	addressed := m.from.present() || m.to.present() || m.channel.present()
	return addressed && !fromWhatsApp && !toWhatsApp && !m.channel.is("whatsapp")
}

func (d *Decoder) readTwilioMessage(document value, m twilioMessage) {
	if m.onOtherChannel() {
		d.skip(skippedOtherChannel)
		return
	}
	business, person := m.from, m.to
	if m.status == twilioInbound {
		business, person = person, business
	}
	// Twilio does not pass on Meta's ids, so its account and the phone stand in.
	sender := pipeline.Sender{Account: m.account.word(), Number: contactOf(business, nil).Phone}
	d.noteNumber(sender, sender.Number)
	if m.status == twilioInbound {
		d.addProviderInbound(sender, contactOf(person, nil), m.kind, m.time, m.replies...)
		return
	}
	code, _ := m.code.code()
	d.addProviderStatus(document, &pipeline.Fact{
		Sender:   sender,
		Contact:  contactOf(person, nil),
		Status:   providerWord(m.status),
		Code:     fromTwilioCode(code),
		Callback: d.callbacks.text(m.tags),
	}, m.id, m.time)
}

// fromTwilioCode returns Meta's code for the same fault, or else the code itself.
func fromTwilioCode(code uint32) uint32 {
	switch code {
	case 63049:
		return 131049
	case 63050, 63033:
		return 131050
	case 63016:
		return 131047
	case 63003, 63024:
		return 131026
	case 63032:
		return 130472
	case 63018:
		return 130429
	case 63027:
		return 132001
	case 63028:
		return 132000
	case 63041:
		return 132015
	case 63042:
		return 132016
	}
	return code
}

// Twilio's forms are a few kilobytes, even with a message's text.
const maxFormBytes = 64 << 10

// twilioFormAsJSON converts a callback as Twilio posts it, if that is what text is.
func twilioFormAsJSON(text string) ([]byte, bool) {
	text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	// Broken JSON that quotes a form is still broken JSON.
	if len(text) > maxFormBytes || strings.ContainsAny(text, "{\"\n") {
		return nil, false
	}
	form, err := url.ParseQuery(text)
	if err != nil || !form.Has("MessageSid") && !form.Has("SmsSid") {
		return nil, false
	}
	var e jx.Encoder
	e.ObjStart()
	for _, key := range slices.Sorted(maps.Keys(form)) {
		writeText(&e, key, form.Get(key))
	}
	e.ObjEnd()
	return e.Bytes(), true
}
