package risk

// usualRates holds the faded counts of each group, and of the wider groups that it is in.
type usualRates map[group]counts

type counts struct{ capped, sent float64 }

// anyValue stands for a field that a wider group leaves out. No label can be it.
const anyValue = "\x00"

const (
	usualHalfLife = 14
	// widerWeight is how many of a group's messages weigh as much as the wider group's rate.
	widerWeight = 20
)

func usualRatesOf(examples []example, at uint32) usualRates {
	exact := usualRates{}
	var inOrder []group // so that sums, and so answers, repeat to the last digit
	for i := range examples {
		e := &examples[i]
		if e.cappedToday { // an early retry is no usual message
			continue
		}
		if _, seen := exact[e.group]; !seen {
			inOrder = append(inOrder, e.group)
		}
		weight := float64(fade(at-e.time, usualHalfLife))
		exact.add(e.group, counts{weight * oneIf(e.capped), weight})
	}
	rates := usualRates{}
	for _, g := range inOrder {
		for _, wider := range []group{{anyValue, anyValue, anyValue}, {anyValue, g.country, anyValue}, {g.account, g.country, anyValue},
			{anyValue, anyValue, g.segment}, {anyValue, g.country, g.segment}, g} {
			rates.add(wider, exact[g])
		}
	}
	return rates
}

func (u usualRates) add(g group, more counts) {
	u[g] = counts{u[g].capped + more.capped, u[g].sent + more.sent}
}

// of draws each group's rate towards that of the wider one, the more so the fewer its messages.
func (u usualRates) of(g group) float64 {
	if g.account == "" {
		g.account = anyValue
	}
	widestFirst := []group{{anyValue, g.country, anyValue}, {g.account, g.country, anyValue}}
	if g.segment != "" {
		widestFirst = append(widestFirst, group{anyValue, anyValue, g.segment}, g)
	}
	const guess, guessWeight, least = 0.2, 2, 0.001
	all := u[group{anyValue, anyValue, anyValue}]
	rate := (all.capped + guessWeight*guess) / (all.sent + guessWeight)
	for _, wider := range widestFirst {
		rate = (u[wider].capped + widerWeight*rate) / (u[wider].sent + widerWeight)
	}
	return min(max(rate, least), 1-least)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
