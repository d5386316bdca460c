package aggregate

import (
	"context"
	"fmt"
	"time"

	"capwatch/pipeline"
)

const (
	// The tick is exact while the database, and the minutes to refresh, hold fewer facts than these.
	exactBelowStored = 10_000_000
	exactBelowLive   = 50_000
	// estimateLookback is how far an estimate searches for a message's earlier facts.
	estimateLookback = time.Hour
	// failureLag is how long after a message's start its failure usually comes.
	// Later ones are found by a sweep.
	failureLag = time.Minute
	// A window that has grown by less than one part in this many is left to a
	// sweep. Otherwise a few repeated webhooks would keep five busy minutes live.
	noticeableGrowth = 100
)

// live refreshes the newest windows, at a cost that follows the rate of
// messages and not the history.
type live struct {
	store Store
	// counted is how many facts each window had when it was last refreshed.
	counted map[int64]uint64
	// owed is where the windows begin that may have gained a slow failure.
	// Estimates go back there once a window, and no further than they must between.
	owed, paid time.Time
}

// refresh takes the oldest minute that gained facts, or zero, and reports whether it wrote anything.
func (l *live) refresh(ctx context.Context, changed, now time.Time) (bool, error) {
	pays := now.Sub(l.paid) >= pipeline.WindowLength
	if changed.IsZero() && (l.owed.IsZero() || !pays) {
		return false, nil
	}
	stored, err := l.store.CountFacts(ctx)
	if err != nil {
		return false, fmt.Errorf("count facts: %w", err)
	}
	counts, err := l.store.FactsByWindow(ctx, now.Add(-liveSpan-failureLag).Truncate(time.Minute))
	if err != nil {
		return false, fmt.Errorf("count the newest facts: %w", err)
	}

	from, owed := l.owed, time.Time{}
	if !changed.IsZero() {
		from = earliest(from, changed.Add(-failureLag))
	}
	if from = from.Truncate(time.Minute); stored < exactBelowStored && sumFrom(counts, from) < exactBelowLive {
		err = l.store.Recompute(ctx, onward(from))
	} else if from, owed = l.reach(counts, pays); from.IsZero() {
		return false, nil
	} else {
		err = l.store.Estimate(ctx, onward(from), from.Add(-estimateLookback))
	}
	if err == nil {
		err = l.store.RollUp(ctx, onward(from).hours())
	}
	if err != nil {
		return false, fmt.Errorf("refresh the live windows: %w", err)
	}

	for window := range counts {
		if window < from.Unix() {
			counts[window] = l.counted[window]
		}
	}
	if l.counted, l.owed = counts, owed; owed.IsZero() {
		l.paid = now
	}
	return true, nil
}

// reach returns the window at which an estimate starts, and what is owed after it. Zero is none.
func (l *live) reach(counts map[int64]uint64, pays bool) (from, owed time.Time) {
	var grown time.Time
	for window, facts := range counts {
		if before := l.counted[window]; facts > before+before/noticeableGrowth {
			grown = earliest(grown, time.Unix(window, 0))
		}
	}
	if owed = l.owed; !grown.IsZero() {
		from, owed = grown.Add(-pipeline.WindowLength), earliest(owed, grown.Add(-failureLag))
	}
	if pays {
		return owed, time.Time{}
	}
	return from, owed
}

func sumFrom(counts map[int64]uint64, from time.Time) (sum uint64) {
	for window, facts := range counts {
		if window >= from.Unix() {
			sum += facts
		}
	}
	return sum
}
