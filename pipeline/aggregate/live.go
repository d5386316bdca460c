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
	// busyLive is the facts of the last six minutes from which the tick does not sum their hour.
	busyLive = 200_000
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
	// hasQuickPasses is whether those will sum the newest hour once the database is large.
	hasQuickPasses bool
	// counted is how many facts each window had when it was last refreshed.
	counted map[int64]uint64
	// A failure can arrive up to failureLag after its message, and so change a window that is
	// already estimated. recheckFrom is the oldest such window, or zero. To keep ticks cheap,
	// an estimate goes back that far only once in each window length.
	recheckFrom, lastRecheck time.Time
}

// refresh takes the oldest minute that gained facts, or zero, and reports whether it wrote anything.
func (l *live) refresh(ctx context.Context, changed, now time.Time) (bool, error) {
	recheckDue := now.Sub(l.lastRecheck) >= pipeline.WindowLength
	if changed.IsZero() && (l.recheckFrom.IsZero() || !recheckDue) {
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

	from, recheckFrom := l.recheckFrom, time.Time{}
	if !changed.IsZero() {
		from = earliest(from, changed.Add(-failureLag))
	}
	from = from.Truncate(time.Minute)
	if stored < exactBelowStored && sumFrom(counts, from) < exactBelowLive {
		err = l.store.Recompute(ctx, onward(from))
	} else {
		from, recheckFrom = l.estimateStart(counts, now, recheckDue)
		if from.IsZero() {
			return false, nil
		}
		err = l.store.Estimate(ctx, onward(from), from.Add(-estimateLookback))
	}
	// A busy hour of many accounts has millions of cells, and the detector needs only the 10 s windows.
	leftToQuickPass := l.hasQuickPasses && stored >= exactBelowStored && sumFrom(counts, time.Time{}) >= busyLive
	if err == nil && !leftToQuickPass {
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
	l.counted, l.recheckFrom = counts, recheckFrom
	if recheckFrom.IsZero() {
		l.lastRecheck = now
	}
	return true, nil
}

// estimateStart returns the first window to estimate, and the one to recheck from later. Zero is none.
func (l *live) estimateStart(counts map[int64]uint64, now time.Time, recheckDue bool) (from, recheckFrom time.Time) {
	var grown time.Time
	for window, facts := range counts {
		if before := l.counted[window]; facts > before+before/noticeableGrowth {
			grown = earliest(grown, time.Unix(window, 0))
		}
	}
	recheckFrom = l.recheckFrom
	if !grown.IsZero() {
		// The window that closed last is the next to be judged, so it gets its failures at once.
		closed := now.Truncate(pipeline.WindowLength).Add(-pipeline.WindowLength)
		from, recheckFrom = earliest(grown, closed), earliest(recheckFrom, grown.Add(-failureLag))
	}
	if recheckDue {
		return recheckFrom, time.Time{}
	}
	return from, recheckFrom
}

func sumFrom(counts map[int64]uint64, from time.Time) (sum uint64) {
	for window, facts := range counts {
		if window >= from.Unix() {
			sum += facts
		}
	}
	return sum
}
