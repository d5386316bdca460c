package risk

import (
	"math"

	"capwatch/internal/format/logodds"
)

// Steps is how finely risks are given: to a thousandth.
const Steps = 1000

// Round gives a risk as every output shows it.
func Round(risk float64) float64 { return math.Round(risk*Steps) / Steps }

// Outlook counts some recipients by their rounded risk. The zero value is empty.
type Outlook struct {
	people [Steps + 1]int32
	People int
	sum    float64
}

// Add counts one recipient.
func (o *Outlook) Add(risk float64) {
	o.people[int(math.Round(risk*Steps))]++
	o.People, o.sum = o.People+1, o.sum+risk
}

// Rate is the share that is expected to be capped. The outlook must not be empty.
func (o *Outlook) Rate() float64 { return o.sum / float64(o.People) }

// Range is where the rate falls on eight days in ten, if days go on differing as they have.
func (m *Model) Range(o *Outlook) (low, high float64) {
	const eightInTen = 1.28
	var spread, variance float64
	if m != nil {
		spread = m.spread
	}
	for step, people := range &o.people {
		p := float64(step) / Steps
		variance += float64(people) * p * (1 - p)
	}
	if variance > 0 { // chance alone, in log odds
		spread = math.Sqrt(spread*spread + 1/variance)
	}
	for step, people := range &o.people {
		z := logodds.Of(float64(step) / Steps)
		low, high = low+float64(people)*logodds.Rate(z-eightInTen*spread), high+float64(people)*logodds.Rate(z+eightInTen*spread)
	}
	return min(low/float64(o.People), o.Rate()), max(high/float64(o.People), o.Rate())
}

// Cut is what comes of leaving out everyone above a risk.
type Cut struct {
	MaxRisk        float64 `json:"max_risk"`
	LeftOut        int     `json:"left_out"`
	CapsAvoided    int     `json:"caps_avoided"`
	DeliveriesLost int     `json:"deliveries_lost"`
	Rate           float64 `json:"rate"` // of the rest
}

// cutsOf tries each tenth of risk, from the highest. people and capped are by step. It skips a cut that
// leaves out nobody more than the last, and stops before one that leaves nobody.
func cutsOf(people, capped *[Steps + 1]float64) []Cut {
	var all, allCapped, out, avoided float64
	for step := range people {
		all, allCapped = all+people[step], allCapped+capped[step]
	}
	cuts := []Cut{}
	for step, last := Steps, 0.0; step > 0; step-- {
		if step%(Steps/10) == 0 && out > last && out < all {
			last = out
			caps := int(math.Round(avoided))
			cuts = append(cuts, Cut{float64(step) / Steps, int(out), caps, int(out) - caps, RoundRate(max(allCapped-avoided, 0) / (all - out))})
		}
		out, avoided = out+people[step], avoided+capped[step]
	}
	return cuts
}

// Cuts returns the trade between caps and deliveries that the risks foretell.
func (o *Outlook) Cuts() []Cut {
	var people, capped [Steps + 1]float64
	for step, count := range &o.people {
		people[step], capped[step] = float64(count), float64(count)*float64(step)/Steps
	}
	return cutsOf(&people, &capped)
}

// Telling picks the few cuts worth showing: the mildest that each take a tenth off the rate before them.
func Telling(cuts []Cut, rate float64, most int) (telling []Cut) {
	for _, cut := range cuts {
		if len(telling) < most && cut.Rate <= 0.9*rate && rate-cut.Rate >= 0.01 {
			telling, rate = append(telling, cut), cut.Rate
		}
	}
	return telling
}

// RoundRate gives a rate as every output shows it.
func RoundRate(rate float64) float64 { return math.Round(10000*rate) / 10000 }
