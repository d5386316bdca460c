// Package webhook reads webhook bodies and send records into facts and events.
// It knows Meta's format and several providers', and tells them apart by shape.
// docs/formats.md describes each.
package webhook

import (
	"fmt"
	"strings"
	"time"

	"capwatch/pipeline"
)

// Span is the range of times that may be stored.
type Span struct {
	Oldest time.Time // an earlier fact is too old to keep; other events are kept
	Now    time.Time
}

// Decoder reads records into batches. It is for one goroutine. The strings that
// it produces may share memory with the record that they came from.
type Decoder struct {
	config    Config
	earliest  time.Time
	formats   []format
	stopWords stopWords
	parser    parser
	contacts  contactIndex
	callbacks callbacks
	usual     usualBodies

	knownNumbers map[pipeline.SendingNumber]bool
	lastNumber   pipeline.SendingNumber

	reading
}

// reading is the state of one call to Webhook or Send.
type reading struct {
	record        pipeline.Record
	valid         Span
	batch         *pipeline.Batch
	root          value // the record's own document
	rejectedBytes int
	embedding     int  // how many strings deep the current document lies
	undated       bool // a status had no time of its own
}

// NewDecoder returns a decoder with the given limits.
func NewDecoder(config Config) *Decoder {
	return &Decoder{
		config:       config,
		earliest:     time.Date(config.EarliestYear, time.January, 1, 0, 0, 0, 0, time.UTC),
		formats:      allFormats(),
		stopWords:    newStopWords(config.StopWords),
		parser:       newParser(config),
		knownNumbers: map[pipeline.SendingNumber]bool{},
	}
}

// Webhook appends to a batch all that a record of the webhooks topic holds.
// What cannot be read becomes a Reject, and what has no use is counted in
// Skipped. A sending number is appended only the first time that it is seen.
func (d *Decoder) Webhook(record pipeline.Record, valid Span, into *pipeline.Batch) {
	d.reading = reading{record: record, valid: valid, batch: into}
	if len(record.Value) <= d.config.MaxBodyBytes && d.readUsual() {
		return
	}
	if d.parseRecord((*parser).parseBody) {
		d.readDocument(d.root)
		d.learnUsual()
	}
}

// NeedsTime reports whether a body holds a status with no time of its own, which
// would be dated by its record.
func NeedsTime(body []byte) bool {
	d := NewDecoder(looseConfig(body))
	d.reading = reading{record: pipeline.Record{Value: body}, valid: Span{Now: time.Unix(lastUnixSecond, 0)}, batch: &pipeline.Batch{}}
	if d.parseRecord((*parser).parseBody) {
		d.readDocument(d.root)
	}
	return d.undated
}

// parseRecord parses the record into d.root, or else rejects it whole and returns false.
func (d *Decoder) parseRecord(parse func(*parser, []byte) (value, *fault)) bool {
	d.parser.reset()
	var f *fault
	if size, limit := len(d.record.Value), d.config.MaxBodyBytes; size > limit {
		f = &fault{reasonTooLarge, fmt.Sprintf("%d bytes is over the limit of %d (CAPWATCH_MAX_BODY_BYTES)", size, limit)}
	} else {
		d.root, f = parse(&d.parser, d.record.Value)
	}
	if f != nil {
		d.rejectRecord(f)
	}
	return f == nil
}

// Past this many, the decoder forgets the numbers it has seen. Repeats are harmless.
const maxKnownNumbers = 10_000

func (d *Decoder) noteNumber(sender pipeline.Sender, display string) {
	number := pipeline.SendingNumber{Sender: sender, DisplayNumber: display}
	if sender.Number == "" || display == "" || number == d.lastNumber {
		return
	}
	d.lastNumber = number
	if d.knownNumbers[number] {
		return
	}
	if len(d.knownNumbers) >= maxKnownNumbers {
		clear(d.knownNumbers)
	}
	// Copies, or the map would keep whole records alive.
	number.Account, number.Number = strings.Clone(sender.Account), strings.Clone(sender.Number)
	number.DisplayNumber = strings.Clone(display)
	d.knownNumbers[number] = true
	d.batch.Numbers = append(d.batch.Numbers, number)
}
