package detect

import (
	"cmp"
	"math"
	"slices"

	"capwatch/pipeline"
)

// learn runs before the first frame of each block. It learns from the samples
// that are over: a whole run of a campaign, or an hour of anything else.
func (d *Detector) learn(f *frame) {
	now := floor(f.start, blockLength)
	if now == d.history.block {
		return
	}
	*revocably(f, &d.history.block) = now
	if now > d.settled {
		if d.unlearnedFrom == 0 || now < d.unlearnedFrom {
			d.unlearnedFrom = now
		}
		return
	}
	var due []*track
	for _, t := range d.catalogue.tracks {
		if t.sampleOver(now) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *track) int { return cmp.Or(cmp.Compare(a.last, b.last), cmp.Compare(a.name, b.name)) })
	for _, t := range due {
		d.learnSample(f, t, now)
	}
}

func (t *track) sampleOver(now int64) bool {
	switch {
	case t.sampleStart == 0:
		return false
	case t.kind == kindCampaign && !t.long():
		return now-t.last > runGap
	}
	return t.sampleStart < floor(now, hour)
}

// sample is some finished traffic of one track.
type sample struct {
	track *track
	lanes []*lane
	tally
	usual, expected, tolerated float64 // capped messages, by the lanes' forecasts
	familiar                   bool
	alarmed                    bool
}

func (d *Detector) learnSample(f *frame, t *track, now int64) {
	s := sample{track: t, familiar: true, alarmed: t.lastAlarm > t.sampleStart}
	for _, l := range t.lanes {
		if l.sample.n == 0 {
			continue
		}
		s.lanes = append(s.lanes, l)
		s.add(l.sample, 1)
		s.usual += l.sample.n * l.forecast.usual
		s.expected += l.sample.n * l.forecast.expected
		s.tolerated += l.sample.n * l.forecast.tolerated
		s.familiar = s.familiar && l.forecast.familiar
		s.alarmed = s.alarmed || d.pooledAlarm(t, l.subject)
	}
	slices.SortFunc(s.lanes, func(a, b *lane) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.segment, b.segment))
	})
	if s.n > 0 {
		d.history.learnRates(f, &s, now)
		if s.familiar && !s.alarmed {
			d.history.learnNoise(f, &s, now)
			d.history.learnMood(f, &s, now)
		}
	}
	for _, l := range s.lanes {
		*revocably(f, &l.sample), l.learnedAt = tally{}, now
	}
	*revocably(f, &t.sampleStart) = 0
}

// pooledAlarm reports whether a small campaign was part of an alarm on its template.
func (d *Detector) pooledAlarm(t *track, template string) bool {
	if t.kind != kindCampaign || t.run.n >= 2*pooledMessages {
		return false
	}
	pooled := d.catalogue.tracks[trackKey{kindPooled, t.exempt, t.account, pipeline.ScopeTemplate, template}]
	return pooled != nil && pooled.lastAlarm > t.sampleStart
}

// learnRates adds a sample to its pool and templates. An incident teaches
// nothing, except to a template with no healthy past: that may simply run high,
// and must not page for ever. No sample teaches more than the tolerated rate.
func (h *history) learnRates(f *frame, s *sample, now int64) {
	t := s.track
	scale, rate := 1.0, (s.x+0.5)/(s.n+1)
	if s.n >= pooledMessages || s.alarmed { // in a small sample, chance alone passes the limit
		scale = min(1, s.tolerated/max(s.x, 1))
	}
	if s.familiar {
		rate = s.expected / s.n
		if !t.steady() { // journeys define the mood, so it stays in them
			scale *= s.usual / s.expected
		}
	}
	age := fade(now-t.last, halfLife)
	poolShare := age
	if t.kind == kindCampaign && t.long() {
		poolShare *= float64(hour) / longRun
	}
	p := ensure(&h.pools, t.poolKey())
	for _, l := range s.lanes {
		if s.alarmed && (!l.forecast.newcomer || !l.forecast.familiar) {
			continue
		}
		part := tally{l.sample.n, min(l.sample.n, l.sample.x*scale)}
		own := ensure(&p.subjects, l.subject)
		revocably(f, ensure(&own.segments, l.segment)).learn(now, halfLife, part, age*s.weight(rate, t.sampleSD()))
		if s.alarmed {
			continue
		}
		*revocably(f, &own.healthy)++
		// To the pool, a template's own leaning is noise too, so even a journey's hour counts as a campaign.
		weight := poolShare * part.weight(rate, campaignSD)
		revocably(f, ensure(&p.segments, l.segment)).learn(now, halfLife, part, weight)
		revocably(f, &p.all).learn(now, halfLife, part, weight)
	}
	if !s.alarmed {
		*revocably(f, &p.samples)++
	}
}

// learnNoise notes by how much the forecast missed, if the sample is large enough to show it.
func (h *history) learnNoise(f *frame, s *sample, now int64) {
	const fewestExpected, largestMiss = 10, 3
	if s.expected < fewestExpected {
		return
	}
	expected, sd := s.expected/s.n, 0.0
	for _, l := range s.lanes {
		sd += l.forecast.sd * l.sample.n / s.n
	}
	miss := math.Abs(logit((s.x+0.5)/(s.n+1))-logit(expected)) / math.Sqrt(sd*sd+1/(s.n*spread(expected)))
	revocably(f, &h.pools[s.track.poolKey()].misses).learn(now, halfLife, tally{1, min(miss, largestMiss)}, 1)
}

// learnMood takes a journey's hour into the mood, unless it may be the start of an incident.
func (h *history) learnMood(f *frame, s *sample, now int64) {
	t := s.track
	if !t.steady() || t.exempt || t.tests[testUsual].level >= journeyExcess/2 {
		return
	}
	weight := s.weight(s.usual/s.n, s.lanes[0].forecast.sd) * fade(now-t.last, moodHalfLife)
	m := revocably(f, ensure(&h.moods, t.account))
	m.observed.learn(now, moodHalfLife, s.tally, weight)
	m.expected.learn(now, moodHalfLife, tally{s.n, s.usual}, weight)
}
