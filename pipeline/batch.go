package pipeline

import "time"

// Record is one Kafka record. Value must not change afterwards, because the
// strings decoded from it may share its memory.
type Record struct {
	Origin Origin
	Time   time.Time // stands in for an event that has no time; may be zero
	Value  []byte
}

// Batch is everything read from some records, stored as one unit.
type Batch struct {
	Facts       []Fact
	Inbound     []InboundMessage
	Preferences []Preference
	Templates   []TemplateEvent
	Accounts    []AccountEvent
	Clicks      []LinkClick
	Numbers     []SendingNumber
	Rejects     []Reject
	// Skipped counts, by kind, the events that capwatch has no use for.
	Skipped map[string]int
	// Receipts are stored last, so a stored receipt proves that the rest is.
	Receipts []Receipt
}

// Receipt accounts for one partition's records in one batch. It also tells the
// aggregator which windows to recompute.
type Receipt struct {
	Topic       string
	Partition   int32
	FirstOffset int64
	LastOffset  int64
	Records     int
	Statuses    int
	Sends       int
	Events      int // everything else that was stored
	Skipped     int
	Rejected    int
	// Opened lists the minutes that gained a fact whose kind Opens.
	Opened []time.Time
	// Touched lists the hours that gained any fact or a template's category.
	Touched []time.Time
}
