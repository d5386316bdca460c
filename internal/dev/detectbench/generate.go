package detectbench

import (
	"iter"
	"math"
	"slices"

	"capwatch/internal/format/logodds"
)

// generator draws one installation, account by account.
type generator struct {
	World
	random
	length    int
	releases  []int     // by minute: the end of the stall that covers it
	festivals []float64 // by day

	// The account being drawn.
	*account
	level, coldShift float64
	climate          []float64 // by hour, shared by the account's streams
	wide             []*incident
}

func (w World) generate(seed uint64) iter.Seq[*account] {
	return func(yield func(*account) bool) {
		g := &generator{World: w, random: newRandom(seed), length: w.weeks * week}
		g.drawCalendar()
		for range w.accounts {
			if !yield(g.drawAccount()) {
				return
			}
		}
	}
}

// times draws how often something happens in the whole run.
func (g *generator) times(perWeek float64) int32 { return g.poisson(perWeek * float64(g.weeks)) }

func (g *generator) drawCalendar() {
	g.releases = make([]int, g.length/minute+200)
	for range g.times(g.stallsPerWeek) {
		start, minutes := g.IntN(g.length/minute), int(g.logUniform(5, 90))
		for m := start; m < start+minutes; m++ {
			g.releases[m] = max(g.releases[m], (start+minutes)*minute)
		}
	}
	g.festivals = make([]float64, g.length/day+2)
	for d := range g.festivals {
		if g.chance(1.0 / 14) {
			g.festivals[d] = g.festival
		}
	}
}

func (g *generator) drawAccount() *account {
	g.account, g.wide = &account{}, nil
	typical := g.logUniform(0.02, g.lowMax)
	if g.chance(g.highShare) {
		typical = g.uniform(0.2, 0.35)
	}
	g.coldShift = g.cold + 0.25*g.NormFloat64()
	g.level = logodds.Of(typical) - 0.3*g.coldShift

	g.climate = make([]float64, g.length/hour+30)
	today, persistence := g.daySD*g.NormFloat64(), math.Exp(-1.0/24)
	for h := range g.climate {
		today = persistence*today + g.daySD*math.Sqrt(1-persistence*persistence)*g.NormFloat64()
		g.climate[h] = today + g.festivals[h/24] + g.timeOfDay*daily(h, 20) + g.weeklyDrift*float64(h)/168
	}
	for range g.times(0.15 * g.incidentScale) {
		start := g.IntN(g.length-8*hour) / minute * minute
		g.wide = append(g.wide, g.incident(badAccount, start, start+int(g.uniform(1, 6)*hour), typical))
	}
	for template := range g.journeys {
		g.drawJourney(template)
	}
	g.drawCampaigns()
	for _, s := range g.streams {
		s.total()
	}
	return g.account
}

// daily is a wave of one day, at its top in the peak hour.
func daily(h, peak int) float64 { return math.Cos(2 * math.Pi * float64(h%24-peak) / 24) }

func (g *generator) drawJourney(template int) {
	s := &stream{template: template, utility: template == 0}
	level, perMinute := g.level-0.3+g.templateSD*g.NormFloat64(), g.logUniform(1, g.busiestJourney)
	coldShare, usShare, born := g.uniform(0, 0.4), g.uniform(0, 0.03), 0
	if !s.utility && g.chance(0.15) {
		born = g.IntN(g.length-day) / hour * hour
	}
	typical, perWeek := logodds.Rate(level+coldShare*g.coldShift), 0.08
	if s.utility {
		usShare, perWeek = 0, 0.04
	}
	for range g.times(perWeek * g.incidentScale) {
		start := (born + g.IntN(g.length-born-8*hour)) / minute * minute
		c := g.incident(badJourney, start, start+int(g.uniform(1, 8)*hour), typical)
		if s.utility { // recategorised as marketing
			c.oddsFactor, c.extraShare = 0, max(typical, 0.05)
			c.rise = c.extraShare
		} else if g.chance(1.0 / 3) {
			c.ramp = (c.end - c.start) / 2
		}
		g.afflict(s, c)
	}
	for _, c := range g.wide {
		if !s.utility && c.end > born {
			g.afflict(s, c)
		}
	}
	s.buckets = make([]bucket, 0, (g.length-born)/minute)
	var wobble, volume, mix float64
	for t := born; t < g.length; t += minute {
		if t%hour == 0 {
			wobble = g.wobbleSD * g.NormFloat64()
			volume = perMinute * (1 + 0.85*daily(t/hour, 15))
			mix = lift(coldShare, math.Exp(0.4*g.NormFloat64()))
		}
		g.drawBucket(s, t+minute, g.poisson(volume), usShare, mix, level+g.climate[t/hour]+wobble)
	}
	g.streams = append(g.streams, s)
}

