package audience

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline/suppress"
)

// Plan is the message that is to be sent. Every field may be empty.
type Plan struct {
	At       time.Time // by default, now
	Template string
	Category string   // by default Meta's category for Template, or else marketing
	MaxRisk  *float64 // above which send becomes wait
}

// Result is the verdict on one recipient.
type Result struct {
	Recipient string `json:"recipient"`
	Verdict
	// Risk is the chance that Meta caps the message. It is nil for an invalid recipient, and with the caveat no_risk.
	Risk       *float64 `json:"risk"`
	RiskReason string   `json:"risk_reason"`
	// Engagement runs from 0 to 1, and is a half for a stranger.
	Engagement float64 `json:"engagement"`
	// Duplicate is set when an earlier recipient is the same person.
	Duplicate bool `json:"duplicate"`
	// TemplateFailedAt is set when the plan's template has just failed for this person.
	TemplateFailedAt *time.Time `json:"template_failed_at"`
}

// Summary counts the results. Send, Wait, Never and Invalid add up to Total.
type Summary struct {
	Caveats        caveat.List           `json:"caveats"`
	Business       string                `json:"business,omitempty"`
	At             time.Time             `json:"at"`
	Category       string                `json:"category"`
	Total          int                   `json:"total"`
	Send           int                   `json:"send"`
	Wait           int                   `json:"wait"`
	Never          int                   `json:"never"`
	Invalid        int                   `json:"invalid"`
	Duplicates     int                   `json:"duplicates"`
	TemplateFailed int                   `json:"template_failed"`
	Rules          map[suppress.Rule]int `json:"rules"`
	MaxRisk        *float64              `json:"max_risk"`
	Forecast

	zone *time.Location
}

// Preflight is the answer for an audience, in the order asked.
type Preflight struct {
	Recipients []Result `json:"recipients"`
	Summary    Summary  `json:"summary"`
}

// Check judges a planned message for each recipient.
func (a *Advisor) Check(ctx context.Context, recipients []Recipient, plan Plan) (*Preflight, error) {
	people, err := a.people(ctx)
	if err != nil {
		return nil, err
	}
	c := newChecker(a, recipients, plan)
	c.plan.Category = cmp.Or(plan.Category, people.Category(a.scope, plan.Template, c.plan.At), marketing.Category)
	history, notRead := new(learned), error(nil)
	if !marketing.IsTransactional(c.plan.Category) {
		if l, err := a.model(ctx, people, earlier(c.plan.At, time.Now()), c.known); err != nil {
			notRead = err // the verdicts need no model
		} else {
			history, c.model = l, l.model
		}
	}
	if err := people.Each(ctx, c.contacts, c.judge); err != nil {
		return nil, err
	}
	if !c.anyHistory {
		if c.anyHistory, err = people.AnyHistory(ctx); err != nil {
			return nil, err
		}
	}

	s := summarise(c.results)
	s.At, s.Category, s.MaxRisk, s.Business, s.zone = c.plan.At, c.plan.Category, plan.MaxRisk, a.scope.Business, a.Zone()
	s.Forecast = c.forecaster.forecast(c.model, len(recipients) > 1)
	s.Caveats = caveat.Of(noHistory(len(recipients), a.scope), unsureSends(c.unsure))
	if c.anyHistory {
		s.Caveats = caveat.Of(unsureSends(c.unsure), riskCaveat(history, notRead, c.byModel, plan))
	}
	// The rate rests on the audience's history and on everybody's, which overlap.
	if history.failures.Unread() > c.failures.Unread() {
		c.failures = history.failures
	}
	if len(recipients) > 1 && s.Rules[suppress.Clear] > 0 { // nobody else can be capped
		s.Caveats = append(s.Caveats, caveat.Of(c.failures.Caveat())...)
	}
	return &Preflight{c.results, s}, nil
}

// Within returns the recipients as a plan with this MaxRisk would have them, with no summary.
func (p *Preflight) Within(maxRisk float64) *Preflight {
	within := &Preflight{Recipients: slices.Clone(p.Recipients)}
	for i, r := range within.Recipients {
		if r.Verdict.Verdict == suppress.Send && r.Risk != nil && *r.Risk > maxRisk {
			within.Recipients[i].Verdict = Verdict{Verdict: suppress.Wait, Rule: risky}
		}
	}
	return within
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// engagementOf is the share of marketing that was read, where a reply counts as
// one more read message. One read and one unread are added, so that a long
// record outweighs a short one.
func engagementOf(h *person.History) float64 {
	// A reply that was stored twice is one.
	slices.SortFunc(h.Replies, time.Time.Compare)
	h.Replies = slices.CompactFunc(h.Replies, time.Time.Equal)
	read, all := len(h.Replies)+1, len(h.Replies)+2
	for i := range h.Messages {
		m := &h.Messages[i]
		if isMarketing(m) {
			all++
			if m.Read {
				read++
			}
		}
	}
	return math.Round(1000*float64(read)/float64(all)) / 1000
}

// templateFailure returns when the last message of a template failed, if that was within a week.
func templateFailure(h *person.History, template string, at time.Time) *time.Time {
	if template == "" {
		return nil
	}
	for _, m := range slices.Backward(h.Messages) {
		switch {
		case m.Template != template:
		case m.Failed && at.Sub(m.FailedAt) < week:
			return optional(m.FailedAt)
		case m.Failed || m.Delivered:
			return nil
		}
	}
	return nil
}

func summarise(results []Result) Summary {
	s := Summary{Total: len(results), Rules: map[suppress.Rule]int{}}
	verdicts := map[suppress.Verdict]*int{suppress.Send: &s.Send, suppress.Wait: &s.Wait, suppress.Never: &s.Never, Invalid: &s.Invalid}
	for i := range results {
		r := &results[i]
		*verdicts[r.Verdict.Verdict]++
		s.Rules[r.Rule]++
		if r.Duplicate {
			s.Duplicates++
		}
		if r.TemplateFailedAt != nil {
			s.TemplateFailed++
		}
	}
	return s
}
