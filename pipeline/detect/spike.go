package detect

import (
	"math"

	"capwatch/pipeline"
)

// The evidence that the spike rule needs, in capped messages above the tolerated rate.
const (
	campaignExcess = 12.0
	streamExcess   = 14.0
	// A warning needs more, so that a real incident pages before it warns.
	warningExcess = 30.0
)

// A run's turn for the worse is measured against its own earlier rate.
const (
	turnMessages = 50.0 // the least that make an earlier rate
	turnMargin   = 0.65 // in log-odds
	turnRise     = 0.05
	// Without segments, a list sorted with the best customers first looks like a turn.
	unsegmentedTurnMargin = 1.3
	// With no history, the earlier rate is the only guide, so that risk is taken.
	noHistoryTurnMargin = 0.8
	noHistoryTurnRise   = 0.15
)

func (k kind) thresholds() (page, warn threshold) {
	warn = threshold{excess: warningExcess, messages: 100}
	switch k {
	case kindCampaign:
		return threshold{excess: campaignExcess, messages: 40}, warn
	case kindPooled:
		warn.campaigns = 5
		return threshold{excess: campaignExcess, messages: 40, campaigns: 3}, warn
	}
	return threshold{excess: streamExcess, messages: 20}, warn
}

// judgeSpike takes a bucket into a marketing track.
func (d *Detector) judgeSpike(f *frame, t *track, signals []signal) []signal {
	if 2*t.now.refused > t.now.attempted {
		return signals // an outage: the low capped rate is neither usual nor a recovery
	}
	t.enter(f)
	if t.sampleStart == 0 && t.kind != kindPooled {
		t.sampleStart = f.start
	}
	paging, mild := t.tests[:testMild], t.tests[testMild:]
	t.alarm.expire(f.start, paging)
	t.warning.expire(f.start, mild)

	excess := [testCount]float64{testCeiling: t.now.ceiling}
	for _, g := range t.now.groups {
		d.judgeGroup(f, g, &excess)
	}
	page, warn := t.kind.thresholds()
	for i := range paging {
		paging[i].step(f.start, excess[i], &t.now.totals, &page)
	}
	if t.alarm.step(f.start, paging, &t.now.totals, &page) {
		t.lastAlarm = t.alarm.lastBad
		signals = append(signals, newSignal(t, &t.alarm, pipeline.SeverityCritical))
	}
	if t.alarm.open {
		mild[0], t.warning = cusum{}, episode{}
		t.notePeak(&t.alarm, paging)
		return signals
	}
	mild[0].step(f.start, excess[testMild], &t.now.totals, &warn)
	if t.warning.step(f.start, mild, &t.now.totals, &warn) {
		signals = append(signals, newSignal(t, &t.warning, pipeline.SeverityWarning))
	}
	t.notePeak(&t.warning, mild)
	return signals
}

// judgeGroup adds a group's capped messages above each test's tolerated rate to excess.
func (d *Detector) judgeGroup(f *frame, g *forecastGroup, excess *[testCount]float64) {
	t := g.track
	f.saveGroup(g)
	g.last = f.start
	if g.runStart != t.runStart {
		g.runStart, g.run, g.beforeRise = t.runStart, tally{}, tally{}
	}
	forecastAt := max(t.runStart, floor(f.start, hour))
	if t.kind == kindCampaign && !t.long() {
		forecastAt = t.runStart
	}
	if g.forecastAt != forecastAt {
		g.forecast, g.forecastAt = d.history.forecast(g, f.start), forecastAt
	}
	if t.tests[testTurn].level == 0 && !t.alarm.open {
		g.beforeRise = g.run
	}

	g.mix = g.forecast.recipients.effect(g.sampleLately.n+g.nowLately.n, g.sample.n+g.now.n)
	test := testUsual
	if !g.forecast.familiar {
		test = testUnfamiliar
	}
	excess[test] += g.now.above(g.limit(g.forecast.tolerated))
	excess[testMild] += g.now.above(g.limit(g.forecast.mild))
	if limit, ok := g.turnLimit(d.history.leniency); ok {
		excess[testTurn] += g.now.above(limit)
	}
	expected := g.mixed(g.forecast.expected)
	t.now.expected += g.now.n * max(expected, g.earlierRate())

	g.run.add(g.now, 1)
	if t.kind == kindPooled {
		return
	}
	asUsual := g.now
	if expected > 0 {
		asUsual.x *= g.forecast.expected / expected
	}
	g.sample.add(asUsual, 1)
	g.sampleLately.add(g.nowLately, 1)
	g.sampleCapped += g.now.x
}

// mixed moves a rate of the forecast to one for the group's recipients.
func (g *forecastGroup) mixed(rate float64) float64 {
	if g.mix == 0 {
		return rate
	}
	return shift(rate, g.mix)
}

// limit is mixed for a tolerated rate, which moves further, since the recipients' effect is itself in doubt.
func (g *forecastGroup) limit(rate float64) float64 {
	if g.mix == 0 {
		return rate
	}
	return shift(rate, mixDoubt*g.mix)
}

// earlierRate is the run's own rate before the present rise, where history offers no better.
func (g *forecastGroup) earlierRate() float64 {
	if g.forecast.known || g.beforeRise.n < turnMessages {
		return 0
	}
	return g.beforeRise.x / g.beforeRise.n
}

// turnLimit is the rate above which the run has turned bad, if its earlier rate can say.
func (g *forecastGroup) turnLimit(leniency float64) (float64, bool) {
	if g.beforeRise.n < turnMessages {
		return 0, false
	}
	margin, rise, least := noHistoryTurnMargin, noHistoryTurnRise, 0.0
	if g.forecast.familiar {
		if g.track.kind != kindCampaign || g.track.long() {
			return 0, false
		}
		margin, rise, least = turnMargin, turnRise, g.limit(g.forecast.mild)
		if g.segment == pipeline.Unknown {
			margin = unsegmentedTurnMargin
		}
	}
	earlier := (g.beforeRise.x + 0.5) / (g.beforeRise.n + 1)
	uncertainty := 1 / math.Sqrt(g.beforeRise.n*messageVariance(earlier))
	return max(shift(earlier, margin*leniency+uncertainty), earlier+rise*leniency, least), true
}
