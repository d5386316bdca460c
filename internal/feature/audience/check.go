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
	"capwatch/pipeline"
	"capwatch/pipeline/phone"
	"capwatch/pipeline/suppress"
)

// Plan is the message that is to be sent. Every field may be empty.
type Plan struct {
	At       time.Time // by default, now
	Template string
	Category string // by default Meta's category for Template, or else marketing
}

// Result is the verdict on one recipient.
type Result struct {
	Recipient string `json:"recipient"`
	Verdict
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
	// ExpectedRate is the share of the people to send to that history says will be
	// capped. It is nil when there is nobody to send to, or no history. With the caveat
	// failures_without_code it is a floor, and nil rather than zero.
	ExpectedRate *float64 `json:"expected_rate"`

	zone *time.Location
}

// Preflight is the answer for an audience, in the order asked.
type Preflight struct {
	Recipients []Result `json:"recipients"`
	Summary    Summary  `json:"summary"`
}

// Check judges a planned message for each recipient. It expects a rate only for
// more than one, which spares the check before each send a query.
func (a *Advisor) Check(ctx context.Context, recipients []Recipient, plan Plan) (*Preflight, error) {
	people, err := a.people(ctx)
	if err != nil {
		return nil, err
	}
	at, known := resolveTime(plan.At)
	category := cmp.Or(plan.Category, people.Category(a.scope, plan.Template, at), marketing.Category)
	results, contacts := make([]Result, len(recipients)), make([]pipeline.Contact, len(recipients))
	for i, r := range recipients {
		results[i], contacts[i] = Result{Recipient: r.Typed, Verdict: Verdict{Verdict: Invalid, Reason: r.Problem, Rule: ruleInvalid}}, r.Contact
	}

	var history person.History
	var events []suppress.Event
	var anyHistory bool
	outlook, failures, unsure := forecast{}, caveat.Failures{}, 0
	err = people.Each(ctx, contacts, func(who *person.Person) {
		who.History(known, &history)
		events, anyHistory = eventsOf(events[:0], &history), anyHistory || len(history.Messages) > 0
		engagement, failedAt := engagementOf(&history), templateFailure(&history, plan.Template, at)
		for n, i := range who.Contacts {
			country := phone.Country(contacts[i].Phone, contacts[i].UserID)
			decision := a.policy.Decide(events, country, category, at)
			results[i] = Result{recipients[i].Typed, verdictFor(decision, &history), engagement, n > 0, failedAt}
			if n > 0 {
				continue
			}
			outlook.add(country, &history, decision)
			addUnread(failures, &history)
			if isUnsure(decision, &history) {
				unsure++
			}
		}
	})
	if err != nil {
		return nil, err
	}
	answer := &Preflight{results, summarise(results)}
	answer.Summary.At, answer.Summary.Category = at, category
	answer.Summary.Business, answer.Summary.zone = a.scope.Business, a.Zone()
	answer.Summary.Caveats = caveat.Of(unsureSends(unsure))
	if !anyHistory {
		if anyHistory, err = people.AnyHistory(ctx); err != nil {
			return nil, err
		}
	}
	if !anyHistory {
		answer.Summary.Caveats = caveat.Of(noHistory(len(recipients), a.scope), unsureSends(unsure))
	}
	if len(recipients) > 1 {
		usual, everyones, err := a.db.In(a.scope).MarketingByCountry(ctx, earlier(at, time.Now()))
		if err != nil {
			return nil, err
		}
		// The rate rests on both, and they overlap.
		if everyones.Unread() > failures.Unread() {
			failures = everyones
		}
		answer.Summary.expect(outlook.rate(usual), failures)
	}
	return answer, nil
}

// expect sets the expected rate, which unread failures in its history make a floor.
func (s *Summary) expect(rate *float64, failures caveat.Failures) {
	s.ExpectedRate = rate
	if failures.Unread() == 0 || s.Rules[suppress.Clear] == 0 { // nobody else can be capped
		return
	}
	s.Caveats = append(s.Caveats, failures.Caveat())
	if rate != nil && *rate < 0.001 {
		s.ExpectedRate = nil
	}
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
