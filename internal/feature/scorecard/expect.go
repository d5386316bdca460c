package scorecard

import (
	"cmp"
	"slices"
	"time"

	"capwatch/internal/domain/risk"
)

// backtestSpan is the most of a period's end that the backtest judges.
const backtestSpan = 21 * day

// sample takes about risk.EnoughPeople, the same ones on every run.
func (b *builder) sample(from time.Time) (*risk.Sample, error) {
	sample, taken := risk.NewSample(from), 0
	var stratum [][]event
	take := func() {
		// Within a stratum people come in a random order, which would move the last digits of the fit.
		slices.SortFunc(stratum, func(a, b []event) int { return slices.CompareFunc(a, b, compareEvents) })
		for _, events := range stratum {
			b.audience.load(events)
			sample.Add(&b.audience.past)
		}
		taken, stratum = taken+len(stratum), stratum[:0]
	}
	err := b.people.histories(func(events []event) bool {
		if len(stratum) > 0 && stratum[0][0].stratum() != events[0].stratum() {
			take()
		}
		if taken < risk.EnoughPeople && slices.ContainsFunc(events, func(e event) bool { return e.flags.has(isMarketing) }) {
			stratum = append(stratum, slices.Clone(events))
		}
		return taken < risk.EnoughPeople
	})
	take()
	return sample, err
}

// learn fits the model, or says on the card why there is none. It returns the sample if there is one.
func (b *builder) learn() (*risk.Sample, error) {
	c, at := b.card, b.card.Now.To
	if c.Campaign != nil { // what is usual must not be learned from the campaign itself
		at = c.Campaign.From
	}
	switch {
	case b.scope.IsFleet():
		c.NoModel = "This takes one business's own history: choose a business."
	case 20*b.anonymous > b.all.Sent:
		c.NoModel = "The input does not say who each message went to."
	case !b.all.readable():
		c.NoModel = "Too many failures have no readable reason."
	default:
		sample, err := b.sample(at.Add(-backtestSpan - risk.Memory))
		if err != nil {
			return nil, err
		}
		if model := sample.Fit(at); model != nil && model.Messages >= risk.FewMessages {
			b.audience.model = model
			return sample, nil
		}
		c.NoModel = "There is too little history."
	}
	return nil, nil
}

// audience says what one person at a time usually gives.
type audience struct {
	labelTable
	model *risk.Model // nil if there is none
	past  risk.Past
}

// load gives the past a send for each marketing message, in the same order.
func (a *audience) load(events []event) {
	p := &a.past
	p.Country, p.Sends, p.Replies = "", p.Sends[:0], p.Replies[:0]
	for _, e := range events {
		if e.flags.has(isReply) {
			p.Replies = append(p.Replies, e.second)
		}
		if !e.flags.has(isMarketing) {
			continue
		}
		l := a.labels[e.detail]
		send := risk.Send{Labels: l.Labels, Time: e.second, Known: e.second}
		switch {
		case e.flags.has(isBlocked):
			send.Outcome = risk.Blocked
		case e.flags.has(isCapped):
			send.Outcome = risk.Capped
		case e.flags.has(isFailed):
			send.Outcome = risk.Failed
		case e.flags.has(isRead): // when is not stored, and most reads come within a day
			send.Known += uint32(day / time.Second)
		default:
			send.Known = 0
		}
		p.Country, p.Sends = cmp.Or(l.country, p.Country), append(p.Sends, send)
	}
}

// riskAt is the risk of the person's ith marketing message, had it been sent at a time no later than it was.
// It is false for a message that the limit does not decide.
func (a *audience) riskAt(i int, at time.Time) (float64, bool) {
	send := &a.past.Sends[i]
	sent := send.Time
	send.Time = uint32(at.Unix())
	chance, limited := a.model.OfAudience(&a.past, i)
	send.Time = sent
	return chance, limited
}
