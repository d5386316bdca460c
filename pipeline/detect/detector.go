// Package detect turns windows of message counts into alerts. It does no I/O
// and reads no clock, so live runs, replays and benchmarks share it.
//
// It has two halves. The first is a fold over windows in event time, which
// learns what is usual and gives a signal for each window in trouble. When a
// window changes, the fold is undone back to it and run again, so its result
// depends on the windows alone. The second half gathers signals into
// incidents, which are never undone, because a page cannot be taken back.
package detect

import (
	"maps"
	"time"

	"capwatch/pipeline"
)

// Times inside the package are Unix seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	windowLength = int64(pipeline.WindowLength / time.Second)
	// judgeDelay lets a window's failures arrive, which trail their "sent".
	judgeDelay = 10
	// mutableSpan is how far behind the settled time windows may still change.
	mutableSpan = 2 * hour
	// longestHold bounds memory when the feed stays behind.
	longestHold = day
	// maxClockSkew is how far ahead of the clock an event may be dated.
	maxClockSkew = hour
)

// Detector judges windows. It is not safe for concurrent use.
//
// A Judge's result may repeat an alert, so notify by this rule: an alert is
// news the first time that its ID is seen firing at its Severity. One that
// fires again after resolving has reopened. It keeps its ID and FiredAt, and
// must not notify again. A Historical alert is never firing.
type Detector struct {
	config Config

	timeline  timeline
	index     seriesIndex
	history   history
	incidents incidents
	feed      feedWatch
	input     inputWatch
	notices   noticeBoard
	badSince  map[*track]int64 // when the open windows first called for a stop
	stops     map[trackKey]*earlyStop

	touched   []*track // the tracks with messages in the frame being folded
	waiting   []signal // signals that late labels may yet withdraw, oldest first
	baselines map[baselineKey]pipeline.Baseline

	// settled is the time up to which the windows are believed complete.
	settled int64
	// unlearnedFrom is the first learning step skipped because of lag, or zero.
	unlearnedFrom int64
	// learnedTo is how far Learn has run the clock.
	learnedTo int64
}

// New returns a detector that knows nothing. The zero Config is the default one, without links.
func New(config Config) *Detector {
	d := &Detector{
		config:    config,
		index:     seriesIndex{rules: config.Rules, usResumed: config.USResumed, series: map[pipeline.Dimensions]*series{}},
		history:   history{leniency: config.leniency(), apart: config.AccountsApart},
		incidents: incidents{apart: config.AccountsApart, byID: map[string]*incident{}, byAccount: map[string][]*incident{}},
		baselines: map[baselineKey]pipeline.Baseline{},
		notices:   noticeBoard{known: map[notice]bool{}},
	}
	d.incidents.index = &d.index
	d.SetNotices(config.Notices)
	return d
}

// Observe replaces one window whole; without cells it is now empty. Windows
// may come in any order. Those before Mutable are ignored. The cells are not kept.
func (d *Detector) Observe(window pipeline.Window) {
	start := floor(window.Start.Unix(), windowLength)
	if start < d.timeline.frozenBefore {
		return
	}
	if undoneFrom, changed := d.timeline.replace(start, d.index.reduce(start, window.Cells)); changed {
		d.withdraw(undoneFrom)
	}
}

// Mutable returns the start of the oldest window that Observe accepts. It
// trails the clock by over two hours, and by up to a day while the feed is behind.
func (d *Detector) Mutable() time.Time { return instant(d.timeline.frozenBefore) }

// Restore tells the detector of alerts raised before, by itself or by another
// aggregator, so that it carries them on and does not raise them again. Call it
// before Learn, with every alert that is firing or overlaps the history.
func (d *Detector) Restore(stored []pipeline.Alert) {
	for _, alert := range stored {
		d.incidents.restore(alert)
	}
}

// Learn takes history in ascending order, before the first Judge, and judges it
// in event time. That Judge returns the incidents that Restore did not name.
func (d *Detector) Learn(window pipeline.Window) {
	d.Observe(window)
	// The newest windows are left to Judge: only it knows which have closed.
	clock := floor(window.Start.Unix()-maxClockSkew, blockLength)
	if clock > d.learnedTo {
		d.learnedTo = clock
		d.advanceHistory(clock)
	}
}

// Judge judges every window that ended at least ten seconds before now, and
// returns the alerts that are new or changed. An alert whose numbers alone have
// changed is returned at most once a minute.
func (d *Detector) Judge(now time.Time, feed Feed) []pipeline.Alert {
	clock := now.Unix()
	if feed.Live {
		d.watchFeed(clock, feed)
		d.watchInput(clock, feed)
	} else {
		d.settled = max(d.settled, clock)
	}
	d.advance(clock, feed)
	alerts := d.publish(clock, feed.behind())
	d.forget(clock)
	return alerts
}

// advanceHistory runs the clock over windows that are complete, and publishes no alert.
func (d *Detector) advanceHistory(clock int64) {
	d.settled = max(d.settled, clock)
	d.advance(clock, Feed{})
	d.diagnoseBefore(clock - judgeDelay)
	d.forget(clock)
}

// advance folds the closed windows and passes their signals to the incidents.
func (d *Detector) advance(clock int64, feed Feed) {
	if d.unlearnedFrom != 0 && d.unlearnedFrom <= d.settled {
		d.withdraw(d.timeline.rewind(d.unlearnedFrom))
		d.unlearnedFrom = 0
	}
	d.release(clock, feed)
	judgedTo := clock - judgeDelay
	for frame := d.timeline.next(judgedTo); frame != nil; frame = d.timeline.next(judgedTo) {
		if !feed.Live && frame.start >= d.history.block+blockLength {
			d.diagnoseBefore(frame.start)
		}
		d.takeNotices(frame.start)
		d.incidents.resolve(frame.start, d.settled)
		for _, s := range d.fold(frame) {
			if s.mustWait(clock, feed) {
				d.waiting = append(d.waiting, s)
			} else {
				d.take(s)
			}
		}
	}
	d.takeNotices(clock)
	d.incidents.resolve(judgedTo-feed.behind(), d.settled)
}

// diagnoseBefore diagnoses history as of the end of each incident's block, while its windows are at hand.
// A later moment would depend on when other accounts have sent.
func (d *Detector) diagnoseBefore(at int64) {
	for _, in := range d.incidents.all {
		if in.lastBad <= floor(at, blockLength) {
			d.diagnose(in)
		}
	}
}

// take diagnoses a new incident at once, so that its first cause rests on nothing later.
func (d *Detector) take(s signal) {
	for _, in := range d.incidents.take(s) {
		if in.firstCause == "" {
			d.diagnose(in)
		}
	}
}

// forget freezes old windows and drops what nothing refers to any more.
func (d *Detector) forget(clock int64) {
	before := floor(max(min(d.settled, clock), clock-longestHold)-mutableSpan, blockLength)
	d.timeline.dropOldJournals(clock)
	if before <= d.timeline.frozenBefore {
		return
	}
	newHour := floor(before, hour) > d.timeline.frozenBefore
	for _, f := range d.timeline.freeze(before) {
		for i := range f.cells {
			c := &f.cells[i]
			c.account.volume.add(f.start, c.attempted)
		}
	}
	if newHour {
		d.index.forget(before, d.incidents.openTracks())
		d.history.forget(before)
		d.incidents.forget(before)
		maps.DeleteFunc(d.notices.known, func(n notice, _ bool) bool { return n.at < before-accountMemory })
	}
}

func floor(t, step int64) int64 { return t - (t%step+step)%step }

func instant(t int64) time.Time { return time.Unix(t, 0).UTC() }
