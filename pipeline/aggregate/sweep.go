package aggregate

import (
	"context"
	"time"
)

// A full pass scans every stored key, so it rests in proportion to their number. A small
// database is then exact within seconds, and a large one is never busy with passes alone.
const (
	restPerFact            = 5 * time.Microsecond
	leastRest, longestRest = 5 * time.Second, 45 * time.Minute
	// backlogHaste divides the rest while some messages are in no window.
	backlogHaste = 10
	// idleRest is how often a pass looks for what no receipt announces, such as another run's end.
	idleRest = 10 * time.Minute
	// A quick pass rests this many times as long as it took.
	quickRestFactor, leastQuickRest = 8, 3 * time.Second
)

// lane does one pass after another.
type lane struct {
	steps []step        // what is left of the present pass
	cost  time.Duration // of that pass, or else of the last
	ended time.Time
}

func (l *lane) start(first step) { l.steps, l.cost = []step{first}, 0 }

// Sweep does one bounded step of the most urgent work that is due, and reports
// whether there was any. After an error, the next call does that step again, or half of it.
func (a *Aggregator) Sweep(ctx context.Context, clock func() time.Time) (bool, error) {
	started := clock()
	l := a.claim(started)
	if l == nil {
		return false, nil
	}
	var err error
	l.steps, err = runFirst(ctx, l.steps)
	l.ended = clock()
	l.cost += l.ended.Sub(started)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.stuck = err != nil
	if l == &a.full && len(l.steps) == 0 && (a.settler == nil || !a.counting.Before(a.settler.progress.FoldedFrom)) {
		a.rewritten, a.counting = earliest(a.rewritten, a.counting), time.Time{}
	}
	return true, err
}

// claim returns the lane to work on, and starts a pass in it if one is due.
func (a *Aggregator) claim(now time.Time) *lane {
	a.mu.Lock()
	defer a.mu.Unlock()
	quickRested := now.Sub(a.quick.ended) >= max(leastQuickRest, quickRestFactor*a.quick.cost)
	switch {
	case !a.ticked: // the backlog is not known yet
		return nil
	case len(a.quick.steps) > 0:
		return &a.quick
	case a.quickDue && quickRested && a.isLarge():
		a.quickDue = false
		a.quick.start(a.quickPass(now))
		return &a.quick
	case len(a.full.steps) > 0:
		return &a.full
	case a.fullIsDue(now):
		a.full.start(a.fullPass(a.waiting, now))
		a.waiting, a.counting = work{}, earliest(a.counting, a.waiting.backlog)
		return &a.full
	}
	return nil
}

// isLarge reports whether the tick only estimates, and full passes are far apart.
func (a *Aggregator) isLarge() bool { return a.settler != nil && a.settler.facts >= exactBelowStored }

func (a *Aggregator) fullIsDue(now time.Time) bool {
	rested, rest := now.Sub(a.full.ended), 20*a.full.cost
	if a.settler != nil {
		rest = time.Duration(a.settler.facts) * restPerFact
		if a.settler.hasHistoryLeft() || rested >= max(idleRest, min(rest, longestRest)) {
			return true
		}
	}
	rest = min(max(rest, leastRest), longestRest)
	if !a.waiting.backlog.IsZero() {
		rest /= backlogHaste
	}
	return a.waiting != work{} && rested >= rest
}

func (a *Aggregator) fullPass(w work, now time.Time) step {
	if a.settler == nil {
		// A fact may belong to an earlier message, or pull a later one back to itself.
		return recompute(a.store, earliest(w.changed, w.estimated).Add(-a.lateness))
	}
	return func(ctx context.Context) ([]step, error) {
		steps, err := a.settler.fullPass(ctx, w.estimated, now)
		// Quick passes must get past this one's facts before it folds them, or they would overwrite it.
		if err == nil && a.isLarge() {
			a.quick.start(a.quickPass(now))
		}
		return steps, err
	}
}

func (a *Aggregator) quickPass(now time.Time) step {
	return func(ctx context.Context) ([]step, error) {
		steps, err := a.settler.quickPass(ctx, now)
		if steps != nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.waiting.estimated = earliest(a.waiting.estimated, now.Add(-tickReach))
		}
		return steps, err
	}
}
