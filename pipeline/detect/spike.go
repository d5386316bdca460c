package detect

import (
	"math"

	"capwatch/pipeline"
)

// The evidence that the spike rule needs, in capped messages above the tolerated rate.
const (
	campaignExcess = 12.0
	journeyExcess  = 14.0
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
	blindTurnMargin = 0.8
	blindTurnRise   = 0.15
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
	return threshold{excess: journeyExcess, messages: 20}, warn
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
	t.caution.expire(f.start, mild)

	excess := [testCount]float64{testCeiling: t.now.ceiling}
	for _, l := range t.now.lanes {
		d.judgeLane(f, l, &excess)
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
		mild[0], t.caution = cusum{}, episode{}
		return signals
	}
	mild[0].step(f.start, excess[testMild], &t.now.totals, &warn)
	if t.caution.step(f.start, mild, &t.now.totals, &warn) {
		signals = append(signals, newSignal(t, &t.caution, pipeline.SeverityWarning))
	}
	return signals
}

// judgeLane adds a lane's capped messages above each test's tolerated rate to excess.
func (d *Detector) judgeLane(f *frame, l *lane, excess *[testCount]float64) {
	t := l.track
	f.saveLane(l)
	l.last = f.start
	if l.runStart != t.runStart {
		l.runStart, l.run, l.calm = t.runStart, tally{}, tally{}
	}
	forecastAt := max(t.runStart, floor(f.start, hour))
	if t.kind == kindCampaign && !t.long() {
		forecastAt = t.runStart
	}
	if l.forecastAt != forecastAt {
		l.forecast, l.forecastAt = d.history.forecast(l, f.start), forecastAt
	}
	if t.tests[testTurn].level == 0 && !t.alarm.open {
		l.calm = l.run
	}

	expected, test := l.forecast.expected, testUsual
	if !l.forecast.familiar {
		test = testUnfamiliar
	}
	excess[test] += l.now.above(l.forecast.tolerated)
	excess[testMild] += l.now.above(l.forecast.mild)
	if limit, ok := l.turnLimit(d.history.leniency); ok {
		excess[testTurn] += l.now.above(limit)
	}
	t.now.expected += l.now.n * max(expected, l.earlierRate())

	l.run.add(l.now, 1)
	if t.kind != kindPooled {
		l.sample.add(l.now, 1)
	}
}

// earlierRate is the run's own rate before the present rise, where history offers no better.
func (l *lane) earlierRate() float64 {
	if l.forecast.known || l.calm.n < turnMessages {
		return 0
	}
	return l.calm.x / l.calm.n
}

// turnLimit is the rate above which the run has turned bad, if its earlier rate can say.
func (l *lane) turnLimit(leniency float64) (float64, bool) {
	if l.calm.n < turnMessages {
		return 0, false
	}
	margin, rise, least := blindTurnMargin, blindTurnRise, 0.0
	if l.forecast.familiar {
		if l.track.kind != kindCampaign || l.track.long() {
			return 0, false
		}
		margin, rise, least = turnMargin, turnRise, l.forecast.mild
		if l.segment == pipeline.Unknown {
			margin = unsegmentedTurnMargin
		}
	}
	earlier := (l.calm.x + 0.5) / (l.calm.n + 1)
	doubt := 1 / math.Sqrt(l.calm.n*spread(earlier))
	return max(shift(earlier, margin*leniency+doubt), earlier+rise*leniency, least), true
}
