package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"capwatch/pipeline"
)

// What a Brake advises.
const (
	AdviceSlow = "slow"
	AdviceStop = "stop"
)

// Brake is advice to the sender of a campaign, of a template or of a whole account.
type Brake struct {
	Account string `json:"account"`
	Scope   string `json:"scope"`
	Name    string `json:"name"`
	Advice  string `json:"advice"`
	Reason  string `json:"reason"`
	AlertID string `json:"alert_id"` // empty until an alert has fired
}

const (
	// brakeLag is the most that the windows may trail the statuses for "go" to mean anything.
	brakeLag = 10 * time.Second
	// An open window may hold failures whose successes are still on their way. So it
	// takes twice a page's evidence to stop, and that must hold for some seconds.
	stopExcess, stopMessages, stopHold = 2 * campaignExcess, 100, 3
	slowExcess                         = campaignExcess
)

// Brakes returns the traffic that should not simply go on, as of the last Judge and the
// windows that are still open. It reports false if the feed is too far behind to say.
func (d *Detector) Brakes(now time.Time, feed Feed) ([]Brake, bool) {
	clock := now.Unix()
	brakes := append(d.silenceBrakes(clock), d.earlyBrakes(clock)...)
	for _, in := range d.incidents.all {
		if in.resolvedAt == 0 && in.published.State == pipeline.StateFiring {
			brakes = append(brakes, d.brakesOf(in, clock)...)
		}
	}
	slices.SortStableFunc(brakes, func(a, b Brake) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name))
	})
	behind := feed.StoreDown || feed.LagUnknown || max(feed.WebhooksLag, feed.SendsLag, feed.WindowsLag) > brakeLag
	return brakes, !behind && d.feed.track.alarm.lastBad < clock-minute && d.input.refused == ""
}

func (d *Detector) brakesOf(in *incident, clock int64) (brakes []Brake) {
	add := func(scope, name, advice string) {
		brakes = append(brakes, Brake{in.account, scope, name, advice, in.lead.Rule + ": " + in.diagnosis.cause, in.id})
	}
	advice := AdviceStop
	if in.severity == pipeline.SeverityWarning {
		advice = AdviceSlow
	}
	for _, m := range in.members {
		if clock >= m.ownLastBad()+in.quietFor(m) || d.index.muted(in.account, m, clock) {
			continue
		}
		switch m.Rule {
		case pipeline.RuleDeliveryOutage:
			add(pipeline.ScopeAccount, in.account, AdviceSlow)
			for _, template := range m.templates {
				add(pipeline.ScopeTemplate, template, advice)
			}
		case pipeline.RuleCappedRateSpike, pipeline.RuleRepeatedSends:
			if m.Scope == pipeline.ScopeCampaign || m.Scope == pipeline.ScopeTemplate {
				add(m.Scope, m.Name, advice)
			} else { // which of the account's sends it touches is not known
				add(pipeline.ScopeAccount, in.account, AdviceSlow)
			}
		}
	}
	return brakes
}

// openTraffic is a track's messages in the windows that have not been judged.
type openTraffic struct {
	tally
	excess, refused float64
	templates       []string
}

// earlyStop is a stop that the open windows called for. It holds after they have closed, since
// no alert may follow: a failing campaign can be too small a part of its number for DeliveryOutage.
type earlyStop struct {
	Brake
	about   member
	lastBad int64
}

func (d *Detector) earlyBrakes(clock int64) (brakes []Brake) {
	badSince := map[*track]int64{}
	for t, open := range d.openTraffic(clock) {
		if t.last >= clock-runGap {
			open.excess += max(t.tests[testUsual].level, t.tests[testUnfamiliar].level, t.tests[testCeiling].level)
		}
		rule := pipeline.RuleCappedRateSpike
		reason := fmt.Sprintf("Meta's marketing limit withheld %s of its last %s messages, far more than is usual.", percent(open.x/open.n), count(int64(open.n)))
		if failing := open.refused - open.n/2; failing > open.excess {
			rule, reason = pipeline.RuleDeliveryOutage, fmt.Sprintf("%s of its last %s messages failed.", percent(open.refused/open.n), count(int64(open.n)))
			open.excess = failing
		}
		if open.excess < slowExcess {
			continue
		}
		brake := Brake{Account: t.account, Scope: t.scope, Name: t.name, Advice: AdviceSlow, Reason: reason}
		if t.kind == kindUnlabelled { // which of the account's sends it is, is not known
			brake.Scope, brake.Name = pipeline.ScopeAccount, t.account
		} else if open.excess >= stopExcess && open.n >= stopMessages {
			if badSince[t] = cmp.Or(d.badSince[t], clock); clock >= badSince[t]+stopHold {
				brake.Advice = AdviceStop
				about := member{Affected: pipeline.Affected{Rule: rule, Scope: t.scope, Name: t.name}, templates: open.templates}
				*ensure(&d.stops, t.trackKey) = earlyStop{brake, about, clock}
				continue
			}
		}
		brakes = append(brakes, brake)
	}
	d.badSince = badSince
	maps.DeleteFunc(d.stops, func(key trackKey, stop *earlyStop) bool {
		return clock >= stop.lastBad+quietTime || d.index.muted(key.account, &stop.about, clock)
	})
	for _, stop := range d.stops {
		brakes = append(brakes, stop.Brake)
	}
	return brakes
}

func (d *Detector) openTraffic(clock int64) map[*track]*openTraffic {
	type openGroup struct {
		tally
		lately, refused, ceiling float64
	}
	var groups map[*forecastGroup]*openGroup
	for _, f := range d.timeline.frames[d.timeline.folded:] {
		for i := range f.cells {
			if c := &f.cells[i]; c.group != nil && c.watchedBy(pipeline.RuleCappedRateSpike, clock) {
				open := ensure(&groups, c.group)
				open.add(tally{float64(c.attempted), float64(c.capped)}, 1)
				open.lately, open.ceiling = open.lately+float64(c.cappedLately), c.ceiling
				if c.watchedBy(pipeline.RuleDeliveryOutage, clock) {
					open.refused += float64(c.refused())
				}
			}
		}
	}
	var tracks map[*track]*openTraffic
	for g, open := range groups {
		if open.n == 0 {
			continue
		}
		forecast := g.forecast
		if g.last < clock-runGap {
			forecast = d.history.forecast(g, clock)
		}
		limit := min(shift(forecast.tolerated, mixDoubt*forecast.recipients.effect(open.lately, open.n)), cmp.Or(open.ceiling, 1))
		sum := ensure(&tracks, g.track)
		sum.add(open.tally, 1)
		sum.excess += open.above(limit)
		sum.refused += open.refused
		sum.templates = append(sum.templates, g.subject)
	}
	return tracks
}
