package detect

import (
	"cmp"
	"math"
	"slices"

	"capwatch/internal/format/logodds"
)

// This file keeps how each account has run lately against its usual rates, template by template.

const (
	longestLookback = 4 * day
	// mostStretches bounds the work on an account with thousands of templates.
	mostStretches = 2000
	// templateSD is how far one template departs from its account for reasons of its own.
	templateSD    = 0.2
	levelHalfLife = 6 * hour
	// A festival is believed from this many other accounts, and up to this far.
	fewestOthers = 2
	widestSeason = 0.8
)

// course is an account's recent samples.
type course struct {
	stretches []stretch // oldest first
	level     drift     // of those that raised no alarm
	learnedAt int64
}

// stretch is one group's sample, weighted as one sample.
type stretch struct {
	slice
	template string // empty for unlabelled messages
	campaign string // empty for others
	last     int64
}

// stretch reports false for a sample that says nothing of its account.
func (g *forecastGroup) stretch(whole tally) (stretch, bool) {
	if g.sample.n == 0 || !g.forecast.familiar || g.mix >= selectedMix {
		return stretch{}, false
	}
	weight := whole.weight(g.forecast.usual, g.track.sampleSD())
	part := slice{tally{g.sample.n * weight, g.sampleCapped * weight}, g.sample.n * g.forecast.usual * weight}
	s := stretch{slice: part, last: g.last}
	if g.track.kind != kindUnlabelled {
		s.template = g.subject
	}
	if g.track.kind == kindCampaign {
		s.campaign = g.track.name
	}
	return s, true
}

func (h *history) learnCourse(f *frame, s *sample, now int64) {
	if s.track.exempt {
		return
	}
	c := undoable(f, ensure(&h.courses, s.track.account))
	c.learnedAt = now
	for _, g := range s.groups {
		part, ok := g.stretch(s.tally)
		if !ok {
			continue
		}
		c.stretches = append(c.stretches, part)
		if !s.alarmed {
			c.level.observed.learn(now, levelHalfLife, part.tally, 1)
			c.level.expected.learn(now, levelHalfLife, tally{part.n, part.expected}, 1)
		}
	}
	for len(c.stretches) > mostStretches || len(c.stretches) > 0 && c.stretches[0].last < now-longestLookback {
		c.stretches = c.stretches[1:]
	}
}

// levelAt is in log-odds. It reports false if the account has sent too little lately.
func (c *course) levelAt(now int64) (float64, bool) {
	const fewestMessages, levelSD = 30, 0.5
	expected := c.level.expected.asOf(now, levelHalfLife)
	if expected.n < fewestMessages {
		return 0, false
	}
	prior := expected.x / expected.n
	rate, _ := c.level.observed.asOf(now, levelHalfLife).shrink(prior, levelSD)
	return logodds.Of(rate) - logodds.Of(prior), true
}

// learnLevels notes how every account runs, since what lifts most of them at once is the season.
func (h *history) learnLevels(f *frame, now int64) {
	if h.apart || len(h.courses) <= fewestOthers {
		return
	}
	var levels []accountLevel
	for account, c := range h.courses {
		if level, ok := c.levelAt(now); ok {
			levels = append(levels, accountLevel{account, level})
		}
	}
	slices.SortFunc(levels, func(a, b accountLevel) int {
		return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.account, b.account))
	})
	*undoable(f, &h.levels) = levels
}

type accountLevel struct {
	account string
	level   float64
}

// season is how far most of the other accounts are above their usual, in log-odds.
func (h *history) season(account string) float64 {
	const many = 20 // among which one's own level hardly moves the middle
	others := h.levels
	if len(others) < many {
		others = slices.DeleteFunc(slices.Clone(others), func(l accountLevel) bool { return l.account == account })
	}
	if len(others) < fewestOthers {
		return 0
	}
	return max(0, min(widestSeason, others[(len(others)-1)/2].level))
}

// stretches returns an account's samples, with those that are still under way.
func (d *Detector) stretches(account string) (all []stretch) {
	if c := d.history.courses[account]; c != nil {
		all = slices.Clone(c.stretches)
	}
	a := d.index.accounts[account]
	if a == nil {
		return all
	}
	for t := range a.marketing {
		var whole tally
		for _, g := range t.groups {
			whole.add(g.sample, 1)
		}
		for _, g := range t.groups {
			if part, ok := g.stretch(whole); ok {
				all = append(all, part)
			}
		}
	}
	return all
}

// lookbacks are the spans over which a rise is sought, since its start is not known.
func lookbacks() [6]int64 {
	return [...]int64{10 * minute, hour, 3 * hour, 8 * hour, day, longestLookback}
}

// byTemplate sums the stretches from a time on. However large, each template then weighs as one.
func byTemplate(stretches []stretch, from int64) breakdown {
	sums := breakdown{}
	for _, s := range stretches {
		if s.last >= from {
			ensure(&sums, s.template).merge(s.slice)
		}
	}
	for _, s := range sums {
		weight := s.weight(s.expected/s.n, templateSD)
		*s = slice{tally{s.n * weight, s.x * weight}, s.expected * weight}
	}
	return sums
}

// departure is how far some templates together are above their usual, in log-odds.
type departure struct{ level, sd float64 }

func (b breakdown) departure() departure {
	var sum slice
	for _, s := range b {
		sum.merge(*s)
	}
	if sum.expected == 0 {
		return departure{0, math.Inf(1)}
	}
	usual := sum.expected / sum.n
	rate := (sum.x + usual) / (sum.n + 1)
	return departure{logodds.Of(rate) - logodds.Of(usual), 1 / math.Sqrt(sum.n*messageVariance((rate+usual)/2))}
}

// atLeast is the level less some standard deviations.
func (d departure) atLeast(deviations float64) float64 { return d.level - deviations*d.sd }

// favours is the log of how much likelier the departure is under a true level than under none.
func (d departure) favours(level float64) float64 {
	return (d.level - level/2) * level / (d.sd * d.sd)
}
