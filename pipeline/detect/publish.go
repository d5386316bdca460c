package detect

import (
	"slices"

	"capwatch/pipeline"
)

const (
	// updateEvery spaces out the updates in which only numbers change.
	updateEvery = minute
	// mostAffected bounds an alert's size.
	mostAffected = 100
)

// publish returns the alerts that the caller has not had in their present form.
// The windows are dated some seconds behind the clock.
func (d *Detector) publish(clock, behind int64) []pipeline.Alert {
	var alerts []pipeline.Alert
	for _, in := range d.incidents.all {
		unseen := in.published.ID == "" || in.published.Historical
		if unseen && in.lasting() && in.resolvedAt == 0 && in.lastBad+quietTime < clock-behind {
			in.resolve(in.lastBad+quietTime, &d.index) // it is history, until more of it comes
		}
		over := in.resolvedAt != 0
		if over && in.published.State == pipeline.StateResolved && !in.published.Historical {
			in.published.LastBadAt = instant(in.lastBad) // a late bad window does not reopen it
		}
		if in.resolutionPublished() {
			continue
		}
		alert := d.outline(in, clock-behind)
		pages := !over && (unseen || in.published.Severity != in.severity)
		switch {
		case over && unseen:
			alert.Historical, alert.FiredAt = true, instant(in.openedAt)
		case pages:
			alert.FiredAt = instant(clock)
		}
		numbersDue := numbersDiffer(&alert, &in.published) && clock >= in.publishedAt+updateEvery
		muted := !over && d.index.muted(in.account, in.lead, clock)
		if !differs(&alert, &in.published) && !numbersDue && muted == in.publishedMuted {
			continue
		}
		if over && !unseen {
			resolvedAt := instant(max(clock-judgeDelay, in.resolvedAt)) // lag may have held it open
			alert.ResolvedAt = &resolvedAt
		}
		d.diagnose(in)
		if pages {
			in.firstCause = in.diagnosis.kind
		}
		d.describe(&alert, in, clock)
		in.published, in.publishedAt, in.publishedMuted = alert, clock, muted
		// Loaded history always starts cold, so each restart would add such warnings to the past.
		coldStartWarning := alert.Historical && in.severity == pipeline.SeverityWarning && in.diagnosis.cold
		if !coldStartWarning {
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// outline is an incident's alert without its words.
func (d *Detector) outline(in *incident, clock int64) pipeline.Alert {
	alert := pipeline.Alert{
		ID: in.id, Rule: in.lead.Rule, State: pipeline.StateFiring, Severity: in.severity,
		Account: in.account, Scope: in.lead.Scope, Name: in.lead.Name,
		Since: instant(in.since), FiredAt: in.published.FiredAt, LastBadAt: instant(in.lastBad),
		Attempted: in.published.Attempted, Capped: in.published.Capped, Failed: in.published.Failed, ExpectedRate: in.published.ExpectedRate,
		Sending: d.sending(in, clock), Affects: []pipeline.Affected{},
	}
	if in.partOf != "" {
		alert.PartOf = new(in.partOf)
	}
	if in.lead.track != nil {
		sum := in.lead.totals()
		alert.Attempted, alert.Capped, alert.Failed = sum.attempted, sum.capped, sum.failed
		alert.ExpectedRate = round(sum.expected / max(float64(sum.attempted), 1))
	}
	if in.resolvedAt != 0 {
		resolvedAt := instant(in.resolvedAt)
		alert.State, alert.ResolvedAt, alert.Resolution = pipeline.StateResolved, &resolvedAt, in.resolution
		alert.Sending = false
	}
	for _, m := range in.members {
		if m != in.lead && len(alert.Affects) < mostAffected {
			alert.Affects = append(alert.Affects, m.Affected)
		}
	}
	return alert
}

// sending reports whether any member has sent lately, by the measure of its own pace.
func (d *Detector) sending(in *incident, clock int64) bool {
	const missedMessages = 10
	if in.lead.Rule == pipeline.RulePipelineBlind {
		return d.feed.unanswered.awaiting > 0 && d.feed.unanswered.newest >= clock-statusWait-2*minute
	}
	if in.published.State == pipeline.StateFiring && in.published.Sending && d.settled < clock-minute {
		return true // the feed is behind, so silence says nothing
	}
	return slices.ContainsFunc(in.members, func(m *member) bool {
		if m.track == nil {
			return in.published.Sending && clock < m.lastBad+2*minute
		}
		e := &m.episodes[len(m.episodes)-1]
		pause := missedMessages * (e.lastBad - e.since) / max(e.attempted, 1)
		return clock <= max(m.track.last, m.track.mutedAt)+windowLength+judgeDelay+max(pause, minute)
	})
}

func differs(a, b *pipeline.Alert) bool {
	return a.State != b.State || a.Severity != b.Severity || a.Scope != b.Scope || a.Name != b.Name ||
		a.Sending != b.Sending || a.Historical != b.Historical || !slices.Equal(a.Affects, b.Affects)
}

func numbersDiffer(a, b *pipeline.Alert) bool {
	return a.Attempted != b.Attempted || a.Capped != b.Capped || a.Failed != b.Failed || !a.LastBadAt.Equal(b.LastBadAt)
}
