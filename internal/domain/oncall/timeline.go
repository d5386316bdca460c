package oncall

import (
	"slices"
	"strings"
	"time"

	"capwatch/pipeline"
)

// The kinds of Event.
const (
	Fired        = "fired"
	Escalated    = "escalated"
	Reopened     = "reopened"
	CauseChanged = "cause"
	Joined       = "joined"
	Acknowledged = "acknowledged"
	Muted        = "muted"
	Unmuted      = "unmuted"
	Resolved     = "resolved"
)

// Event is one line of an alert's timeline.
type Event struct {
	AlertID string    `json:"-"`
	Time    time.Time `json:"time"`
	Event   string    `json:"event"`
	Detail  string    `json:"detail"`
}

// Incident is an alert with its history.
type Incident struct {
	pipeline.Alert
	Timeline []Event `json:"timeline"`
}

// Changes returns what has happened to an alert. before is the zero Alert if it was not open.
func Changes(before, after pipeline.Alert, now time.Time) (events []Event) {
	add := func(at time.Time, event, detail string) {
		events = append(events, Event{after.ID, at.UTC().Truncate(time.Second), event, detail})
	}
	switch wasOpen := before.State == pipeline.StateFiring; {
	case !wasOpen && now.Sub(after.FiredAt) > 5*time.Minute: // longer than a page is ever held
		add(now, Reopened, after.Cause)
	case !wasOpen:
		add(after.FiredAt, Fired, after.Cause)
	case before.Severity != after.Severity:
		add(after.FiredAt, Escalated, after.Cause)
	case before.CauseKind != after.CauseKind:
		add(now, CauseChanged, after.Cause)
	}
	had := map[pipeline.Affected]bool{subject(before): true, subject(after): before.ID == ""}
	for _, affected := range before.Affects {
		had[affected] = true
	}
	for _, affected := range append([]pipeline.Affected{subject(after)}, after.Affects...) {
		if !had[affected] {
			add(now, Joined, affected.Scope+" "+affected.Name+" ("+affected.Rule+")")
		}
	}
	if after.ResolvedAt != nil {
		add(*after.ResolvedAt, Resolved, after.Resolution)
	}
	return events
}

func subject(alert pipeline.Alert) pipeline.Affected {
	return pipeline.Affected{Rule: alert.Rule, Scope: alert.Scope, Name: alert.Name}
}

// History puts an alert's stored events and its mutes in order.
func History(alert pipeline.Alert, events []Event, mutes []Mute, now time.Time) Incident {
	// An alert that was found in history, or stored by an earlier release, has only its last state to go by.
	if !slices.ContainsFunc(events, func(e Event) bool { return e.Event == Fired }) {
		last := alert
		last.Cause = ""
		known := slices.DeleteFunc(Changes(pipeline.Alert{}, last, alert.FiredAt), func(e Event) bool {
			return slices.ContainsFunc(events, func(stored Event) bool { return stored.Event == e.Event && stored.Detail == e.Detail })
		})
		events = append(known, events...)
	}
	end := now
	if alert.ResolvedAt != nil {
		end = *alert.ResolvedAt
	}
	for _, m := range mutes {
		if !m.Covers(alert) || m.Since.After(end) || m.Until.Before(alert.FiredAt) {
			continue
		}
		events = append(events, Event{Time: m.Since, Event: Muted, Detail: strings.TrimSuffix(m.String()+": "+m.Note, ": ")})
		if !m.Until.After(end) {
			events = append(events, Event{Time: m.Until, Event: Unmuted, Detail: m.String()})
		}
	}
	order := []string{Fired, Reopened, Escalated, CauseChanged, Joined, Acknowledged, Muted, Unmuted, Resolved}
	slices.SortStableFunc(events, func(a, b Event) int {
		if !a.Time.Equal(b.Time) {
			return a.Time.Compare(b.Time)
		}
		return slices.Index(order, a.Event) - slices.Index(order, b.Event)
	})
	// Two aggregators record the same event a moment apart.
	events = slices.CompactFunc(events, func(a, b Event) bool {
		return a.Event == b.Event && a.Detail == b.Detail && a.Event != Acknowledged
	})
	return Incident{alert, events}
}

// PartOf returns the id of an alert's wider incident, or "".
func PartOf(alert pipeline.Alert) string {
	if alert.PartOf == nil {
		return ""
	}
	return *alert.PartOf
}
