package scorecard

import (
	"fmt"
	"math"

	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
)

// fewestForRate is the volume under which no rate is shown or compared.
const fewestForRate = 100

// Tally counts some messages. The Unread failed for no readable reason, and so may have been capped too.
type Tally struct {
	Sent, Delivered, Capped, Unread int64
	// Surplus is the caps beyond what their people usually give, in whole parts so that sums repeat exactly.
	// It is zero for messages that no model judged.
	Surplus int64
}

const surplusParts = 1_000_000

func (t Tally) plus(other Tally) Tally {
	return Tally{t.Sent + other.Sent, t.Delivered + other.Delivered, t.Capped + other.Capped, t.Unread + other.Unread, t.Surplus + other.Surplus}
}

func (t Tally) minus(other Tally) Tally {
	return Tally{t.Sent - other.Sent, t.Delivered - other.Delivered, t.Capped - other.Capped, t.Unread - other.Unread, t.Surplus - other.Surplus}
}

func sum(tallies []Tally) (total Tally) {
	for _, t := range tallies {
		total = total.plus(t)
	}
	return total
}

func (t Tally) capRate() ratio { return ratio{t.Capped, t.Sent, t.Unread} }

// at returns one message's tally, given its risk.
func (t Tally) at(risk float64) Tally {
	t.Surplus = t.Capped*surplusParts - int64(math.Round(risk*surplusParts))
	return t
}

func (t Tally) expected() float64 { return float64(t.Capped) - float64(t.Surplus)/surplusParts }

func (t Tally) expectedRate() float64 { return t.expected() / float64(max(t.Sent, 1)) }

// departure is how far the messages ran above what their people usually give, in log odds.
func (t Tally) departure() float64 { return t.odds() - t.expectedOdds() }

// chance is the standard error of a departure.
func (t Tally) chance() float64 {
	return math.Sqrt(1/(float64(t.Capped)+0.5) + 1/(float64(t.Sent-t.Capped)+0.5))
}

func (t Tally) odds() float64 { return logOdds(float64(t.Capped), t.Sent) }

func (t Tally) expectedOdds() float64 { return logOdds(t.expected(), t.Sent) }

func logOdds(part float64, whole int64) float64 {
	return math.Log((part + 0.5) / (float64(whole) - part + 0.5))
}

// readable reports whether the failures with no reason are too few to change what the caps say.
func (t Tally) readable() bool { return 10*t.Unread <= t.Capped }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// ratio is a part of a whole. The part may be larger by up to unread.
type ratio struct{ part, whole, unread int64 }

// ceiling is the most that r can be. One rate is above another only if it is above that.
func (r ratio) ceiling() ratio { return ratio{part: r.part + r.unread, whole: r.whole} }

func (r ratio) unknown() bool { return r.percent() == caveat.Unknown }

// count writes the part.
func (r ratio) count() string {
	switch {
	case r.unread == 0:
		return textfmt.Count(r.part)
	case r.part == 0:
		return caveat.Unknown
	}
	return "at least " + textfmt.Count(r.part)
}

func (r ratio) enough() bool { return r.whole >= fewestForRate }

func (r ratio) value() float64 { return float64(r.part) / float64(max(r.whole, 1)) }

// errorsAbove is by how many standard errors r exceeds other. It is zero if either is too small.
func (r ratio) errorsAbove(other ratio) float64 {
	pooled := min(1, ratio{part: r.part + other.part, whole: r.whole + other.whole}.value())
	if !r.enough() || !other.enough() || pooled == 0 || pooled == 1 {
		return 0
	}
	return (r.value() - other.value()) / math.Sqrt(pooled*(1-pooled)*(1/float64(r.whole)+1/float64(other.whole)))
}

func (r ratio) percent() string { return caveat.Rate(r.part, r.whole, r.unread) }

// direction is 1 or -1 if now is above or below before by more than chance would explain, and else 0.
func direction(now, before ratio) int {
	const clearErrors = 2
	switch {
	case now.errorsAbove(before.ceiling()) >= clearErrors:
		return 1
	case before.errorsAbove(now.ceiling()) >= clearErrors:
		return -1
	}
	return 0
}
