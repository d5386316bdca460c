package aggregate_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/format/folding"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is an aggregator on a real ClickHouse and a clock of the test's own.
type rig struct {
	t          *testing.T
	db         *store.Store
	aggregator *aggregate.Aggregator
	now        time.Time
	offset     int64 // of the next fact
}

// large makes the aggregator treat a database as too big for an exact tick.
type large struct{ aggregatedb.DB }

func (large) CountFacts(context.Context) (uint64, error) { return largeFacts, nil }

func (l large) State(ctx context.Context) (folding.State, error) {
	state, err := l.DB.State(ctx)
	state.Facts = largeFacts
	return state, err
}

const largeFacts = 11_000_000 // full passes are 55 s apart

func newRig(t *testing.T, wrap func(aggregatedb.DB) aggregate.Store) *rig {
	t.Parallel()
	db, err := store.Open(t.Context(), store.Config{DSN: testenv.ClickHouse(t)}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	r := &rig{t: t, db: db, now: time.Now()}
	r.restart(wrap)
	return r
}

func (r *rig) restart(wrap func(aggregatedb.DB) aggregate.Store) {
	r.aggregator = aggregate.New(wrap(aggregatedb.New(r.db)), settings.Defaults[aggregate.Policy](), time.Time{})
}

func asItIs(db aggregatedb.DB) aggregate.Store { return db }

// asPlain has only the released methods, as a store of someone else's would.
func asPlain(db aggregatedb.DB) aggregate.Store { return struct{ aggregate.Store }{db} }

func asLarge(db aggregatedb.DB) aggregate.Store { return large{db} }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// store inserts a batch with the receipt that ingest would give it.
func (r *rig) store(batch *pipeline.Batch) {
	r.t.Helper()
	opened, touched := map[time.Time]bool{}, map[time.Time]bool{}
	receipt := pipeline.Receipt{Topic: "webhooks", FirstOffset: r.offset}
	note := func(seen map[time.Time]bool, list *[]time.Time, t time.Time) {
		if !seen[t] {
			seen[t], *list = true, append(*list, t)
		}
	}
	for i := range batch.Facts {
		fact := &batch.Facts[i]
		fact.Origin = pipeline.Origin{Offset: r.offset}
		r.offset++
		if fact.Kind == pipeline.KindSend {
			receipt.Sends++
		} else {
			receipt.Statuses++
		}
		note(touched, &receipt.Touched, fact.Time.Truncate(time.Hour))
		if fact.Kind.Opens() {
			note(opened, &receipt.Opened, fact.Time.Truncate(time.Minute))
		}
	}
	for _, event := range batch.Templates {
		note(touched, &receipt.Touched, event.Time.Truncate(time.Hour))
	}
	batch.Receipts = []pipeline.Receipt{receipt}
	r.must(ingestdb.New(r.db).Insert(r.t.Context(), batch))
}

func (r *rig) tick() {
	r.t.Helper()
	r.must(r.aggregator.Tick(r.t.Context(), r.now))
}

// sweepAfter moves the clock on, and does all the sweeps that are then due.
func (r *rig) sweepAfter(wait time.Duration) {
	r.t.Helper()
	r.now = r.now.Add(wait)
	for {
		worked, err := r.aggregator.Sweep(r.t.Context(), func() time.Time { return r.now })
		r.must(err)
		if !worked {
			return
		}
	}
}

func everything() aggregate.Span {
	return aggregate.Span{From: time.Unix(0, 0), To: time.Now().Add(48 * time.Hour).Truncate(time.Hour)}
}
