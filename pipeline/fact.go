// Package pipeline holds the types that capwatch's stages exchange. Neither it
// nor the packages below it import a driver.
package pipeline

import "time"

// Unknown names a missing label in windows and in every output. Facts leave a
// missing label empty instead.
const Unknown = "(unknown)"

// Kind is what a fact says about its message. The values are bits, so a
// message's outcome is the OR of its facts, whatever their order or repeats.
type Kind uint8

// The kinds of fact. The values are stored, and so are fixed.
const (
	KindOther     Kind = 0 // a status word that counts as nothing
	KindSend      Kind = 1 // the sender's own record
	KindSent      Kind = 2
	KindDelivered Kind = 4
	KindRead      Kind = 8 // read or played
	KindFailed    Kind = 16
)

// KindOf returns the kind of one of Meta's status words.
func KindOf(status string) Kind {
	switch status {
	case "sent":
		return KindSent
	case "delivered":
		return KindDelivered
	case "read", "played":
		return KindRead
	case "failed":
		return KindFailed
	}
	return KindOther
}

// Opens reports whether a fact of this kind is dated near its message's start.
// Deliveries and reads may come days later.
func (k Kind) Opens() bool { return k&(KindSend|KindSent|KindFailed) != 0 }

// Origin locates the Kafka record that something was read from.
type Origin struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Sender is the business side of an event.
type Sender struct {
	Account string // the WhatsApp Business Account id
	Number  string // the phone number id
}

// Contact is the person on the other side. All of it is personal data.
type Contact struct {
	Phone  string // digits, as received
	UserID string // the business-scoped user id
	// Person is set by enrichment. It is the same for every spelling of one
	// phone, and zero when there is neither a phone nor a user id.
	Person uint64
}

// Labels are what the sender says about a message.
type Labels struct {
	Template, Language, Category, Campaign, Segment, Journey string
}

// Listed are the labels that the template catalogue and the segment list gave
// at ingest. They rank below Labels. Category and Language describe this
// fact's own template, and apply only if that template wins.
type Listed struct {
	Category, Language, Segment string
}

// Fact is one status or one send record.
type Fact struct {
	Sender
	Contact
	MessageID string
	Member    string // in a group, the member's phone or else user id
	Kind      Kind
	Status    string // Meta's word; for a send record, empty or "held"
	Time      time.Time
	Code      uint32 // the first error as Meta's code, or zero
	Billed    string // pricing.category
	Callback  string // biz_opaque_callback_data; read for labels, never stored
	Labels    Labels // from the send record, or for a status from Callback
	Listed    Listed
	Country   string // ISO 3166-1 alpha-2
	Origin    Origin
}