func (g *generator) drawCampaigns() {
	var starts []int
	for range g.times(g.campaignsPerDay * 7) {
		starts = append(starts, g.IntN(g.length/day)*day+int(g.uniform(9, 21)*hour)/10*10)
	}
	slices.Sort(starts)
	var effects []float64 // by template
	for _, start := range starts {
		template := len(effects)
		if len(effects) < 3 || g.chance(g.newTemplates) {
			effects = append(effects, g.templateSD*g.NormFloat64())
		} else {
			template -= 1 + g.IntN(min(10, len(effects))) // one of the latest ten
		}
		level, siblings := g.level+effects[template], 1
		if g.chance(0.1) {
			siblings = 2 + g.IntN(3)
		}
		var shared *incident
		if siblings > 1 && g.chance(0.1*g.incidentScale) {
			shared = g.incident(badTemplate, start, start+2*hour, logodds.Rate(level+0.3*g.coldShift))
		}
		for k := range siblings {
			g.drawCampaign(g.journeys+template, start+k*g.IntN(10)*10, level, shared)
		}
	}
}

func (g *generator) drawCampaign(template, start int, level float64, shared *incident) {
	s := &stream{template: template, campaign: true}
	size := g.logUniform(500, g.largestCampaign)
	steps := int(max(g.logUniform(2, 60)*minute, size/1000) / 10)
	coldShare, usShare, coldLast := g.uniform(0, 0.4), g.uniform(0, 0.03), g.chance(0.25)
	if x := g.Float64(); x < 0.2 {
		coldShare = 0
	} else if x < 0.35 {
		coldShare = g.uniform(0.7, 1)
	}
	if g.chance(0.05) {
		usShare = g.uniform(0.1, 0.4)
	}
	level += g.campaignSD * g.studentT(g.campaignDF)
	typical, end := logodds.Rate(level+coldShare*g.coldShift), start+steps*10
	for _, c := range g.wide {
		if c.start < end && c.end > start {
			g.afflict(s, c)
		}
	}
	if shared != nil {
		g.afflict(s, shared)
	} else if x := g.Float64(); x < 0.04*g.incidentScale {
		g.afflict(s, g.incident(badCampaign, start, end, typical))
	} else if x < 0.055*g.incidentScale {
		g.afflict(s, g.incident(badMidway, start+int(g.uniform(0.2, 0.7)*float64(steps))*10, end, typical))
	}
	wobble := 0.0
	for i := range steps {
		if i%6 == 0 {
			wobble = g.wobbleSD * g.NormFloat64()
		}
		mix, t := coldShare, start+i*10
		if coldLast {
			mix = min(1, max(0, float64(i+1)-(1-coldShare)*float64(steps)))
		}
		g.drawBucket(s, t+10, g.poisson(size/float64(steps)), usShare, mix, level+g.climate[t/hour]+wobble)
	}
	g.streams = append(g.streams, s)
}

func (g *generator) drawBucket(s *stream, end int, n int32, usShare, coldShare, level float64) {
	if n == 0 {
		return
	}
	b := bucket{end: int32(end), seenAt: int32(max(end+10, g.releases[end/minute]))}
	if k := len(s.buckets); k > 0 {
		b.seenAt = max(b.seenAt, s.buckets[k-1].seenAt)
	}
	b.sent[us] = g.binomial(n, usShare)
	b.capped[us] = b.sent[us]
	b.sent[cold] = g.binomial(n-b.sent[us], coldShare)
	b.sent[engaged] = n - b.sent[us] - b.sent[cold]
	for audience := range us {
		if b.sent[audience] == 0 {
			continue
		}
		rate := 0.0
		if !s.utility {
			rate = logodds.Rate(level + float64(audience)*g.coldShift)
		}
		for _, c := range s.incidents {
			rate = c.apply(rate, end)
		}
		b.capped[audience] = g.binomial(b.sent[audience], rate)
	}
	lateShare := 0.02
	if s.campaign {
		lateShare = 0.1
	}
	b.late = g.binomial(b.capped[engaged]+b.capped[cold], lateShare)
	if g.noSegments {
		b.sent = [3]int32{engaged: b.sent[engaged] + b.sent[cold], us: b.sent[us]}
		b.capped = [3]int32{engaged: b.capped[engaged] + b.capped[cold], us: b.capped[us]}
	}
	s.buckets = append(s.buckets, b)
}
