package detect

import (
	"slices"

	"capwatch/pipeline"
)

// This file judges an account's marketing as a whole. A cumulative sum over all of it says when
// to look, and keeps the episode going. The episode opens only if the rise is both high and broad.

// Margins above the usual rates, in log-odds.
const (
	wholeMildMargin = 0.5
	wholeMargin     = 0.75 // about what a festival does
	aboveSeason     = 0.6
	restMargin      = 0.35 // of the templates other than the worst
)

// countWhole adds a cell that has been judged to its account's bucket.
// Only a campaign's first messages count, or it would stand for the account.
func (d *Detector) countWhole(at int64, c *cell) {
	if c.whole == nil || c.attempted == 0 {
		return
	}
	g, t := c.group, c.group.track
	if !c.watches(c.whole, at) || g.last != at || !g.forecast.familiar || g.mix >= selectedMix {
		return
	}
	weight := 1.0
	if t.kind == kindCampaign && !t.long() {
		const trace = 1e-4 // so that the rest of a bad campaign still shows that the trouble goes on
		weight = max(trace, min(1, (pooledMessages-t.before.n)/(t.run.n-t.before.n)))
	}
	d.count(c.whole, c, c.capped, 0)
	n, b := float64(c.attempted), &c.whole.now
	b.expected += n * g.forecast.usual
	b.excess += weight * (float64(c.capped) - n*shift(g.forecast.usual, wholeMildMargin*d.history.leniency))
}

func (d *Detector) judgeWhole(f *frame, t *track, signals []signal) []signal {
	limit, test := threshold{excess: streamExcess, messages: 50}, t.tests[:1]
	t.enter(f)
	signals = t.expire(f.start, test, signals)
	test[0].step(f.start, t.now.excess, &t.now.totals, &limit)
	mayOpen := false
	if !t.alarm.open && test[0].crossed(f.start, &limit) && f.start >= t.checkedAt+minute {
		t.checkedAt, mayOpen = f.start, d.risenAsWhole(t.account, f.start)
	}
	if (t.alarm.open || mayOpen) && t.alarm.step(f.start, test, &t.now.totals, &limit) {
		signals = append(signals, newSignal(t, &t.alarm, pipeline.SeverityCritical))
	}
	t.notePeak(&t.alarm, test)
	return signals
}

func (d *Detector) risenAsWhole(account string, now int64) bool {
	season := d.history.season(account)
	margin := max(wholeMargin, season+aboveSeason) * d.history.leniency
	stretches := d.stretches(account)
	for _, lookback := range lookbacks() {
		doubt := 1.5
		if lookback < 3*hour { // a short span gets many more chances to be high
			doubt = 3
		}
		templates := byTemplate(stretches, now-lookback)
		if templates.departure().atLeast(doubt) < margin {
			continue
		}
		// Neither one template nor one campaign may account for it.
		delete(templates, templates.worst())
		rest := byTemplate(withoutWorstCampaign(stretches, now-lookback), now-lookback)
		if min(templates.departure().atLeast(2), rest.departure().atLeast(2)) >= restMargin+season/2 {
			return true
		}
	}
	return false
}

func withoutWorstCampaign(stretches []stretch, from int64) []stretch {
	campaigns := breakdown{}
	for _, s := range stretches {
		if s.last >= from && s.campaign != "" {
			ensure(&campaigns, s.campaign).merge(s.slice)
		}
	}
	worst := campaigns.worst()
	return slices.DeleteFunc(slices.Clone(stretches), func(s stretch) bool { return s.campaign == worst })
}

// breadth is whether an account's other templates share an incident's rise.
type breadth uint8

const (
	alone     breadth = iota // the account has sent no other that can be judged
	unclear                  // they are too few to say
	notShared                // they run as usual
	shared
)

// breadthOf goes by the shortest span that gives a clear answer.
func (d *Detector) breadthOf(in *incident, e *evidence) breadth {
	const decisive, leaning = 2.0, 0.7
	own := breakdown{"": &e.whole}.departure().level
	ifShared := d.history.season(in.account)/2 + max(0.7, min(1.3, 0.75*own))
	stretches := slices.DeleteFunc(d.stretches(in.account), func(s stretch) bool { return e.templates[s.template] != nil || s.template == "" })
	found := alone
	for _, lookback := range lookbacks() {
		others := byTemplate(stretches, min(in.since, in.lastBad-lookback))
		if len(others) == 0 {
			continue
		}
		if len(others) > 2 { // one may have trouble of its own
			delete(others, others.worst())
		}
		switch support := others.departure().favours(ifShared); {
		case support >= decisive:
			return shared
		case support <= -decisive && (found == shared || lookback > day): // how they ran days ago says nothing of today
			return unclear
		case support <= -decisive:
			return notShared
		case support >= leaning:
			found = shared
		case found == alone:
			found = unclear
		}
	}
	return found
}
