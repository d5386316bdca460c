package detect

import (
	"slices"
	"time"

	"capwatch/pipeline"
)

// Feed is what the caller knows of the pipeline that fills the windows.
type Feed struct {
	// Live means that now is the real clock. It turns on PipelineBlind and the wait for late labels.
	Live       bool
	StoreDown  bool // the windows could not be read
	LagUnknown bool // Kafka could not be asked
	// How long the oldest unread record of each topic has waited.
	WebhooksLag, SendsLag time.Duration
	// WindowsLag is how long ago the windows were last brought up to date.
	WindowsLag time.Duration
	// Skew is how far behind the clock the arriving statuses are steadily dated. It is negative if they are ahead.
	Skew time.Duration
	// FirstInput is when ingest first stored anything, as far as is known. It may be zero.
	FirstInput time.Time
	// How many items ingest has lately stored, and how many refused.
	Accepted, Refused int64
}

// behind is how much of the clock to take off, so that what arrives now counts as happening now.
func (f Feed) behind() int64 { return int64(max(0, f.Skew) / time.Second) }

const (
	// farBehind is the lag at which ingest counts as stalled.
	farBehind = 5 * minute
	// storeDownGrace lets ClickHouse restart without a page.
	storeDownGrace = 2 * minute
	// statusWait is how long a send may go without any status.
	statusWait = 5 * minute
	// catchUp is how long windows take to fill after a stall.
	catchUp = 2 * minute
)

// feedFault is why the windows cannot be trusted.
type feedFault uint8

const (
	noFault feedFault = iota
	storeDown
	brokerDown
	webhooksBehind
	sendsBehind
	noStatuses
	clockSkewed
)

// feedWatch is the state of the PipelineBlind rule, which runs on the real clock.
type feedWatch struct {
	storeDownSince, lagUnknownSince int64
	unsettledUntil                  int64
	unanswered                      unanswered
	reason                          feedFault // the latest
	lag                             int64
	track                           track
}

// unanswered describes the newest sends that are old enough to have a status.
type unanswered struct {
	awaiting, sends int64
	oldest, newest  int64
}

// watchFeed moves the settled time on as far as the feed allows, and signals when it is blind.
func (d *Detector) watchFeed(clock int64, feed Feed) {
	w := &d.feed
	w.storeDownSince = trueSince(feed.StoreDown, w.storeDownSince, clock)
	w.lagUnknownSince = trueSince(feed.LagUnknown, w.lagUnknownSince, clock)
	w.unanswered = d.timeline.unanswered(clock - statusWait)
	lag := int64(max(feed.WebhooksLag, feed.SendsLag) / time.Second)

	// The grace periods only delay a new alert. One that is firing goes on at any sign of trouble.
	firing := slices.ContainsFunc(d.incidents.byAccount[pipeline.Unknown], func(in *incident) bool {
		return in.lead.Rule == pipeline.RulePipelineBlind && in.published.State == pipeline.StateFiring
	})
	reason, since := noFault, clock
	switch {
	case feed.StoreDown && (firing || clock >= w.storeDownSince+storeDownGrace):
		reason, since = storeDown, w.storeDownSince
	case feed.LagUnknown && (firing || clock >= w.lagUnknownSince+farBehind):
		reason, since = brokerDown, w.lagUnknownSince
	case feed.WebhooksLag >= farBehind*time.Second:
		reason, since = webhooksBehind, clock-lag
	case lag >= farBehind:
		reason, since = sendsBehind, clock-lag
	case feed.Skew != 0:
		reason, lag = clockSkewed, int64(feed.Skew/time.Second)
	case w.unanswered.awaiting > 0 && (firing || w.unanswered.newest > clock-statusWait-quietTime):
		reason, since = noStatuses, w.unanswered.oldest
	}

	if reason != noFault || feed.StoreDown || feed.LagUnknown {
		w.unsettledUntil = clock + catchUp
	}
	if clock >= w.unsettledUntil {
		d.settled = max(d.settled, clock-lag)
	}
	if reason == noFault {
		// Unanswered sends that merely grew old are no sign of recovery.
		if w.track.alarm.raised && (w.reason < noStatuses || d.timeline.hasStatuses(w.track.alarm.since)) {
			w.track.alarm.raised = false
		}
		return
	}
	w.reason, w.lag = reason, lag
	w.track.trackKey = trackKey{kind: kindFeed, account: pipeline.Unknown, scope: pipeline.ScopeAccount, name: pipeline.Unknown}
	w.track.alarm = episode{open: true, raised: true, since: since, openedAt: clock, lastBad: clock}
	w.track.now.worst = &series{Dimensions: pipeline.Dimensions{Template: pipeline.Unknown}}
	d.incidents.resolve(clock-judgeDelay-feed.behind(), d.settled)
	d.take(newSignal(&w.track, &w.track.alarm, pipeline.SeverityCritical))
}

// trueSince returns since when a condition has held, or zero.
func trueSince(holds bool, since, clock int64) int64 {
	switch {
	case !holds:
		return 0
	case since == 0:
		return clock
	}
	return since
}

// unanswered looks at the newest sends before a time. It is zero unless most lack a status.
func (t *timeline) unanswered(before int64) unanswered {
	const enough, fewest = 50, 20
	var u unanswered
	end, _ := t.search(before)
	start, _ := t.search(before - mutableSpan)
	for _, f := range slices.Backward(t.frames[start:end]) {
		if !f.hasSends {
			continue
		}
		for i := range f.cells {
			c := &f.cells[i]
			u.sends += int64(c.awaiting) + int64(c.withSend)
			if c.awaiting > 0 {
				u.awaiting += int64(c.awaiting)
				u.oldest, u.newest = f.start, max(u.newest, f.start)
			}
		}
		if u.sends >= enough {
			break
		}
	}
	if u.awaiting < fewest || 2*u.awaiting <= u.sends {
		return unanswered{}
	}
	return u
}

// hasStatuses reports whether any message from a time on has a status.
func (t *timeline) hasStatuses(from int64) bool {
	i, _ := t.search(from)
	return slices.ContainsFunc(t.frames[i:], func(f *frame) bool {
		return slices.ContainsFunc(f.cells, func(c cell) bool { return c.attempted > 0 })
	})
}
