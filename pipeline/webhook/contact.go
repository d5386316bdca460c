package webhook

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"capwatch/internal/format/ascii"
	"capwatch/pipeline"
)

const (
	maxPhoneDigits = 15                   // E.164
	maxUserIDBytes = len("US.ENT.") + 128 // a parent id is the longest
)

// contactOf reads a person from an address, which holds a phone or a user id,
// and a field for the user id. What is neither is left out.
func contactOf(address, userID value) pipeline.Contact {
	contact := pipeline.Contact{UserID: withoutChannel(userID.clipped(maxUserIDBytes))}
	text := withoutChannel(strings.TrimSpace(address.text()))
	if isUserID(text) {
		contact.UserID = cmp.Or(contact.UserID, clip(text, maxUserIDBytes))
	} else {
		contact.Phone = phoneDigits(text)
	}
	return contact
}

// withoutChannel removes the prefix of Twilio's addresses.
func withoutChannel(address string) string {
	const prefix = "whatsapp:"
	if len(address) >= len(prefix) && strings.EqualFold(address[:len(prefix)], prefix) {
		return address[len(prefix):]
	}
	return address
}

// isUserID looks for the country code and dot that start a business-scoped id.
func isUserID(text string) bool {
	isCapital := func(c byte) bool { return c >= 'A' && c <= 'Z' }
	return len(text) > 3 && isCapital(text[0]) && isCapital(text[1]) && text[2] == '.'
}

// phoneDigits returns the digits of an international phone, or "" for other text.
func phoneDigits(text string) string {
	if !ascii.OnlyDigits(text) {
		text = withoutPhoneMarks(text)
		if !ascii.OnlyDigits(text) {
			return ""
		}
	}
	text = strings.TrimPrefix(text, "00") // dialled in place of the plus
	if len(text) > maxPhoneDigits {
		return ""
	}
	return text
}

func withoutPhoneMarks(text string) string {
	text = strings.TrimPrefix(text, "tel:")
	text = strings.TrimSuffix(strings.TrimSuffix(text, "@s.whatsapp.net"), "@c.us")
	if whole, ok := strings.CutSuffix(text, ".0"); ok && ascii.OnlyDigits(whole) { // it has been a float
		return whole
	}
	if strings.HasPrefix(text, "+") {
		text = strings.Replace(text, "(0)", "", 1) // dialled only within the country
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("+()./'", r) || unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf) {
			return -1
		}
		return r
	}, text)
}

// contactIndex finds the entry of a value's contacts list that has a given id.
// The list is not in step with the statuses, so position means nothing.
type contactIndex struct {
	unread            value // most statuses name their recipient in full, and never ask
	byPhone, byUserID []listedContact
}

type listedContact struct {
	pipeline.Contact
	position int
	source   value
}

func comparePhones(a, b listedContact) int  { return strings.Compare(a.Phone, b.Phone) }
func compareUserIDs(a, b listedContact) int { return strings.Compare(a.UserID, b.UserID) }

func (x *contactIndex) load(contacts value) {
	if cap(x.byPhone) > keptValues {
		*x = contactIndex{}
	}
	x.unread, x.byPhone, x.byUserID = contacts, x.byPhone[:0], x.byUserID[:0]
}

func (x *contactIndex) index() {
	for source := range x.unread.items() {
		if contact := contactOf(source.get("wa_id"), source.get("user_id")); contact != (pipeline.Contact{}) {
			x.byPhone = append(x.byPhone, listedContact{contact, len(x.byPhone), source})
		}
	}
	x.unread, x.byUserID = nil, append(x.byUserID, x.byPhone...)
	if len(x.byPhone) > 1 {
		slices.SortStableFunc(x.byPhone, comparePhones)
		slices.SortStableFunc(x.byUserID, compareUserIDs)
	}
}

// find returns the first entry with the contact's phone, or if it has none, its user id.
func (x *contactIndex) find(contact pipeline.Contact) (listedContact, bool) {
	if x.unread != nil {
		x.index()
	}
	sorted, compare := x.byPhone, comparePhones
	if contact.Phone == "" {
		sorted, compare = x.byUserID, compareUserIDs
	}
	if len(sorted) > 0 && contact != (pipeline.Contact{}) {
		if i, ok := slices.BinarySearchFunc(sorted, listedContact{Contact: contact}, compare); ok {
			return sorted[i], true
		}
	}
	return listedContact{}, false
}

// only returns the one contact of a value, who wrote any message that names no author.
func (x *contactIndex) only() pipeline.Contact {
	if x.unread != nil {
		x.index()
	}
	if len(x.byPhone) != 1 {
		return pipeline.Contact{}
	}
	return x.byPhone[0].Contact
}

// complete supplies whichever id a contact lacks.
func (x *contactIndex) complete(contact pipeline.Contact) pipeline.Contact {
	if contact.Phone == "" || contact.UserID == "" {
		if listed, ok := x.find(contact); ok {
			return listed.Contact
		}
	}
	return contact
}
