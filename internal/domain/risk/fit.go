package risk

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"capwatch/internal/format/logodds"
)

// How far effects are believed to stray from zero, in log odds.
const (
	templateSpread = 0.15
	hourSpread     = 0.1
	batchSpread    = 0.2
)

// hourBlocks is how many parts of the day have an effect of their own.
const hourBlocks = 6

func hourBlock(at uint32) int { return int(at % day / (day / hourBlocks)) }

// batch is one day's messages of one template. Each has an effect that is fitted and
// then thrown away, so that one bad campaign is not blamed on its people, hour or template.
type batch struct {
	template
	day uint32
}

type template struct{ account, name string }

func (e *example) batch() batch { return batch{template{e.account, e.template}, e.time / day} }

// row is an example as the optimiser sees it.
type row struct {
	signals
	start   float64 // the usual log odds
	effects [3]int  // the places of its hour, template and batch among the parameters
	outcome float64
}

// regression is the penalised likelihood of some rows.
type regression struct {
	rows    []row
	beliefs []belief // one for each parameter
	isBatch []bool
	scales  []float64 // the optimiser's unit for each parameter, which evens out their curvature
}

func (r *regression) add(b belief, isBatch bool) int {
	r.beliefs, r.isBatch = append(r.beliefs, b), append(r.isBatch, isBatch)
	return len(r.beliefs) - 1
}

// fit sets the model's weights and effects. Its usual rates must be set.
func (m *Model) fit(examples []example) {
	examples = slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.messages == 0 })
	var r regression
	for _, b := range beliefs() {
		r.add(b, false)
	}
	for range hourBlocks {
		r.add(belief{0, hourSpread}, false)
	}
	templates, batches := map[template]int{}, map[batch]int{}
	m.seen = map[group]float64{}
	for i := range examples {
		e := &examples[i]
		b := e.batch()
		if templates[b.template] == 0 {
			templates[b.template] = r.add(belief{0, templateSpread}, false)
		}
		if batches[b] == 0 {
			batches[b] = r.add(belief{0, batchSpread}, true)
		}
		usual, seen := m.seen[e.group]
		if !seen {
			usual = m.usual.of(e.group)
			m.seen[e.group] = usual
		}
		r.rows = append(r.rows, row{signalsOf(&e.evidence, usual), logodds.Of(usual),
			[3]int{signalCount + hourBlock(e.time), templates[b.template], batches[b]}, oneIf(e.capped)})
	}
	best := r.minimise()
	copy(m.weights[:], best)
	copy(m.hours[:], best[signalCount:])
	m.templates = map[template]float64{}
	for t, at := range templates {
		m.templates[t] = best[at]
	}
	// An audience is checked for a campaign, so large batches say most about a template that is not known.
	sizes, sums, weights := make([]float64, len(best)), map[string]float64{}, map[string]float64{}
	for _, row := range r.rows {
		sizes[row.effects[2]]++
	}
	for i, row := range r.rows {
		for _, account := range []string{examples[i].account, anyValue} {
			sums[account] += sizes[row.effects[2]] * best[row.effects[1]]
			weights[account] += sizes[row.effects[2]]
		}
	}
	m.otherTemplate = map[string]float64{}
	for account, sum := range sums {
		m.otherTemplate[account] = sum / weights[account]
	}
}

func (r *regression) minimise() []float64 {
	r.scales = make([]float64, len(r.beliefs))
	for i := range r.rows {
		row := &r.rows[i]
		variance := logodds.Rate(row.start) * logodds.Rate(-row.start)
		for j, signal := range row.signals {
			r.scales[j] += variance * float64(signal*signal)
		}
		for _, j := range row.effects {
			r.scales[j] += variance
		}
	}
	for j, b := range r.beliefs {
		r.scales[j] = 1 / math.Sqrt(r.scales[j]+1/(b.spread*b.spread))
	}
	// The optimiser asks for the value and then for the gradient, which one pass gives together.
	gradient := make([]float64, len(r.beliefs))
	problem := optimize.Problem{
		Func: func(x []float64) float64 { return r.loss(r.parameters(x), gradient) },
		Grad: func(into, _ []float64) { copy(into, gradient) },
	}
	settings := &optimize.Settings{GradientThreshold: 0.02, MajorIterations: 150}
	// A line search that can get no further is an error, and still leaves the best point so far.
	result, _ := optimize.Minimize(problem, make([]float64, len(r.beliefs)), settings, &optimize.LBFGS{Linesearcher: &optimize.MoreThuente{}})
	return r.parameters(result.X)
}

func (r *regression) parameters(x []float64) []float64 {
	parameters := make([]float64, len(x))
	for j, b := range r.beliefs {
		parameters[j] = b.mean + r.scales[j]*x[j]
	}
	return parameters
}

// loss also sets the gradient, in the optimiser's units.
func (r *regression) loss(parameters, gradient []float64) (loss float64) {
	for j, b := range r.beliefs {
		off, variance := parameters[j]-b.mean, b.spread*b.spread
		if r.isBatch[j] { // Student's t, under which an incident costs little
			const freedom = 3
			loss += (freedom + 1) / 2 * math.Log1p(off*off/(freedom*variance))
			gradient[j] = (freedom + 1) * off / (freedom*variance + off*off)
		} else {
			loss += off * off / (2 * variance)
			gradient[j] = off / variance
		}
	}
	for i := range r.rows {
		row := &r.rows[i]
		z := row.start + parameters[row.effects[0]] + parameters[row.effects[1]] + parameters[row.effects[2]]
		for j, signal := range &row.signals {
			z += parameters[j] * float64(signal)
		}
		odds := math.Exp(min(z, 50))
		loss += math.Log1p(odds) - row.outcome*z
		miss := odds/(1+odds) - row.outcome
		for j, signal := range &row.signals {
			gradient[j] += miss * float64(signal)
		}
		for _, j := range row.effects {
			gradient[j] += miss
		}
	}
	for j := range gradient {
		gradient[j] *= r.scales[j]
	}
	return loss
}

// fitStranger leaves out the first week, in which everybody seems a stranger.
func (m *Model) fitStranger(examples []example) {
	const week, spread = 7 * day, 0.2
	first := slices.MinFunc(examples, func(a, b example) int { return cmp.Compare(a.time, b.time) }).time
	var odds []float64
	var capped float64
	for i := range examples {
		if e := &examples[i]; e.messages == 0 && e.time >= first+week {
			odds, capped = append(odds, math.Exp(m.beforeLately(e))), capped+oneIf(e.capped)
		}
	}
	d := departureOf(odds, capped)
	m.stranger = d.size * spread * spread / (spread*spread + d.variance)
}
