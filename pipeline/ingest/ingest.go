// Package ingest moves records into the store, at least once.
//
// One goroutine decodes the next batch while another stores the last. Batches
// are stored in the order read and never dropped, and each is committed only
// after it is stored. So everything before a committed offset is in the store.
// There are two batches in all, which bounds memory during an outage.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/webhook"
)

// Config bounds a batch.
type Config struct {
	BatchRows     int           `env:"INGEST_BATCH_ROWS" envDefault:"250000" doc:"Ingest stores a batch once it has this many rows."`
	BatchBytes    int           `env:"INGEST_BATCH_BYTES" envDefault:"33554432" doc:"Ingest stores a batch once it takes this many bytes of memory."`
	FlushInterval time.Duration `env:"INGEST_FLUSH_INTERVAL" envDefault:"1s" doc:"Ingest stores a batch this long after its first record, or once the batch before it is stored. A batch of a backlog may fill for four times as long."`
	StopTimeout   time.Duration `env:"INGEST_STOP_TIMEOUT" envDefault:"8s" doc:"How long a stopping ingest tries to store what it has read. The rest is read again after a restart."`
}

// Validate refuses limits under which no batch could fill.
func (c Config) Validate() error {
	var name string
	switch {
	case c.BatchRows <= 0:
		name = "CAPWATCH_INGEST_BATCH_ROWS"
	case c.BatchBytes <= 0:
		name = "CAPWATCH_INGEST_BATCH_BYTES"
	case c.FlushInterval <= 0:
		name = "CAPWATCH_INGEST_FLUSH_INTERVAL"
	default:
		return nil
	}
	return &pipeline.SettingError{Name: name, Problem: "it must be above zero", Fix: "raise it or unset it"}
}

// Source is a consumer of both topics. Poll and Commit are called concurrently.
type Source interface {
	// Poll waits for records, or returns none once ctx ends. They are valid until
	// the next call, and their values for ever. It may return records and an error.
	// A nil value marks an offset that holds no data.
	Poll(ctx context.Context) ([]pipeline.Record, error)
	// Commit records that each receipt's partition is stored up to its last offset.
	Commit(ctx context.Context, receipts []pipeline.Receipt) error
}

// Store keeps batches. Storing one twice must change no count.
type Store interface {
	Insert(ctx context.Context, batch *pipeline.Batch) error
	NewFacts() Facts
	FrozenBefore(ctx context.Context) (time.Time, error)
}

// Facts gathers a batch's facts in the store's own compact form, so that their
// records can be freed and a batch can be large.
type Facts interface {
	Add(facts []pipeline.Fact)
	// Bytes is about how much memory the added facts take.
	Bytes() int
	// Insert stores all that was added, if anything, and keeps it for another try.
	Insert(ctx context.Context) error
	Reset()
}

// Step names something that ingest retries until it works.
type Step string

// The steps. Their words are the values of a metric's label.
const (
	StepPoll    Step = "poll"
	stepHorizon Step = "horizon"
	stepInsert  Step = "insert"
	stepCommit  Step = "commit"
)

// Observer is told what happens, from two goroutines.
type Observer interface {
	// Tried reports each attempt at a step; err is nil if it worked.
	Tried(step Step, err error)
	// Stored reports a batch without its facts. It is valid only during the call.
	Stored(batch *pipeline.Batch, took time.Duration)
}

// Loop is one ingest process. Every field is required.
type Loop struct {
	Config     Config
	Source     Source
	SendsTopic string // any other topic holds webhooks
	Decoder    *webhook.Decoder
	Enricher   *enrich.Enricher
	Store      Store
	Observer   Observer
}

// Run works until ctx ends, then stores what it has read and returns nil. It
// waits out any outage, and fails only on a *pipeline.SettingError or when
// Config.StopTimeout passes.
func (l Loop) Run(ctx context.Context) error {
	// Storing outlives ctx by the stop timeout.
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(l.Config.StopTimeout, giveUp) })()

	empty, filled := make(chan *batch, 2), make(chan *batch, 2)
	empty <- newBatch(l.Store.NewFacts())
	empty <- newBatch(l.Store.NewFacts())

	group, lasting := errgroup.WithContext(lasting)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	group.Go(func() error {
		defer close(filled)
		return (&reader{Loop: l}).run(reading, empty, filled)
	})
	group.Go(func() error {
		defer stopReading()
		for b := range filled {
			if err := l.store(lasting, b); err != nil {
				return err
			}
			b.reset()
			empty <- b
		}
		return nil
	})
	err := group.Wait()
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("stopped after %s with a batch uncommitted; nothing is lost, since it will be read again", l.Config.StopTimeout)
	}
	return err
}

func (l Loop) store(ctx context.Context, b *batch) error {
	started := time.Now()
	// Each part is retried alone, so that a fault in one does not repeat the others.
	events := b.Batch
	events.Receipts = nil
	for _, insert := range []func(context.Context) error{
		func(ctx context.Context) error { return l.Store.Insert(ctx, &events) },
		b.facts.Insert,
		func(ctx context.Context) error { return l.Store.Insert(ctx, &pipeline.Batch{Receipts: b.Receipts}) },
	} {
		if err := l.retry(ctx, stepInsert, insert); err != nil {
			return err
		}
	}
	l.Observer.Stored(&b.Batch, time.Since(started))
	return l.retry(ctx, stepCommit, func(ctx context.Context) error { return l.Source.Commit(ctx, b.Receipts) })
}
