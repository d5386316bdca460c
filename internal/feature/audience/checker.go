package audience

import (
	"cmp"

	"capwatch/internal/domain/caveat"
	"capwatch/internal/domain/person"
	"capwatch/internal/domain/risk"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/enrich"
	"capwatch/pipeline/phone"
	"capwatch/pipeline/suppress"
)

// checker judges an audience, one person at a time.
type checker struct {
	*Advisor
	plan       Plan // with its time and category filled in
	known      person.AsOf
	model      *risk.Model // may be nil
	recipients []Recipient
	contacts   []pipeline.Contact

	results    []Result
	forecaster forecaster
	failures   caveat.Failures
	unsure     int // people
	byModel    int // rows whose risk needs a model
	anyHistory bool

	// These are reused from one person to the next.
	history  person.History
	events   []suppress.Event
	past     risk.Past
	enricher *enrich.Enricher // nil with no segment list
}

func newChecker(a *Advisor, recipients []Recipient, plan Plan) *checker {
	c := &checker{Advisor: a, plan: plan, recipients: recipients, results: make([]Result, len(recipients)), contacts: make([]pipeline.Contact, len(recipients)),
		failures: caveat.Failures{}, forecaster: forecaster{segments: map[string]SegmentForecast{}}}
	c.plan.At, c.known = resolveTime(plan.At)
	for i, r := range recipients {
		c.results[i], c.contacts[i] = Result{Recipient: r.Typed, Verdict: Verdict{Verdict: Invalid, Reason: r.Problem, Rule: ruleInvalid}}, r.Contact
	}
	if a.options.Lists != nil {
		c.enricher = enrich.New(enrich.Config{}, a.options.Lists)
	}
	return c
}

func (c *checker) judge(who *person.Person) {
	history, at := &c.history, c.plan.At
	who.History(c.known, history)
	c.events, c.anyHistory = eventsOf(c.events[:0], history), c.anyHistory || len(history.Messages) > 0
	pastOf(history, &c.past)
	engagement, failedAt := engagementOf(history), templateFailure(history, c.plan.Template, at)
	for n, i := range who.Contacts {
		c.past.Country = phone.Country(c.contacts[i].Phone, c.contacts[i].UserID)
		labels := c.labelsOf(i)
		r := &c.results[i]
		r.Engagement, r.Duplicate, r.TemplateFailedAt = engagement, n > 0, failedAt
		decision := c.policy.Decide(c.events, c.past.Country, c.plan.Category, at)
		estimate, known := c.riskOf(labels)
		if known {
			r.Risk, r.RiskReason = new(risk.Round(estimate.Risk)), estimate.Reason
		}
		if decision.Verdict == suppress.Send && known && c.plan.MaxRisk != nil && *r.Risk > *c.plan.MaxRisk {
			decision = suppress.Decision{Verdict: suppress.Wait, Rule: risky}
		}
		r.Verdict = verdictFor(decision, history)
		if n > 0 {
			continue
		}
		addUnread(c.failures, history)
		if isUnsure(decision, history) {
			c.unsure++
		}
		if decision.Verdict == suppress.Send {
			c.forecaster.add(r, labels.Segment, estimate.Stranger)
		}
	}
}

// labelsOf takes a recipient's segment from their row, or else the segment list, or else their last message.
func (c *checker) labelsOf(i int) risk.Labels {
	labels := c.past.Complete(risk.Labels{Account: c.scope.Account, Template: c.plan.Template, Segment: c.recipients[i].Segment}, c.plan.At)
	if c.recipients[i].Segment == "" && c.enricher != nil {
		account := labels.Account
		if account == "" && !c.scope.IsAll() {
			account = c.scope.Accounts()[0]
		}
		batch := pipeline.Batch{Facts: []pipeline.Fact{{Sender: pipeline.Sender{Account: account}, Contact: c.contacts[i]}}}
		c.enricher.Enrich(&batch)
		labels.Segment = cmp.Or(batch.Facts[0].Listed.Segment, labels.Segment)
	}
	return labels
}

func (c *checker) riskOf(labels risk.Labels) (risk.Estimate, bool) {
	estimate, known := c.model.Of(&c.past, labels, c.plan.At)
	switch {
	case marketing.IsTransactional(c.plan.Category):
		estimate.Risk, estimate.Reason, known = 0, "only marketing is ever capped", true
	case c.policy.USPause && c.past.Country == marketing.PausedCountry:
		estimate.Risk, estimate.Reason, known = 1, "Meta delivers no marketing to US numbers", true
	case !known || estimate.Risk > 0:
		c.byModel++
	}
	return estimate, known
}
