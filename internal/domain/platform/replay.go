package platform

import (
	"slices"
	"time"

	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// Outcome is what a replay raised.
type Outcome struct {
	Alerts []pipeline.Alert // each in its last state, in the order fired
	// Pages are the alerts as they paged. A member's last state does not show
	// whether it did, before the platform alert was there.
	Pages []pipeline.Alert
}

// Replay takes resolved alerts through a Grouper as they would have come live.
func Replay(links detect.Config, resolved []pipeline.Alert, fleet Fleet) Outcome {
	g, outcome := NewGrouper(links), Outcome{Alerts: []pipeline.Alert{}}
	places := map[string]int{}
	coming := slices.SortedStableFunc(slices.Values(resolved), byFiredAt)
	var open []pipeline.Alert
	for now := (time.Time{}); len(coming)+len(open) > 0 || g.hasIncident(); now = now.Add(pipeline.WindowLength) {
		if len(open) == 0 && !g.hasIncident() {
			now = coming[0].FiredAt
		}
		var changed []pipeline.Alert
		open = slices.DeleteFunc(open, func(alert pipeline.Alert) bool {
			over := !now.Before(*alert.ResolvedAt)
			if over {
				changed = append(changed, alert)
			} else if now.Second() < 10 && now.Sub(alert.LastBadAt) < time.Minute { // as often as the detector gives new numbers
				changed = append(changed, asOf(alert, now))
			}
			return over
		})
		for ; len(coming) > 0 && !coming[0].FiredAt.After(now); coming = coming[1:] {
			alert := coming[0]
			alert.Historical = false
			if changed = append(changed, asOf(alert, now)); g.stateOf(alert) == nil {
				changed = append(changed, alert)
			} else {
				open = append(open, alert)
			}
		}
		for _, alert := range g.Take(changed, fleet, now) {
			place, seen := places[alert.ID]
			if !seen {
				place = len(outcome.Alerts)
				places[alert.ID], outcome.Alerts = place, append(outcome.Alerts, pipeline.Alert{})
			}
			if isPage(alert) && !isPage(outcome.Alerts[place]) {
				outcome.Pages = append(outcome.Pages, alert)
			}
			outcome.Alerts[place] = alert
		}
	}
	slices.SortStableFunc(outcome.Alerts, byFiredAt)
	return outcome
}

func byFiredAt(a, b pipeline.Alert) int { return a.FiredAt.Compare(b.FiredAt) }

// asOf takes an alert to have been in trouble all the way to its last bad window.
func asOf(alert pipeline.Alert, now time.Time) pipeline.Alert {
	alert.State, alert.ResolvedAt, alert.Resolution = pipeline.StateFiring, nil, ""
	if now.Before(alert.LastBadAt) {
		alert.LastBadAt = now
	}
	return alert
}

func (g *Grouper) hasIncident() bool {
	return slices.ContainsFunc(g.rules, func(r *ruleState) bool { return len(r.incidents) > 0 })
}
