// Package platform makes one page of an event on many accounts. It stands between
// the detector, which judges each account alone, and those who store and deliver alerts.
package platform

import (
	"slices"
	"time"

	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// together is how far apart in time two accounts' troubles may be and still be one.
const together = 10 * time.Minute

// Grouper follows the firing alerts. It is not safe for concurrent use.
type Grouper struct {
	links detect.Config
	rules []*ruleState
}

// ruleState is all that is known of one rule. A platform incident is of one rule.
type ruleState struct {
	rule      string
	firing    []*entry // oldest first
	byID      map[string]*entry
	incidents []*incident // oldest first; several only if two aggregators have disagreed
	gate      gate
}

// entry is one account's firing alert.
type entry struct {
	alert    pipeline.Alert // as the detector last gave it
	partOf   *incident
	raisedAt time.Time // when it fired, escalated or reopened; zero once it has left an incident
	paging   bool      // it was last passed on as a page
	waiting  time.Time // since when the gate has held it
	changed  bool      // since it was last passed on
}

// Fleet is whose accounts there are.
type Fleet struct {
	Directory *business.Directory // with none, no alert is changed or held
	Senders   *Senders
}

// NewGrouper returns a grouper whose alerts link to what links names.
func NewGrouper(links detect.Config) *Grouper {
	g := &Grouper{links: links}
	for _, rule := range []string{pipeline.RuleCappedRateSpike, pipeline.RuleCappedNonMarketing, pipeline.RuleDeliveryOutage} {
		g.rules = append(g.rules, &ruleState{rule: rule, byID: map[string]*entry{}})
	}
	return g
}

// stateOf returns nil for an alert that can have no part in a platform incident.
func (g *Grouper) stateOf(alert pipeline.Alert) *ruleState {
	for _, r := range g.rules {
		if r.rule == alert.Rule && alert.Account != pipeline.Unknown && !detect.IsPart(alert) {
			return r
		}
	}
	return nil
}

// Restore takes up the recent stored alerts, oldest first.
func (g *Grouper) Restore(stored []pipeline.Alert) {
	incidents := map[string]*incident{}
	for _, alert := range stored {
		if r := g.stateOf(alert); r != nil && alert.Scope == pipeline.ScopePlatform && alert.State == pipeline.StateFiring {
			incidents[alert.ID] = restoredIncident(alert)
			r.incidents = append(r.incidents, incidents[alert.ID])
		}
	}
	for _, alert := range stored {
		r := g.stateOf(alert)
		if r == nil || alert.Scope == pipeline.ScopePlatform {
			continue
		}
		var in *incident
		if alert.PartOf != nil {
			in = incidents[*alert.PartOf]
		}
		if in != nil {
			in.members[alert.ID] = alert
		}
		if alert.State == pipeline.StateFiring {
			e := r.note(alert, alert.FiredAt)
			// One whose incident is not there is passed on again, as the page that it then is.
			e.partOf, e.paging, e.changed = in, isPage(alert), in == nil && alert.PartOf != nil
			if e.paging {
				r.gate.note(alert.Account, alert.FiredAt)
			}
		}
	}
}

// Take returns what to store and deliver, in order, given the alerts that are new or
// changed. Call it on every judgement, even with none: a page that it has held may be due.
func (g *Grouper) Take(changed []pipeline.Alert, fleet Fleet, now time.Time) (out []pipeline.Alert) {
	now = now.UTC().Truncate(time.Second)
	var historical []pipeline.Alert
	for _, alert := range changed {
		switch r := g.stateOf(alert); {
		case alert.Historical:
			historical = append(historical, alert)
		case r == nil || (alert.State == pipeline.StateResolved && r.byID[alert.ID] == nil):
			out = append(out, owned(alert, fleet.Directory))
		case alert.State == pipeline.StateResolved:
			out = append(out, r.end(alert, fleet.Directory)...)
		default:
			r.note(alert, now)
		}
	}
	for _, r := range g.rules {
		r.group(fleet, now)
		members := r.passOn(fleet.Directory, now)
		// A platform alert must be there before its members, and stay until after them.
		out = slices.Concat(r.describeIncidents(g.links, fleet.Directory, now), out, members, r.endIncidents(g.links, fleet.Directory, now))
	}
	if historical != nil {
		for _, alert := range Replay(g.links, historical, fleet).Alerts {
			alert.Historical = true
			out = append(out, alert)
		}
	}
	return out
}

// Firing returns the accounts' alerts as the detector last gave them, held or not.
func (g *Grouper) Firing() (alerts []pipeline.Alert) {
	for _, r := range g.rules {
		for _, e := range r.firing {
			alerts = append(alerts, e.alert)
		}
	}
	return alerts
}

func (r *ruleState) note(alert pipeline.Alert, now time.Time) *entry {
	e := r.byID[alert.ID]
	if e == nil {
		e = new(entry)
		r.firing, r.byID[alert.ID] = append(r.firing, e), e
	}
	if e.alert.Severity != alert.Severity {
		e.raisedAt = now
	}
	e.alert, e.changed = alert, true
	return e
}

func (r *ruleState) end(resolved pipeline.Alert, directory *business.Directory) (out []pipeline.Alert) {
	e := r.byID[resolved.ID]
	if !e.waiting.IsZero() { // it must not resolve without having fired
		e.partOf = nil
		out = append(out, e.pass(directory))
	}
	e.alert = resolved
	delete(r.byID, resolved.ID)
	r.firing = slices.DeleteFunc(r.firing, func(other *entry) bool { return other == e })
	return append(out, e.pass(directory))
}

// group opens a platform incident if one is due, and gives it what has lately been raised.
func (r *ruleState) group(fleet Fleet, now time.Time) {
	var loose, critical []*entry
	for _, e := range r.firing {
		recent := e.partOf == nil && now.Sub(e.raisedAt) <= together
		if recent {
			loose = append(loose, e)
		}
		if e.critical() && (recent || e.partOf != nil) {
			critical = append(critical, e)
		}
	}
	toOpen := quorum(fleet.Senders.count(now))
	if len(r.incidents) == 0 {
		if lastWide(critical, toOpen, fleet.Directory).IsZero() {
			return
		}
		r.incidents = append(r.incidents, newIncident(r.rule, now))
	}
	newest := r.incidents[len(r.incidents)-1]
	// Half of a small incident keeps it going, so that one account's pause does not make pages of the rest.
	wide := lastWide(critical, max(fewestBusinesses, min(toOpen, len(newest.members)/2)), fleet.Directory)
	for _, in := range r.incidents {
		if wide.After(in.lastWide) {
			in.lastWide = wide
		}
	}
	for _, e := range loose {
		if newest.covers(e.alert) {
			e.partOf, e.changed = newest, true
		}
	}
}

// passOn returns the accounts' alerts that have changed, except for pages that the gate holds.
func (r *ruleState) passOn(directory *business.Directory, now time.Time) (out []pipeline.Alert) {
	for _, e := range r.firing {
		outlasts := e.partOf != nil && !e.partOf.covers(e.alert)
		if e.critical() && !e.paging && (e.partOf == nil || outlasts) {
			if e.waiting.IsZero() {
				e.waiting = now
			}
			if directory != nil && r.gate.holds(e.alert.Account, e.waiting, now) {
				continue
			}
			r.gate.note(e.alert.Account, now)
		}
		if outlasts {
			e.partOf, e.raisedAt, e.changed = nil, time.Time{}, true
		}
		if e.changed {
			out = append(out, e.pass(directory))
		}
	}
	return out
}

func (e *entry) critical() bool { return e.alert.Severity == pipeline.SeverityCritical }

func (e *entry) pass(directory *business.Directory) pipeline.Alert {
	alert := e.alert
	alert.PartOf = nil
	if e.partOf != nil {
		alert.PartOf, e.partOf.members[alert.ID] = new(e.partOf.alert.ID), alert
		e.partOf.changed = true
	}
	e.paging, e.waiting, e.changed = isPage(alert), time.Time{}, false
	return owned(alert, directory)
}

func isPage(alert pipeline.Alert) bool {
	return alert.State == pipeline.StateFiring && alert.Severity == pipeline.SeverityCritical && alert.PartOf == nil
}
