package aggregate

import "time"

// lane is a queue of spans that are swept at one urgency. After each pass it
// rests in proportion to what the pass cost, so a small database is exact
// within seconds and a large one is never busy with sweeps alone.
type lane struct {
	restFactor time.Duration // rest this many times the pass's cost
	leastRest  time.Duration
	cycle      time.Duration // but start passes at least this often

	pending   []Span  // for the next pass
	chunks    []chunk // what is left of this one
	passing   bool
	failing   bool // its last step failed
	passFrom  time.Time
	cost      time.Duration
	restUntil time.Time
}

func (l *lane) add(spans ...Span) { l.pending = merge(append(l.pending, spans...)) }

func (l *lane) idle() bool { return !l.passing && len(l.pending) == 0 }

func (l *lane) due(now time.Time) bool {
	return l.passing || len(l.pending) > 0 && !now.Before(l.restUntil)
}

func (l *lane) finishPass(now time.Time) {
	l.restUntil = now.Add(max(l.leastRest, min(l.restFactor*l.cost, l.cycle-l.cost)))
	l.passing, l.cost = false, 0
}
