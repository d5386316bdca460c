package risk

import (
	"time"

	"capwatch/internal/format/logodds"
	"capwatch/internal/format/marketing"
)

// Model gives risks. It never changes, so many goroutines may use it.
type Model struct {
	// Messages and Caps count what it learned from.
	Messages, Caps int
	// Last is when the newest of those was sent.
	Last time.Time

	usual         usualRates
	seen          map[group]float64 // the usual rates of the groups that it learned from
	weights       [signalCount]float64
	stranger      float64 // how newcomers have differed from the usual rate
	hours         [hourBlocks]float64
	templates     map[template]float64
	otherTemplate map[string]float64 // by account
	lately        map[string]lately  // by account
	spread        float64            // of a day's departure from the forecast
}

// Fit learns from what the sample knew at a time. It returns nil if that is nothing.
func (s *Sample) Fit(at time.Time) *Model {
	examples := s.knownAt(seconds(at))
	if len(examples) == 0 {
		return nil
	}
	m := &Model{Messages: len(examples), usual: usualRatesOf(examples, seconds(at))}
	var last uint32
	for i := range examples {
		m.Caps += int(oneIf(examples[i].capped))
		last = max(last, examples[i].time)
	}
	m.Last = time.Unix(int64(last), 0)
	m.fit(examples)
	m.fitStranger(examples)
	m.observe(examples)
	return m
}

// FewMessages is the history under which risks are little more than the usual rate and a guess.
const FewMessages = 500

// Estimate is the risk of one message.
type Estimate struct {
	Risk     float64
	Reason   string
	Stranger bool // no marketing to them has passed or been capped
}

// Of judges marketing to a person at a time. labels should be complete. A nil model
// knows only what does not depend on history, and otherwise returns false.
func (m *Model) Of(p *Past, labels Labels, at time.Time) (Estimate, bool) {
	// What happened within this second has happened.
	e := example{evidence: p.evidenceAt(seconds(at) + 1), group: groupOf(labels.Account, p.Country, labels.Segment), template: labels.Template, time: seconds(at)}
	estimate := Estimate{Stranger: e.messages == 0}
	switch {
	case marketing.IsExempt(p.Country):
		estimate.Reason = "Meta's limit does not apply in their country"
	case e.inWindow:
		estimate.Reason = "wrote within 24 hours, so Meta's limit does not apply"
	case m == nil:
		return estimate, false
	default:
		s, z := m.ofPerson(&e)
		estimate.Risk, estimate.Reason = logodds.Rate(z+m.ofSend(&e)+m.lately[e.account].at(e.time)), reason(&e.evidence, &s, &m.weights, e.segment)
	}
	return estimate, true
}

// OfAudience is the risk of a person's ith send from who they were alone: on a usual day, at any hour
// and with any template. It is false for a message that the limit does not decide.
func (m *Model) OfAudience(p *Past, i int) (float64, bool) {
	send := p.Sends[i]
	labels := p.Complete(send.Labels, time.Unix(int64(send.Time), 0))
	e := example{evidence: p.evidenceAt(send.Time), group: groupOf(labels.Account, p.Country, labels.Segment)}
	if e.inWindow || !isLimited(p.Country) {
		return 0, false
	}
	_, z := m.ofPerson(&e)
	return logodds.Rate(z), true
}

func isLimited(country string) bool {
	return !marketing.IsExempt(country) && country != marketing.PausedCountry
}

// ofPerson returns the log odds that come from the recipient.
func (m *Model) ofPerson(e *example) (s signals, z float64) {
	usual, seen := m.seen[e.group]
	if !seen {
		usual = m.usual.of(e.group)
	}
	if e.messages == 0 {
		return s, logodds.Of(usual) + m.stranger
	}
	s, z = signalsOf(&e.evidence, usual), logodds.Of(usual)
	for i, signal := range &s {
		z += m.weights[i] * float64(signal)
	}
	return s, z
}

// ofSend returns those that come from the hour and the template.
func (m *Model) ofSend(e *example) float64 {
	if e.messages == 0 { // the usual rate has them in it
		return 0
	}
	effect, known := m.templates[template{e.account, e.template}]
	if !known {
		effect, known = m.otherTemplate[e.account]
	}
	if !known {
		effect = m.otherTemplate[anyValue]
	}
	return m.hours[hourBlock(e.time)] + effect
}

func (m *Model) beforeLately(e *example) float64 {
	_, z := m.ofPerson(e)
	return z + m.ofSend(e)
}
