package ingest

import (
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
)

// bytesPerKeptRow is about what an event or a reject takes, beside its text, by the time it is sent.
const bytesPerKeptRow = 1024

// batch is a pipeline.Batch being filled, with a receipt for each partition.
type batch struct {
	pipeline.Batch       // its Facts are only those not yet packed
	facts          Facts // the packed ones

	rows, packedBytes, keptBytes int
	periods                      map[period]struct{} // what the receipts already list
	skipped                      map[string]int      // Skipped holds only the present record's, until seal
	last                         int                 // the receipt of the previous record
}

func newBatch(facts Facts) *batch {
	return &batch{Batch: pipeline.Batch{Skipped: map[string]int{}}, facts: facts, periods: map[period]struct{}{}, skipped: map[string]int{}}
}

// period is a minute or an hour in one receipt.
type period struct {
	receipt, seconds int32
	start            int64
}

// mark is the size of a batch before a record was decoded into it.
type mark struct{ facts, inbound, preferences, templates, accounts, clicks, rejects int }

func (b *batch) mark() mark {
	return mark{len(b.Facts), len(b.Inbound), len(b.Preferences), len(b.Templates), len(b.Accounts), len(b.Clicks), len(b.Rejects)}
}

func (m mark) events() int { return m.inbound + m.preferences + m.templates + m.accounts + m.clicks }
func (m mark) others() int { return m.events() + m.rejects }

// rewind undoes the decoding of a record. Numbers stay, since the decoder gives each only once.
func (b *batch) rewind(to mark) {
	b.Facts, b.Inbound, b.Preferences = b.Facts[:to.facts], b.Inbound[:to.inbound], b.Preferences[:to.preferences]
	b.Templates, b.Accounts, b.Clicks = b.Templates[:to.templates], b.Accounts[:to.accounts], b.Clicks[:to.clicks]
	b.Rejects = b.Rejects[:to.rejects]
	clear(b.Skipped)
}

// account enters in its partition's receipt all that a record added.
func (b *batch) account(record pipeline.Record, before mark) {
	after, receipt := b.mark(), b.receiptFor(record.Origin)
	receipt.Records++
	// A partition that is lost and regained is read again from its last commit.
	receipt.FirstOffset = min(receipt.FirstOffset, record.Origin.Offset)
	receipt.LastOffset = max(receipt.LastOffset, record.Origin.Offset)
	receipt.Events += after.events() - before.events()
	receipt.Rejected += after.rejects - before.rejects

	for i := before.facts; i < after.facts; i++ {
		fact := &b.Facts[i]
		if fact.Kind == pipeline.KindSend {
			receipt.Sends++
		} else {
			receipt.Statuses++
		}
		if fact.Kind.Opens() {
			b.list(&receipt.Opened, fact.Time, 60)
		}
		b.list(&receipt.Touched, fact.Time, 3600)
	}
	for _, event := range b.Templates[before.templates:] {
		if event.Change != pipeline.TemplateStatus && event.Change != pipeline.TemplateQuality {
			b.list(&receipt.Touched, event.Time, 3600)
		}
	}
	if len(b.Skipped) > 0 {
		for kind, n := range b.Skipped {
			receipt.Skipped += n
			b.skipped[kind] += n
		}
		clear(b.Skipped)
	}

	b.rows += after.facts - before.facts + after.others() - before.others()
	if kept := after.others() - before.others(); kept > 0 {
		b.keptBytes += len(record.Value) + kept*bytesPerKeptRow
	}
	for i := before.rejects; i < after.rejects; i++ {
		b.Rejects[i].Time = record.Time
		b.keptBytes += len(b.Rejects[i].Body)
	}
}

func (b *batch) receiptFor(origin pipeline.Origin) *pipeline.Receipt {
	if len(b.Receipts) == 0 || !covers(&b.Receipts[b.last], origin) {
		b.last = slices.IndexFunc(b.Receipts, func(r pipeline.Receipt) bool { return covers(&r, origin) })
		if b.last < 0 {
			b.last = len(b.Receipts)
			b.Receipts = append(b.Receipts, pipeline.Receipt{Topic: origin.Topic, Partition: origin.Partition, FirstOffset: origin.Offset})
		}
	}
	return &b.Receipts[b.last]
}

func covers(receipt *pipeline.Receipt, origin pipeline.Origin) bool {
	return receipt.Partition == origin.Partition && receipt.Topic == origin.Topic
}

// list adds the period that holds at to a list of the present receipt, once.
func (b *batch) list(starts *[]time.Time, at time.Time, seconds int32) {
	start := at.Unix() - at.Unix()%int64(seconds)
	if n := len(*starts); n > 0 && (*starts)[n-1].Unix() == start {
		return
	}
	key := period{int32(b.last), seconds, start}
	if _, listed := b.periods[key]; !listed {
		b.periods[key] = struct{}{}
		*starts = append(*starts, time.Unix(start, 0).UTC())
	}
}

// pack enriches the waiting facts, and moves them into the compact form.
func (b *batch) pack(enricher *enrich.Enricher) {
	enricher.Enrich(&pipeline.Batch{Facts: b.Facts})
	b.facts.Add(b.Facts)
	b.packedBytes = b.facts.Bytes()
	clear(b.Facts) // their strings would keep whole fetches alive
	b.Facts = b.Facts[:0]
}

// seal readies the batch for the store.
func (b *batch) seal(enricher *enrich.Enricher) {
	b.pack(enricher)
	enricher.Enrich(&b.Batch)
	b.Skipped = b.skipped
	for _, receipt := range b.Receipts {
		slices.SortFunc(receipt.Opened, time.Time.Compare)
		slices.SortFunc(receipt.Touched, time.Time.Compare)
	}
}

// reset keeps only the room for packed facts.
func (b *batch) reset() {
	b.facts.Reset()
	*b = *newBatch(b.facts)
}
