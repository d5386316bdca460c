package risk

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// departure is how far some messages of one day ran above what the weights expect, in log odds.
type departure struct {
	time           uint32
	size, variance float64
}

// lately is how one account has run.
type lately struct {
	days  []departure // oldest first
	level float64     // the departure to expect of a day that is not soon after the last
}

const (
	// dayVariance is how much days differ for no reason that lasts.
	dayVariance = 0.04
	// A day's departure says less and less of the next: half as much after this many days.
	latelyHalfLife = 0.5
	// usualPull is the weight of "as usual" against those of the days.
	usualPull = 20
	// lastingDays is for how many days of sending a departure must hold to be taken as the new level.
	lastingDays = 3
)

// at returns the departure to expect at a time.
func (l lately) at(time uint32) float64 {
	sum, weights := 0.0, float64(usualPull)
	for _, d := range l.days[max(0, len(l.days)-lastingDays):] {
		weight := float64(fade(max(time, d.time)-d.time, latelyHalfLife)) / (d.variance + dayVariance)
		sum, weights = sum+weight*(d.size-l.level), weights+weight
	}
	return l.level + sum/weights
}

// observe sets how each account has run, and how far a day strays. The weights must be set.
func (m *Model) observe(examples []example) {
	type accountDay struct {
		account string
		day     uint32
	}
	type outcomes struct {
		accountDay
		odds         []float64
		capped, time float64
	}
	var days []*outcomes
	byDay := map[accountDay]*outcomes{}
	for i := range examples {
		e := &examples[i]
		odds := math.Exp(m.beforeLately(e))
		// The empty account gathers all, for a stranger whose account is not known.
		for _, account := range slices.Compact([]string{e.account, ""}) {
			key := accountDay{account, e.time / day}
			if byDay[key] == nil {
				byDay[key] = &outcomes{accountDay: key}
				days = append(days, byDay[key])
			}
			o := byDay[key]
			o.odds, o.capped, o.time = append(o.odds, odds), o.capped+oneIf(e.capped), o.time+float64(e.time)
		}
	}
	slices.SortFunc(days, func(a, b *outcomes) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.account, b.account)) })

	m.lately = map[string]lately{}
	// Few days lean on a spread that is common.
	const commonSpread, commonDays, mostStray = 0.35, 4, 0.8
	squares, weights := commonDays*commonSpread*commonSpread, float64(commonDays)
	for _, o := range days {
		d := departureOf(o.odds, o.capped)
		d.time = uint32(o.time / float64(len(o.odds)))
		if d.variance > 4*dayVariance { // too few messages to say anything, such as a journey between two campaigns
			continue
		}
		m.lately[o.account] = lately{days: append(m.lately[o.account].days, d)}
		if weight := dayVariance / (dayVariance + d.variance); o.account != "" || len(m.lately) == 1 {
			squares, weights = squares+weight*min(d.size*d.size, mostStray*mostStray), weights+weight
		}
	}
	m.spread = math.Sqrt(squares / weights)
	for account, l := range m.lately {
		l.level = levelOf(l.days)
		m.lately[account] = l
	}
}

// levelOf is the departure of a good ordinary day of the last weeks: a little under the median, since
// incidents only add caps. If the last days were all above that, or all below, it is the nearest of theirs.
func levelOf(days []departure) float64 {
	if len(days) <= lastingDays {
		return 0
	}
	const halfLife, share = 14, 0.35
	bySize := func(a, b departure) int { return cmp.Compare(a.size, b.size) }
	var sizes, weights []float64
	for _, d := range slices.SortedFunc(slices.Values(days), bySize) {
		sizes, weights = append(sizes, d.size), append(weights, float64(fade(days[len(days)-1].time-d.time, halfLife))/(d.variance+dayVariance))
	}
	last := days[len(days)-lastingDays:]
	return min(max(stat.Quantile(share, stat.Empirical, sizes, weights), slices.MinFunc(last, bySize).size), slices.MaxFunc(last, bySize).size)
}

// departureOf finds the shift of log odds under which as many caps are expected as came.
func departureOf(odds []float64, capped float64) (d departure) {
	for range 8 { // Newton's method, with a slight pull to zero so that no caps at all has an answer
		shift, expected, curvature := math.Exp(d.size), 0.0, 1.0
		for _, o := range odds {
			p := o * shift / (1 + o*shift)
			expected, curvature = expected+p, curvature+p*(1-p)
		}
		d.size, d.variance = d.size+min(max((capped-expected-d.size)/curvature, -1), 1), 1/curvature
	}
	return d
}
