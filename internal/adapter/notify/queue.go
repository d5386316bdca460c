package notify

import (
	"cmp"
	"sync"
	"time"

	"capwatch/pipeline"
)

// queue holds what one channel is owed.
type queue struct {
	repeat time.Duration // the channel's

	mu     sync.Mutex
	alerts map[string]*alertState
	// setAside are the alerts whose last post failed. They come back together, so
	// that one that the receiver refuses holds up no other, and pages still go first.
	setAside  map[string]bool
	retryAt   time.Time
	retryWait time.Duration
}

type delivery struct {
	alert    *pipeline.Alert
	lastSent *pipeline.Alert
	news     bool // otherwise a repeat
}

func (q *queue) post(alert pipeline.Alert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.alerts[alert.ID] == nil {
		q.alerts[alert.ID] = new(alertState)
	}
	q.alerts[alert.ID].update(&alert)
}

func (q *queue) resume(stored, lastSent, refused []pipeline.Alert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	sent, missed := byID(lastSent), byID(refused)
	for id, alert := range byID(stored) {
		if alert.Historical || q.alerts[id] != nil {
			continue
		}
		state := &alertState{lastSent: sent[id]}
		if missed[id] != nil {
			state.update(missed[id])
		}
		state.update(alert)
		q.alerts[id] = state
	}
}

func byID(alerts []pipeline.Alert) map[string]*pipeline.Alert {
	found := map[string]*pipeline.Alert{}
	for _, alert := range alerts {
		found[alert.ID] = &alert
	}
	return found
}

func (q *queue) pending() (pending int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, state := range q.alerts {
		if _, ok := state.pending(); ok {
			pending++
		}
	}
	return pending
}

// next returns the most urgent delivery that is due, and forgets alerts that resolved long ago.
func (q *queue) next(now time.Time) (first delivery, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.setAside) > 0 && !now.Before(q.retryAt) {
		clear(q.setAside)
		q.retryWait = longer(q.retryWait)
	}
	for id, state := range q.alerts {
		alert, news := state.pending()
		resolvedAt := state.latest.ResolvedAt
		if news || state.repeatDue(q.repeat, now) {
			if d := (delivery{alert, state.lastSent, news}); !q.setAside[id] && (!found || byUrgency(d, first) < 0) {
				first, found = d, true
			}
		} else if resolvedAt != nil && now.Sub(*resolvedAt) > RedeliveryWindow {
			delete(q.alerts, id)
		}
	}
	if !found && len(q.setAside) == 0 {
		q.retryWait = 0
	}
	return first, found
}

func byUrgency(a, b delivery) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.alert.FiredAt.Compare(b.alert.FiredAt), cmp.Compare(a.alert.ID, b.alert.ID))
}

// rank is lowest for what must go first.
func (d delivery) rank() int {
	resolved, platform := d.alert.State == pipeline.StateResolved, d.alert.Scope == pipeline.ScopePlatform
	rank := 0
	// In Alertmanager a platform alert inhibits its members, so it fires before them and resolves after them.
	for _, later := range [...]bool{!d.news, resolved, resolved && platform, d.alert.Severity != pipeline.SeverityCritical, d.alert.PartOf != nil, !platform} {
		rank *= 2
		if later {
			rank++
		}
	}
	return rank
}

func (q *queue) markSent(d delivery, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := q.alerts[d.alert.ID]
	state.sentAt = now
	if !d.news {
		return
	}
	state.lastSent = d.alert
	if state.missed != nil && !state.isNews(state.missed) {
		state.missed = nil
	}
}

func (q *queue) putAside(d delivery, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.setAside[d.alert.ID], q.retryAt = true, now.Add(longer(q.retryWait))
}

// newlyMissed returns the firing alerts that the channel has yet to accept, each once at a stage.
func (q *queue) newlyMissed() (missed []pipeline.Alert) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, state := range q.alerts {
		if state.missed != nil && state.refusedAs != stage(*state.missed) {
			state.refusedAs, missed = stage(*state.missed), append(missed, *state.missed)
		}
	}
	return missed
}
