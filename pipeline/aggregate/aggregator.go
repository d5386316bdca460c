package aggregate

import (
	"context"
	"fmt"
	"sync"
	"time"

	"capwatch/internal/format/folding"
)

const (
	// liveSpan is how far back the tick reaches. Older arrivals are a backlog.
	liveSpan = 5 * time.Minute
	// receiptOverlap is how late a receipt may become visible and still be noticed.
	receiptOverlap = time.Minute
)

// Aggregator decides what to count when. Tick and Sweep may run at the same
// time, each from one goroutine, and several aggregators may share a database.
type Aggregator struct {
	store    Store
	lateness time.Duration

	// Only Tick uses these, so they need no lock.
	live     live
	cursor   time.Time
	receipts map[int64]uint64 // how many were seen in each second of the overlap

	// Only Sweep uses these.
	settler     *settler // nil if the store keeps no folded messages
	full, quick lane

	mu        sync.Mutex
	ticked    bool
	waiting   work      // for the next full pass
	quickDue  bool      // recent facts have come since the last quick pass began
	counting  time.Time // the oldest backlog that a pass has taken, until it is in the windows
	rewritten time.Time // the oldest backlog that TakeRewritten has not returned
	stuck     bool
}

// work is what the tick leaves to a sweep. Each is the oldest such time, or zero.
type work struct {
	changed   time.Time // that gained anything
	backlog   time.Time // that may have gained messages which are in no window
	estimated time.Time // whose windows are not from a full pass
}

// New returns an aggregator that treats what was stored from resume on as new.
// It also finishes whatever an earlier one left.
func New(store Store, policy Policy, resume time.Time) *Aggregator {
	a := &Aggregator{store: store, lateness: policy.Lateness, live: live{store: store}, cursor: resume, receipts: map[int64]uint64{}}
	a.waiting.changed = time.Unix(0, 0)
	if folder, ok := store.(folding.Store); ok {
		a.settler, a.live.hasQuickPasses = newSettler(folder), true
	}
	return a
}

// Tick brings the last minutes up to date, and queues the rest for Sweep.
// After an error, the next call does the same work again.
func (a *Aggregator) Tick(ctx context.Context, now time.Time) error {
	arrivals, err := a.store.Arrivals(ctx, a.cursor.Add(-receiptOverlap))
	if err != nil {
		return fmt.Errorf("read receipts: %w", err)
	}
	var changed changes
	for _, arrival := range arrivals {
		if a.receipts[arrival.Second.Unix()] != arrival.Receipts {
			changed.note(arrival, now)
		}
	}
	refreshed, err := a.live.refresh(ctx, changed.liveFrom, now)
	if err != nil {
		return err
	}
	// Sweeps are queued only now, so that they start later than an estimate and replace it.
	a.queue(changed, refreshed, now)

	clear(a.receipts)
	if len(arrivals) > 0 {
		a.cursor = arrivals[len(arrivals)-1].Second
	}
	for _, arrival := range arrivals {
		if !arrival.Second.Before(a.cursor.Add(-receiptOverlap)) {
			a.receipts[arrival.Second.Unix()] = arrival.Receipts
		}
	}
	return nil
}

func (a *Aggregator) queue(changed changes, refreshed bool, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ticked = true
	a.quickDue = a.quickDue || !changed.liveFrom.IsZero()
	a.waiting.changed = earliest(a.waiting.changed, changed.oldest)
	a.waiting.backlog = earliest(a.waiting.backlog, changed.backlog)
	if refreshed {
		a.waiting.estimated = earliest(a.waiting.estimated, now.Add(-tickReach))
	}
}

// CaughtUp reports whether every message that Tick has heard of is in a window.
func (a *Aggregator) CaughtUp() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ticked && a.waiting.backlog.IsZero() && a.counting.IsZero()
}

// Stuck reports whether some sweep failed at its last step, so that its windows go stale.
func (a *Aggregator) Stuck() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stuck
}

// TakeRewritten returns, once, the oldest time whose windows a backlog has
// changed, or zero.
func (a *Aggregator) TakeRewritten() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	rewritten := a.rewritten
	a.rewritten = time.Time{}
	return rewritten
}
