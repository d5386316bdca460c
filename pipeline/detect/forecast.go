package detect

import (
	"math"

	"capwatch/internal/format/logodds"
)

// How far things usually differ, as standard deviations in log-odds. A pool
// whose forecasts miss by more than these imply widens its margins; see noise.
const (
	segmentSD     = 1.0  // a segment from its pool
	subjectSD     = 0.3  // a template from its pool
	interactionSD = 0.1  // one segment of a template from the others
	campaignSD    = 0.25 // a campaign from its template
	streamSD      = 0.12 // a stream's hour from its template
	driftSD       = 0.2  // an account's last hours from its week
)

// A tolerated rate is above the expected one by a margin, in log-odds: a fixed
// part, and a part that grows with the forecast's standard deviation.
const (
	campaignMargin = 0.35
	streamMargin   = 0.33
	marginPerSD    = 2.4
	leastRise      = 0.03
	highestLimit   = 0.95
	// A warning takes this share of the margin.
	mildShare     = 0.55
	leastMild     = 0.5
	leastMildRise = 0.04
	widestDrift   = 0.5
)

// Where history says too little, the limits are wide.
const (
	warmSamples      = 3
	leastInformation = 4.0 // the inverse of a variance in log-odds
	newSegmentMargin = 1.6
	youngPoolMargin  = 2.0
	unfamiliarLeast  = 0.45 // the limit, however low the account's other traffic runs
	coldLimit        = 0.68 // the limit with no history at all
	coldMild         = 0.40
)

// forecast is what a group is judged against.
type forecast struct {
	expected    float64
	tolerated   float64 // a rate above this pages, given enough messages
	mild        float64 // a rate above this warns
	usual       float64 // expected, before the account's drift
	sd          float64 // of the true rate around expected, in log-odds
	known       bool    // the account has some history, so expected means something
	familiar    bool    // the pool has seen enough of this segment
	newTemplate bool    // the template has no healthy past of its own
	recipients  recipients
}

// steady reports whether a track's hours resemble each other, as a stream's do.
// A template's short run may be a campaign that lacks its label.
func (t *track) steady() bool { return t.kind == kindStream && t.long() }

func (t *track) sampleSD() float64 {
	if t.steady() {
		return streamSD
	}
	return campaignSD
}

func (h *history) forecast(g *forecastGroup, now int64) forecast {
	p := h.pools[g.track.poolKey()]
	f := h.rates(g, p, now)
	f.recipients = p.recipients(now)
	return f
}

// rates works from the pool down: its segment, then the template, then today's drift.
func (h *history) rates(g *forecastGroup, p *pool, now int64) forecast {
	t := g.track
	if p == nil || p.samples < warmSamples {
		return h.unfamiliar(g, youngPoolMargin, now)
	}
	rate, information := p.segmentRate(g.segment, now)
	if information < leastInformation {
		return h.unfamiliar(g, newSegmentMargin, now)
	}
	s := p.subjects[g.subject]
	usual, subjectVariance := p.subjectRate(s, g.segment, rate, now)
	drift, driftVariance := h.drifts[t.account].effect(now)
	if season := h.season(t.account); season > 0 && !t.exempt {
		drift = max(drift, min(season, widestDrift))
	}

	f := forecast{usual: usual, expected: shift(usual, drift), known: true, familiar: true, newTemplate: s == nil || s.healthy == 0}
	f.sd = math.Sqrt(t.sampleSD()*t.sampleSD() + subjectVariance + driftVariance + 0.5/information)
	margin := campaignMargin
	if t.steady() {
		margin = streamMargin
	}
	margin = (margin + marginPerSD*f.sd) * p.noise(now) * h.leniency
	f.tolerated = min(highestLimit, max(shift(f.expected, margin), f.expected+leastRise*h.leniency))
	f.mild = max(shift(f.expected, max(mildShare*margin, leastMild*h.leniency)), f.expected+leastMildRise*h.leniency)
	return f
}

// unfamiliar forecasts from the pool as a whole, or failing that from the account's other pools.
func (h *history) unfamiliar(g *forecastGroup, margin float64, now int64) forecast {
	key := g.track.poolKey()
	f := forecast{tolerated: coldLimit, mild: coldMild, newTemplate: true}
	for _, key.kind = range [...]kind{key.kind, kindCampaign, kindUnlabelled, kindStream} {
		p := h.pools[key]
		if p == nil {
			continue
		}
		all := p.all.asOf(now, halfLife)
		if rate := p.rate(now); all.n*messageVariance(rate) >= leastInformation {
			segmentRate, _ := p.segmentRate(g.segment, now)
			rate = max(rate, segmentRate)
			f.known, f.usual, f.expected = true, rate, rate
			f.tolerated = max(min(shift(rate, margin), coldLimit), unfamiliarLeast, shift(rate, 1))
			f.mild = max(coldMild, shift(rate, leastMild))
			break
		}
	}
	f.tolerated = min(highestLimit, shift(f.tolerated, h.leniency-1))
	return f
}

func (p *pool) rate(now int64) float64 {
	all := p.all.asOf(now, halfLife)
	return (all.x + 0.1) / (all.n + 0.5)
}

func (p *pool) segmentRate(segment string, now int64) (rate, information float64) {
	seen := p.segments.asOf(segment, now)
	rate, _ = seen.shrink(p.rate(now), segmentSD)
	return rate, seen.n * messageVariance(rate)
}

// subjectRate moves a segment's rate by what the template has shown in all its segments.
func (p *pool) subjectRate(s *subject, segment string, rate float64, now int64) (usual, variance float64) {
	if s == nil {
		return rate, subjectSD * subjectSD
	}
	var seen tally
	var expected float64
	for name, f := range s.segments {
		part := f.asOf(now, halfLife)
		poolRate, _ := p.segmentRate(name, now)
		seen.add(part, 1)
		expected += part.n * poolRate
	}
	if expected == 0 {
		return rate, subjectSD * subjectSD
	}
	prior := expected / seen.n
	own, variance := seen.shrink(prior, subjectSD)
	usual, _ = s.segments.asOf(segment, now).shrink(shift(rate, logodds.Of(own)-logodds.Of(prior)), interactionSD)
	return usual, variance
}

// noise is how the pool's forecasts have missed, against what the standard deviations imply.
// It narrows the margins only once the misses are clearly smaller.
func (p *pool) noise(now int64) float64 {
	const (
		typicalMiss                       = 0.75 // in standard deviations, when they are right
		priorMisses                       = 20
		leastNoise, usualNoise, mostNoise = 0.75, 0.95, 2
	)
	misses := p.misses.asOf(now, halfLife)
	noise := min(mostNoise, max(usualNoise, (misses.x/typicalMiss+priorMisses)/(misses.n+priorMisses)))
	if calm := p.longMisses.asOf(now, noiseHalfLife); calm.n >= 2 && noise == usualNoise {
		noise = min(noise, max(leastNoise, calm.x/typicalMiss/calm.n+0.75/math.Sqrt(calm.n)))
	}
	return noise
}

// effect is the drift in log-odds. It is bounded, so that a slow account-wide rise still pages.
func (m *drift) effect(now int64) (logOdds, variance float64) {
	if m == nil {
		return 0, driftSD * driftSD
	}
	expected := m.expected.asOf(now, driftHalfLife)
	if expected.n < 1 {
		return 0, driftSD * driftSD
	}
	prior := expected.x / expected.n
	rate, variance := m.observed.asOf(now, driftHalfLife).shrink(prior, driftSD)
	return max(-widestDrift, min(widestDrift, logodds.Of(rate)-logodds.Of(prior))), variance
}
