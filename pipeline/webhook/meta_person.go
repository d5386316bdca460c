package webhook

import (
	"cmp"

	"capwatch/pipeline"
)

// stopMark stands in for a stop word in a message whose text has been removed.
const stopMark = "capwatch_stop"

func authorOf(message value) pipeline.Contact {
	return contactOf(message.get("from"), message.get("from_user_id"))
}

func (d *Decoder) readMessage(c change, message value) *fault {
	inbound := pipeline.InboundMessage{
		Sender:  c.Sender,
		Contact: d.contacts.complete(authorOf(message)),
		Type:    cmp.Or(message.get("type").lowerWord(), "unknown"),
	}
	// In a notice of a new number or user id, the author is who the person was.
	system := message.get("system")
	if current := contactOf(system.first("wa_id", "new_wa_id"), system.get("user_id")); current != (pipeline.Contact{}) {
		previous := authorOf(message)
		previous.UserID = cmp.Or(contactOf(nil, system.get("previous_user_id")).UserID, previous.UserID)
		if inbound.Contact = current; previous != current {
			inbound.Previous = previous
		}
	}
	return d.addInbound(inbound, c.timeOf(message), d.asksToStop(message))
}

func (d *Decoder) asksToStop(message value) bool {
	button := message.get("button")
	return message.has(stopMark) || d.stopWords.match(
		message.get("text").get("body"), button.get("text"), button.get("payload"),
		message.get("interactive").get("button_reply").get("title"))
}

// readCall keeps the start of a call that the person made, which opens the
// service window as a message does.
func (d *Decoder) readCall(c change, call value) *fault {
	if !call.get("direction").is("user_initiated") || call.get("event").is("terminate") {
		d.skip(skippedCallEvent)
		return nil
	}
	inbound := pipeline.InboundMessage{Sender: c.Sender, Contact: d.contacts.complete(authorOf(call)), Type: "call"}
	return d.addInbound(inbound, c.timeOf(call), false)
}

func (d *Decoder) readPreference(c change, item value) (f *fault) {
	if category := item.get("category"); category.present() && !category.is("marketing_messages") {
		d.skip(skippedOtherEvent)
		return nil
	}
	preference := pipeline.Preference{
		Sender:  c.Sender,
		Contact: d.contacts.complete(contactOf(item.get("wa_id"), item.get("user_id"))),
		Value:   item.get("value").lowerWord(),
		Source:  "meta",
	}
	if preference.Contact == (pipeline.Contact{}) || preference.Value == "" {
		return &fault{reasonIncomplete, "a preference needs a value, and a phone or user id"}
	}
	if preference.Time, f = d.eventTime(c.timeOf(item)); f == nil {
		d.batch.Preferences = append(d.batch.Preferences, preference)
	}
	return f
}

func (d *Decoder) readAction(c change, action value) (f *fault) {
	if !action.get("action_type").is("marketing_messages_link_click") {
		d.skip(skippedOtherEvent)
		return nil
	}
	data := action.get("marketing_messages_link_click_data")
	click := pipeline.LinkClick{
		Sender:        c.Sender,
		Component:     data.get("click_component").lowerWord(),
		ClickID:       clip(data.get("click_id").text(), maxDetailBytes),
		TrackingToken: clip(data.get("tracking_token").text(), maxDetailBytes),
	}
	if click.Time, f = d.eventTime(c.timeOf(action)); f == nil {
		d.batch.Clicks = append(d.batch.Clicks, click)
	}
	return f
}
