package webhook

import (
	"cmp"
	"strings"

	"capwatch/pipeline"
)

func (d *Decoder) readStatus(c change, status value) *fault {
	id, kind := status.get("id"), status.get("type")
	switch {
	case c.field == fieldCalls, kind.is("call"), strings.HasPrefix(id.text(), "wacid."):
		d.skip(skippedCallStatus)
		return nil
	case kind.is("payment"), status.get("payment").isObject():
		d.skip(skippedPaymentStatus)
		return nil
	}

	recipient, inGroup := recipientOf(status)
	fact := pipeline.Fact{
		Sender:   c.Sender,
		Contact:  d.contacts.complete(recipient),
		Status:   status.get("status").lowerWord(),
		Code:     firstErrorCode(status.get("errors")),
		Billed:   status.get("pricing").get("category").word(),
		Callback: status.get("biz_opaque_callback_data").callback(),
	}
	if inGroup {
		fact.Member = cmp.Or(fact.Phone, fact.UserID)
	}
	// Gupshup v3 adds the id that it gave the sender, which send records carry.
	if gupshupID := status.get("gs_id"); gupshupID.present() {
		id = gupshupID
	}
	return d.addStatus(&fact, id, c.timeOf(status))
}

// recipientOf returns the person that a status is about. In a group that is the
// member, if one is named: recipient_id is then the group's id.
func recipientOf(status value) (person pipeline.Contact, inGroup bool) {
	member := status.first("recipient_participant_id", "participant_recipient_id")
	memberUserID := status.get("recipient_participant_user_id")
	if member.present() || memberUserID.present() || status.get("recipient_type").is("group") {
		return contactOf(member, memberUserID), true
	}
	address := status.get("recipient_id")
	if !address.present() {
		address = status.get("message").get("recipient_id") // the On-Premises API's place for it
	}
	return contactOf(address, status.get("recipient_user_id")), false
}

// firstErrorCode is zero if there is none to read: the failure still counts.
func firstErrorCode(errors value) uint32 {
	for first := range errors.items() {
		code, _ := first.get("code").code()
		return code
	}
	return 0
}
