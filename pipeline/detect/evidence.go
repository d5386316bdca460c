package detect

import (
	"cmp"
	"maps"
	"slices"

	"capwatch/pipeline"
)

// A diagnosis reads the newest windows of an incident, within these bounds.
// An account's open incidents share the cells, so that many at once do not slow a tick.
const (
	evidenceSpan  = hour
	evidenceCells = 200_000
)

// slice is some of the traffic around an incident.
type slice struct {
	tally            // x counts the rule's hits
	expected float64 // hits, by the forecasts
}

func (s slice) excess() float64 { return s.x - s.expected }

// raised reports whether the slice runs clearly above its forecast.
func (s slice) raised() bool {
	return s.excess() >= 10 && s.x > s.n*shift(s.expected/s.n, leastMild)
}

// breakdown splits traffic by the values of one dimension.
type breakdown map[string]*slice

// worst returns the value with the greatest excess.
func (b breakdown) worst() string {
	if len(b) == 0 {
		return pipeline.Unknown
	}
	return slices.MinFunc(slices.Collect(maps.Keys(b)), func(x, y string) int {
		return cmp.Or(cmp.Compare(round(b[y].excess()), round(b[x].excess())), cmp.Compare(x, y))
	})
}

func (b breakdown) raisedCount() int {
	count := 0
	for name, s := range b {
		if name != pipeline.Unknown && s.raised() {
			count++
		}
	}
	return count
}

// evidence is what the windows show of an incident's lead, and of the rest of its account.
type evidence struct {
	whole                                              slice
	segments, countries, numbers, templates, campaigns breakdown
	codes                                              map[uint32]float64 // hits
	repeats, repeatsInCampaign, looped                 float64
	retried, billedMarketing                           float64
	category                                           string
	cold, newTemplate                                  bool // of the groups with capped messages
	ceiling                                            float64
	siblings                                           breakdown // the campaigns that share the lead's templates
}

func (d *Detector) gather(in *incident) *evidence {
	e := &evidence{codes: map[uint32]float64{}}
	lead := in.lead
	last := lead.episodes[len(lead.episodes)-1]
	from, _ := d.timeline.search(max(last.since, last.lastBad-evidenceSpan))
	to, _ := d.timeline.search(last.lastBad)
	budget := evidenceCells / max(1, d.incidents.countOpen(in.account))
	for _, f := range slices.Backward(d.timeline.frames[from:to]) {
		for c := range f.cellsOf(in.account) {
			if budget--; c.attempted > 0 {
				e.addContext(c, lead)
				e.addOwn(c, lead.track)
			}
		}
		if budget < 0 && e.whole.n > 0 {
			break
		}
	}
	return e
}

func (e *evidence) addContext(c *cell, lead *member) {
	if lead.Rule != pipeline.RuleCappedRateSpike || c.group == nil || !c.group.forecast.familiar {
		return
	}
	if slices.Contains(lead.templates, c.Template) {
		ensure(&e.siblings, c.Campaign).merge(c.slice(c.capped, c.group.mixed(c.group.forecast.expected)))
	}
}

func (e *evidence) addOwn(c *cell, t *track) {
	var part slice
	switch {
	case c.delivery == t:
		part = c.slice(c.failed-c.capped, 0)
	case c.nonMarketing == t:
		part, e.category = c.slice(c.capped, 0), c.Category
	case c.retries == t:
		part = c.slice(c.retried, 0)
	case c.repeated == t:
		part = c.slice(c.repeats, 0)
	case c.high == t:
		part = c.slice(c.capped, 0)
	case c.whole == t:
		part = c.slice(c.capped, c.group.forecast.usual)
	case c.labels == t:
		part = c.slice(c.missingLabels(), 0)
	case c.group != nil && c.group.track == t, c.pooled != nil && c.pooled.track == t:
		f := &c.group.forecast
		part = c.slice(c.capped, max(c.group.mixed(f.expected), c.group.earlierRate()))
		if c.capped > 0 {
			e.cold, e.newTemplate, e.ceiling = e.cold || !f.familiar, e.newTemplate || f.newTemplate, max(e.ceiling, c.ceiling)
		}
	default:
		return
	}
	e.whole.merge(part)
	ensure(&e.segments, c.Segment).merge(part)
	ensure(&e.countries, c.Country).merge(part)
	ensure(&e.numbers, c.Number).merge(part)
	ensure(&e.templates, c.Template).merge(part)
	ensure(&e.campaigns, c.Campaign).merge(part)
	e.codes[c.Code] += part.x
	e.retried += float64(c.retried)
	e.repeats += float64(c.repeats)
	e.looped += float64(c.looped())
	e.repeatsInCampaign += float64(c.repeatsInCampaign)
	e.billedMarketing += float64(c.billedMarketing)
}

func (c *cell) slice(hits uint32, rate float64) slice {
	return slice{tally{float64(c.attempted), float64(hits)}, rate * float64(c.attempted)}
}

func (s *slice) merge(other slice) {
	s.add(other.tally, 1)
	s.expected += other.expected
}

// concentration returns the one value that holds nearly all of the excess in far less of the traffic.
func (e *evidence) concentration(b breakdown) (string, bool) {
	name := b.worst()
	if len(b) < 2 || name == pipeline.Unknown || e.whole.excess() <= 0 {
		return "", false
	}
	ofExcess, ofTraffic := b[name].excess()/e.whole.excess(), b[name].n/e.whole.n
	return name, ofExcess >= 0.8 && 1-ofExcess < (1-ofTraffic)/3 && e.whole.n-b[name].n >= 20
}

// commonestCode is the error code of the most hits.
func (e *evidence) commonestCode() uint32 {
	var commonest uint32
	for _, code := range slices.Sorted(maps.Keys(e.codes)) {
		if e.codes[code] > e.codes[commonest] {
			commonest = code
		}
	}
	return commonest
}
