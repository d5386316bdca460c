package scorecard

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// series counts messages by day, so that a difference that recurs can be told from one bad send.
type series map[cell]Tally

type cell struct {
	date  time.Time
	send  string
	level int // of what is compared: a part of the day, a wait or a period
}

func addTo[K comparable](tallies map[K]Tally, key K, t Tally) { tallies[key] = tallies[key].plus(t) }

const (
	// fewestDays is how many days each side of a comparison needs, and fewestInDay how many messages make one.
	fewestDays, fewestInDay = 3, 30
	// leastSpread is how much days are taken to differ at the least, in log odds. A few days may agree by luck.
	leastSpread = 0.1
	// leastDayErrors is strict because the clearest of many comparisons is picked.
	leastDayErrors = 3.5
)

// oneDay is one side's messages of one date.
type oneDay struct {
	Tally
	date time.Time
	lead string // its largest send
}

// days returns those of the chosen cells that can be judged, oldest first.
func (s series) days(chosen func(cell) bool) (days []oneDay) {
	byDate := map[time.Time]map[string]Tally{}
	for c, tally := range s {
		if chosen(c) {
			if byDate[c.date] == nil {
				byDate[c.date] = map[string]Tally{}
			}
			addTo(byDate[c.date], c.send, tally)
		}
	}
	for date, sends := range byDate {
		names, _ := largest(sends, func(t Tally) int64 { return t.Sent })
		if all := sum(slices.Collect(maps.Values(sends))); all.Sent >= fewestInDay && all.readable() {
			days = append(days, oneDay{all, date, names[0]})
		}
	}
	slices.SortFunc(days, func(a, b oneDay) int { return a.date.Compare(b.date) })
	return days
}

func sumOf(days []oneDay) (all Tally) {
	for _, d := range days {
		all = all.plus(d.Tally)
	}
	return all
}

// gap is how some days ran against others, once each is set against what its own people usually give.
type gap struct {
	size   float64  // in log odds; zero unless it is clear and recurs
	judged []oneDay // none if either side has too few days
	shown  []oneDay // those on which it showed
}

// gapOf compares each of own with the others that are near it in time, so that a bad week cancels out.
// It goes by medians, which one incident does not move.
func gapOf(own, others []oneDay, near time.Duration) (g gap) {
	var gaps, audiences, chance []float64
	for _, d := range own {
		around := slices.DeleteFunc(slices.Clone(others), func(o oneDay) bool { return o.date.Sub(d.date).Abs() > near })
		if len(around) > 0 {
			g.judged, gaps, chance = append(g.judged, d), append(gaps, d.departure()-median(each(around, Tally.departure))), append(chance, d.chance())
			audiences = append(audiences, d.expectedOdds()-median(each(around, Tally.expectedOdds)))
		}
	}
	if len(gaps) < fewestDays || len(others) < fewestDays {
		return gap{}
	}
	size, least := median(gaps), math.Log(leastFactor)
	for i, d := range g.judged {
		if gaps[i]*math.Copysign(1, size) >= max(least, math.Abs(size))/2 {
			g.shown = append(g.shown, d)
		}
	}
	spread := max(leastSpread, median(chance), spreadOf(gaps), spreadOf(each(others, Tally.departure)))
	standardError := spread * math.Sqrt(1/float64(len(gaps))+1/float64(len(others)))
	// History shows only part of how people differ. Where it points the way of the gap, as much again may be hidden.
	hidden := max(0, median(audiences)*math.Copysign(1, size))
	if math.Abs(size)-hidden >= max(least, leastDayErrors*standardError) && 4*len(g.shown) >= 3*len(gaps) {
		g.size = size
	}
	return g
}

// sends is how many campaigns showed the gap, or zero if one of them makes over half of its days.
func (g gap) sends() int {
	led := map[string]int{}
	for _, d := range g.shown {
		if led[d.lead]++; 2*led[d.lead] > len(g.shown) {
			return 0
		}
	}
	return len(led)
}

// without is the rate that some messages would have had without the gap.
func (g gap) without(t Tally) float64 {
	odds := math.Exp(t.odds() - g.size)
	return odds / (1 + odds)
}

func each(days []oneDay, measure func(Tally) float64) (all []float64) {
	for _, d := range days {
		all = append(all, measure(d.Tally))
	}
	return all
}

func median(values []float64) float64 {
	sorted := slices.SortedFunc(slices.Values(values), cmp.Compare)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spreadOf is a standard deviation that outliers do not move.
func spreadOf(values []float64) float64 {
	const toDeviation = 1.4826
	middle, distances := median(values), make([]float64, len(values))
	for i, value := range values {
		distances[i] = math.Abs(value - middle)
	}
	return toDeviation * median(distances)
}
