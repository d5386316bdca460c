package detect

import (
	"slices"
	"time"

	"capwatch/pipeline"
)

const (
	// labelWait is how long unlabelled windows wait for their send records.
	labelWait = 2 * minute
	// sendsLagging is the lag beyond which they wait for longer.
	sendsLagging = 30 * time.Second
)

// signal says that a track's window is in trouble. The fold gives it again
// whenever it is rerun, so taking a signal twice must change nothing.
type signal struct {
	episode
	track    *track
	severity string
	runStart int64
	long     bool
	worst    *series // where most of the window's hits were
	over     bool    // a lasting episode has closed, in the window that ends at lastBad
	notice   *notice // for kindNotice
}

func newSignal(t *track, e *episode, severity string) signal {
	return signal{episode: *e, track: t, severity: severity, runStart: t.runStart, long: t.long(), worst: t.now.worst}
}

// expire closes a quiet alarm. An incident would wait days for more of a lasting one, so it is told.
func (t *track) expire(start int64, tests []cusum, signals []signal) []signal {
	was := t.alarm
	t.alarm.expire(start, tests)
	if was.open && !t.alarm.open && t.kind.lasting() {
		signals = append(signals, signal{episode: episode{since: was.since, lastBad: start}, track: t, over: true})
	}
	return signals
}

func (s *signal) subject() pipeline.Affected {
	return pipeline.Affected{Rule: s.track.kind.rule(), Scope: s.track.scope, Name: s.track.name}
}

// ownCampaign reports whether somebody has a campaign to pause.
func (s *signal) ownCampaign() bool { return s.track.scope == pipeline.ScopeCampaign && !s.long }

// mustWait reports whether send records may yet label the signal's messages.
func (s *signal) mustWait(clock int64, feed Feed) bool {
	lacksLabels := s.track.kind == kindUnlabelled || s.track.kind == kindLabels
	if !feed.Live || !lacksLabels {
		return false
	}
	if s.track.kind == kindUnlabelled && s.worst.account.lastSendRecord < clock-accountMemory {
		return false
	}
	if feed.SendsLag > sendsLagging {
		return clock < s.lastBad+longestHold
	}
	return clock < s.lastBad+labelWait
}

// release passes on the signals that have waited long enough.
func (d *Detector) release(clock int64, feed Feed) {
	d.waiting = slices.DeleteFunc(d.waiting, func(s signal) bool {
		if s.mustWait(clock, feed) {
			return false
		}
		d.take(s)
		return true
	})
}

// withdraw drops the waiting signals of windows that have left the fold.
func (d *Detector) withdraw(from int64) {
	d.waiting = slices.DeleteFunc(d.waiting, func(s signal) bool { return s.lastBad > from })
}
