package scorecard

import (
	"math"

	"capwatch/internal/terminal"
)

// fewestForRate is the volume under which no rate is shown or compared.
const fewestForRate = 100

// Tally counts some messages.
type Tally struct{ Sent, Delivered, Capped int64 }

func (t Tally) plus(other Tally) Tally {
	return Tally{t.Sent + other.Sent, t.Delivered + other.Delivered, t.Capped + other.Capped}
}

func (t Tally) minus(other Tally) Tally {
	return Tally{t.Sent - other.Sent, t.Delivered - other.Delivered, t.Capped - other.Capped}
}

func sum(tallies []Tally) (total Tally) {
	for _, t := range tallies {
		total = total.plus(t)
	}
	return total
}

func (t Tally) capRate() ratio { return ratio{t.Capped, t.Sent} }

// ratio is a part of a whole.
type ratio struct{ part, whole int64 }

func (r ratio) enough() bool { return r.whole >= fewestForRate }

func (r ratio) value() float64 { return float64(r.part) / float64(max(r.whole, 1)) }

// errorsAbove is by how many standard errors r exceeds other. It is zero if either is too small.
func (r ratio) errorsAbove(other ratio) float64 {
	pooled := min(1, ratio{r.part + other.part, r.whole + other.whole}.value())
	if !r.enough() || !other.enough() || pooled == 0 || pooled == 1 {
		return 0
	}
	return (r.value() - other.value()) / math.Sqrt(pooled*(1-pooled)*(1/float64(r.whole)+1/float64(other.whole)))
}

func (r ratio) percent() string { return terminal.Percent(r.part, r.whole) }

// direction is 1 or -1 if now is above or below before by more than chance would explain, and else 0.
func direction(now, before ratio) int {
	const clearErrors = 2
	if errors := now.errorsAbove(before); math.Abs(errors) >= clearErrors {
		return int(math.Copysign(1, errors))
	}
	return 0
}
