package detect

import (
	"cmp"
	"math"
	"slices"

	"capwatch/internal/format/logodds"
	"capwatch/pipeline"
)

// learn runs before the first frame of each block. It learns from the samples
// that are over: a whole run of a campaign, or an hour of anything else.
func (d *Detector) learn(f *frame) {
	now := floor(f.start, blockLength)
	if now == d.history.block {
		return
	}
	*undoable(f, &d.history.block) = now
	if now > d.settled {
		if d.unlearnedFrom == 0 || now < d.unlearnedFrom {
			d.unlearnedFrom = now
		}
		return
	}
	var due []*track
	for _, t := range d.index.tracks {
		if t.sampleStart != 0 && t.sampleOverAt() <= now {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.sampleOverAt(), b.sampleOverAt()), cmp.Compare(a.last, b.last), cmp.Compare(a.name, b.name))
	})
	for _, t := range due {
		d.learnSample(f, t, now)
	}
	d.history.learnLevels(f, now)
}

// sampleOverAt is the start of the first block in which the sample is over. It is
// learned as of then, since the fold may get there by another account's frame, or much later.
func (t *track) sampleOverAt() int64 {
	if t.kind == kindCampaign && !t.long() {
		return floor(t.last+runGap, blockLength) + blockLength
	}
	return max(floor(t.sampleStart, hour)+hour, floor(t.last, blockLength)+blockLength)
}

// sample is some finished traffic of one track.
type sample struct {
	track  *track
	groups []*forecastGroup
	tally
	usual, expected, tolerated float64 // capped messages, by the groups' forecasts
	familiar                   bool
	alarmed                    bool
}

func (d *Detector) learnSample(f *frame, t *track, now int64) {
	s := sample{track: t, familiar: true, alarmed: t.lastAlarm > t.sampleStart}
	for _, g := range t.groups {
		if g.sample.n == 0 {
			continue
		}
		s.groups = append(s.groups, g)
		s.add(g.sample, 1)
		s.usual += g.sample.n * g.forecast.usual
		s.expected += g.sample.n * g.forecast.expected
		limit := g.forecast.tolerated
		if g.forecast.familiar && !s.alarmed { // or an incident that just escaped a page would raise the usual rate
			limit = g.forecast.mild
		}
		s.tolerated += g.sample.n * limit
		s.familiar = s.familiar && g.forecast.familiar
		s.alarmed = s.alarmed || d.pooledAlarm(t, g.subject)
	}
	slices.SortFunc(s.groups, func(a, b *forecastGroup) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.segment, b.segment))
	})
	if s.n > 0 {
		over := t.sampleOverAt()
		d.history.learnRates(f, &s, over)
		d.history.learnCourse(f, &s, over)
		if s.familiar && !s.alarmed {
			d.history.learnNoise(f, &s, over)
			d.history.learnDrift(f, &s, over)
		}
	}
	for _, g := range s.groups {
		*undoable(f, &g.sample), g.learnedAt = tally{}, now
		*undoable(f, &g.sampleLately), *undoable(f, &g.sampleCapped) = tally{}, 0
	}
	*undoable(f, &t.sampleStart) = 0
}

// pooledAlarm reports whether a small campaign was part of an alarm on its template.
func (d *Detector) pooledAlarm(t *track, template string) bool {
	if t.kind != kindCampaign || t.run.n >= 2*pooledMessages {
		return false
	}
	pooled := d.index.tracks[trackKey{kindPooled, t.exempt, t.account, pipeline.ScopeTemplate, template}]
	return pooled != nil && pooled.lastAlarm > t.sampleStart
}

// learnRates adds a sample to its pool and templates, capped at the tolerated rate.
// A sample that raised an alarm is skipped, unless its template has no healthy history, or
// its pool too little: either may simply run high, and must not page for ever.
func (h *history) learnRates(f *frame, s *sample, now int64) {
	t := s.track
	scale, rate := 1.0, (s.x+0.5)/(s.n+1)
	if s.n >= pooledMessages || s.alarmed { // in a small sample, chance alone passes the limit
		scale = min(1, s.tolerated/max(s.x, 1))
	}
	if s.familiar {
		rate = s.expected / s.n
		if !t.steady() { // take the drift out, except from the streams that it is measured on
			scale *= s.usual / s.expected
		}
	}
	age := fade(now-t.last, halfLife)
	poolShare := age
	if t.kind == kindCampaign && t.long() {
		poolShare *= float64(hour) / longRun
	}
	p := ensure(&h.pools, t.poolKey())
	for _, g := range s.groups {
		skipped := s.alarmed && g.forecast.familiar
		if skipped && !g.forecast.newTemplate {
			continue
		}
		part := tally{g.sample.n, min(g.sample.n, g.sample.x*scale)}
		own := ensure(&p.subjects, g.subject)
		undoable(f, ensure(&own.segments, g.segment)).learn(now, halfLife, part, age*s.weight(rate, t.sampleSD()))
		if skipped {
			continue
		}
		if !s.alarmed {
			*undoable(f, &own.healthy)++
		}
		// Templates differ within a pool, so even a stream's hour is weighted with a campaign's wider deviation.
		weight := poolShare * part.weight(rate, campaignSD)
		undoable(f, ensure(&p.segments, g.segment)).learn(now, halfLife, part, weight)
		undoable(f, &p.all).learn(now, halfLife, part, weight)
		undoable(f, &p.asSent).learn(now, halfLife, tally{g.sample.n, g.sampleCapped}, weight)
		undoable(f, &p.lately).learn(now, halfLife, g.sampleLately, weight)
	}
	if !s.alarmed || !s.familiar {
		*undoable(f, &p.samples)++
	}
}

// learnNoise notes by how much the forecast missed, if the sample is large enough to show it.
func (h *history) learnNoise(f *frame, s *sample, now int64) {
	const fewestExpected, largestMiss = 10, 3
	if s.expected < fewestExpected {
		return
	}
	expected, sd := s.expected/s.n, 0.0
	for _, g := range s.groups {
		sd += g.forecast.sd * g.sample.n / s.n
	}
	miss := math.Abs(logodds.Of((s.x+0.5)/(s.n+1))-logodds.Of(expected)) / math.Sqrt(sd*sd+1/(s.n*messageVariance(expected)))
	p, one := h.pools[s.track.poolKey()], tally{1, min(miss, largestMiss)}
	undoable(f, &p.misses).learn(now, halfLife, one, 1)
	undoable(f, &p.longMisses).learn(now, noiseHalfLife, one, 1)
}

// learnDrift takes a stream's hour into the drift, unless it may be the start of an incident.
func (h *history) learnDrift(f *frame, s *sample, now int64) {
	t := s.track
	if !t.steady() || t.exempt || t.tests[testUsual].level >= streamExcess/2 {
		return
	}
	weight := s.weight(s.usual/s.n, s.groups[0].forecast.sd) * fade(now-t.last, driftHalfLife)
	m := undoable(f, ensure(&h.drifts, t.account))
	m.observed.learn(now, driftHalfLife, s.tally, weight)
	m.expected.learn(now, driftHalfLife, tally{s.n, s.usual}, weight)
}
