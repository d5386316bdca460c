// Package aggregate keeps the windows equal to the fold of the facts.
//
// It never adds to a count. A message that gains a fact is folded again from all
// its facts, and its window is summed again from the folded messages. Both replace
// what was there, so repeats, replays and late facts need no special case.
package aggregate

import (
	"context"
	"time"
)

// Span is the time from From up to, but not including, To.
type Span struct{ From, To time.Time }

// Arrival sums the receipts that ingest wrote during one second.
type Arrival struct {
	Second   time.Time // by the database's clock
	Receipts uint64
	Opened   []time.Time
	Touched  []time.Time
}

// Volume is the number of facts dated in one minute.
type Volume struct {
	Minute time.Time
	Facts  uint64
}

// Store is the database, as the aggregator uses it. capwatch's own also keeps folded
// messages. With one that does not, a late fact has the lateness before it recomputed.
type Store interface {
	// Arrivals lists what ingest stored from since on, oldest first.
	Arrivals(ctx context.Context, since time.Time) ([]Arrival, error)
	// Volumes lists, in order, the minutes of span that have facts or windows.
	Volumes(ctx context.Context, span Span) ([]Volume, error)
	CountFacts(ctx context.Context) (uint64, error)
	// FactsByWindow counts, by Unix time, the facts dated in each 10 s window from since on.
	FactsByWindow(ctx context.Context, since time.Time) (map[int64]uint64, error)
	FrozenBefore(ctx context.Context) (time.Time, error)
	// Recompute replaces the 10 s windows of span, which is whole minutes.
	Recompute(ctx context.Context, span Span) error
	// Estimate is Recompute from the facts dated since or later. Its span may
	// start at any window. It counts no retries, and leaves out messages with only
	// deliveries and reads, which may belong further back, unless their account
	// reports no "sent".
	Estimate(ctx context.Context, span Span, since time.Time) error
	// RollUp replaces the hourly windows of span, which is whole hours, from the 10 s ones.
	RollUp(ctx context.Context, span Span) error
}

// hours widens a span to whole hours.
func (s Span) hours() Span {
	return Span{s.From.Truncate(time.Hour), s.To.Add(time.Hour - time.Nanosecond).Truncate(time.Hour)}
}

// onward is all time from start on. It does not stop at the clock, since how far
// ahead a fact may be dated is ingest's setting.
func onward(start time.Time) Span { return Span{start, endOfTime()} }

func endOfTime() time.Time { return time.Date(2106, time.January, 1, 0, 0, 0, 0, time.UTC) }
