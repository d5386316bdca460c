package scorecard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/risk"
	"capwatch/internal/feature/report"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// tick is the finest step in which a send is followed.
const tick = 10 * time.Second

// Campaign is what the card of one campaign has besides its Figures, which then count its messages alone.
type Campaign struct {
	Name           string
	aggregate.Span // from its first message to just after its last
	// Repeats went to someone whom it had reached within a day. Others are not those, early retries or to US numbers.
	Repeats, Others Tally
	// Usual is the other marketing before it, and Beside that of its hours. Neither has early retries or US numbers.
	Usual, Beside Tally
	Strangers     int64   // of Others, to people with no earlier marketing
	Low, High     float64 // the rate of Others on ordinary days, if there is a model

	BySegment, ByCountry, ByTemplate map[string]Tally
	ByTick                           map[int64]Tally  // by Unix time in ticks
	Failures                         map[string]int64 // other than caps, by reason

	accounts map[string]bool
	outlook  risk.Outlook
}

func newCampaign(name string) *Campaign {
	return &Campaign{Name: name, BySegment: map[string]Tally{}, ByCountry: map[string]Tally{}, ByTemplate: map[string]Tally{},
		ByTick: map[int64]Tally{}, Failures: map[string]int64{}, accounts: map[string]bool{}}
}

// campaignPeriod narrows a period to the campaign, and the week in which people may react to it.
func campaignPeriod(ctx context.Context, db reportdb.DB, period aggregate.Span, name string) (aggregate.Span, error) {
	if _, err := report.CountCampaign(ctx, db, period, name); err != nil {
		return period, err
	}
	return db.CampaignHours(ctx, period, name, memory)
}

// SoleCampaign returns the campaign that all of a span's messages belong to, or "" if there is none.
func SoleCampaign(ctx context.Context, db reportdb.DB, span aggregate.Span) (string, error) {
	counted, err := report.Count(ctx, db, span, "")
	if err != nil || len(counted.By["campaign"]) != 1 || counted.By["campaign"][0].Name == pipeline.Unknown {
		return "", err
	}
	return counted.By["campaign"][0].Name, nil
}

func (c *Campaign) addOutcome(o *reportdb.Outcome) {
	if c.From.IsZero() || o.Time.Before(c.From) {
		c.From = o.Time
	}
	if !o.Time.Before(c.To) {
		c.To = o.Time.Add(time.Second)
	}
	c.accounts[o.Account] = true
	if o.Failed && !o.Capped {
		c.Failures[reason(o.Code)]++
	}
}

func (c *Campaign) add(m *message, p *past) {
	plain := !m.flags.has(isUS) && !m.isEarly()
	if m.flags.has(isAside) {
		if plain && c.isNear(m.time()) {
			c.Beside = c.Beside.plus(m.tally)
		} else if plain && m.time().Before(c.From) {
			c.Usual = c.Usual.plus(m.tally)
		}
		return
	}
	addTo(c.BySegment, cmp.Or(m.labels.Segment, pipeline.Unknown), m.tally)
	addTo(c.ByCountry, cmp.Or(m.labels.country, pipeline.Unknown), m.tally)
	addTo(c.ByTemplate, cmp.Or(m.labels.Template, pipeline.Unknown), m.tally)
	addTo(c.ByTick, ticks(m.time()), m.tally)
	switch {
	case !plain:
	case within(day, p.reached, m.time()):
		c.Repeats = c.Repeats.plus(m.tally)
	default:
		c.Others = c.Others.plus(m.tally)
		c.Strangers += oneIf(m.place == 0)
		c.outlook.Add(m.risk)
	}
}

// isNear reports whether a time is within half a day of the send.
func (c *Campaign) isNear(t time.Time) bool {
	return t.After(c.From.Add(-day/2)) && t.Before(c.To.Add(day/2))
}

func ticks(t time.Time) int64 { return t.Unix() / int64(tick/time.Second) }

// concerns reports whether an alert names the campaign, or was about its account or template while it went out.
func (c *Campaign) concerns(a pipeline.Alert) bool {
	if len(report.About(c.Name, []pipeline.Alert{a})) > 0 {
		return true
	}
	_, itsTemplate := c.ByTemplate[a.Name]
	wider := slices.Contains([]string{pipeline.ScopeAccount, pipeline.ScopeNumber}, a.Scope) || a.Scope == pipeline.ScopeTemplate && itsTemplate
	return wider && c.accounts[a.Account] && a.Since.Before(c.To) && a.LastBadAt.After(c.From)
}
