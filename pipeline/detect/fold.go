package detect

import (
	"cmp"
	"slices"

	"capwatch/pipeline"
)

// pooledMessages is how many of a campaign's first messages also count towards its template.
const pooledMessages = 100

// fold takes one frame into every track that it touches, and returns the signals of those in trouble.
func (d *Detector) fold(f *frame) []signal {
	d.learn(f)
	for i := range f.cells {
		d.distribute(f.start, &f.cells[i])
	}
	pooling := slices.ContainsFunc(d.touched, func(t *track) bool { return t.kind == kindCampaign })
	signals := d.judgeTouched(f, nil)
	if pooling {
		d.pool(f)
	}
	for i := range f.cells {
		d.countWhole(f.start, &f.cells[i])
	}
	signals = d.judgeTouched(f, signals)
	d.noteBaselines(f)
	slices.SortFunc(signals, func(a, b signal) int {
		return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(a.track.kind, b.track.kind),
			cmp.Compare(b.hits, a.hits), cmp.Compare(a.track.name, b.track.name))
	})
	return signals
}

// distribute adds a cell to the buckets of the tracks that watch it.
func (d *Detector) distribute(at int64, c *cell) {
	if c.attempted == 0 {
		return
	}
	if c.watches(c.delivery, at) {
		d.count(c.delivery, c, c.failed-c.capped, c.refused())
		if c.withSend > 0 {
			for _, t := range c.refusedSends {
				d.count(t, &cell{series: c.series, attempted: c.withSend}, 0, 0)
			}
		}
	}
	if c.watches(c.labels, at) {
		d.count(c.labels, c, c.missingLabels(), c.missingLabels())
	}
	if c.watches(c.retries, at) {
		d.count(c.retries, c, c.retried, c.retried)
	}
	if c.watches(c.repeated, at) {
		d.count(c.repeated, c, c.repeats, c.repeatsInCampaign)
		c.repeated.now.looped += int64(c.looped())
	}
	for _, t := range [...]*track{c.nonMarketing, c.high} {
		if c.watches(t, at) {
			d.count(t, c, c.capped, c.capped)
		}
	}
	if c.group != nil && c.watches(c.group.track, at) {
		d.countGroup(c.group, c)
	}
}

// watches reports whether a track, which may be nil, is to have the cell. It notes what a mute hides.
func (c *cell) watches(t *track, at int64) bool {
	if t == nil || len(c.mutes) == 0 || c.watchedBy(t.kind.rule(), at) {
		return t != nil
	}
	t.mutedAt = max(t.mutedAt, at)
	return false
}

// pool adds the campaigns that are still too small to judge to their templates' buckets.
func (d *Detector) pool(f *frame) {
	for i := range f.cells {
		c := &f.cells[i]
		if c.pooled == nil || c.attempted == 0 || !c.watchedBy(pipeline.RuleCappedRateSpike, f.start) {
			continue
		}
		campaign := c.group.track
		if campaign.last != f.start || campaign.alarm.open || campaign.before.n >= pooledMessages {
			continue
		}
		d.countGroup(c.pooled, c)
		if c.capped > 0 && campaign.before.x == 0 {
			campaign.before.x = float64(c.capped) // count it once, however many cells it has
			c.pooled.track.now.campaigns++
		}
	}
}

func (d *Detector) count(t *track, c *cell, hits, telling uint32) {
	b := &t.now
	if b.attempted == 0 {
		d.touched = append(d.touched, t)
	}
	b.attempted += int64(c.attempted)
	b.capped += int64(c.capped)
	b.failed += int64(c.failed)
	b.hits += int64(hits)
	b.lately += int64(c.cappedLately)
	b.telling += int64(telling)
	if hits > b.worstHits || b.worst == nil {
		b.worst, b.worstHits = c.series, hits
	}
}

func (d *Detector) countGroup(g *forecastGroup, c *cell) {
	d.count(g.track, c, c.capped, 0)
	b := &g.track.now
	if g.now.n == 0 {
		b.groups = append(b.groups, g)
	}
	g.now.n += float64(c.attempted)
	g.now.x += float64(c.capped)
	g.nowLately.add(c.lately(), 1)
	b.refused += int64(c.refused())
	if c.ceiling > 0 {
		b.ceiling += float64(c.capped) - c.ceiling*float64(c.attempted)
	}
}

// judgeTouched judges and empties every bucket.
func (d *Detector) judgeTouched(f *frame, signals []signal) []signal {
	for _, t := range d.touched {
		switch {
		case t.groups != nil:
			signals = d.judgeSpike(f, t, signals)
		case t.kind == kindAccount:
			signals = d.judgeWhole(f, t, signals)
		default:
			signals = d.judgeShare(f, t, signals)
		}
		for _, g := range t.now.groups {
			g.now, g.nowLately = tally{}, tally{}
		}
		t.now = bucket{groups: t.now.groups[:0]}
	}
	d.touched = d.touched[:0]
	return signals
}

func (c *cell) refused() uint32 {
	if c.outage {
		return c.failed - c.capped
	}
	return 0
}

// lately is the messages to people who were capped lately. A cell has one error code, so all of them share its fate.
func (c *cell) lately() tally {
	n := float64(c.cappedLately)
	return tally{n, n * float64(c.capped) / float64(c.attempted)}
}

// looped is the most repeats within a campaign that can have followed a cap.
func (c *cell) looped() uint32 { return min(c.repeatsInCampaign, c.retried) }

func (c *cell) missingLabels() uint32 {
	if c.unlabelled() {
		return c.attempted
	}
	return 0
}
