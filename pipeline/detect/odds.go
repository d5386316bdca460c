package detect

import "math"

// shift moves a rate by some log-odds.
func shift(p, by float64) float64 {
	raised := p * math.Exp(by)
	return raised / (1 - p + raised)
}

// messageVariance is the variance of one message's outcome, which is also its information about
// the log-odds. Without the floor, traffic that is never capped would carry no information.
func messageVariance(p float64) float64 { return max(p*(1-p), 0.03) }

// tally is n messages of which x were capped. Both may be weighted.
type tally struct{ n, x float64 }

func (t *tally) add(other tally, weight float64) {
	t.n += weight * other.n
	t.x += weight * other.x
}

// above is the number of capped messages beyond a rate.
func (t tally) above(rate float64) float64 { return t.x - rate*t.n }

// shrink estimates the rate, given a prior one that is off by sd in log-odds.
// It also returns the variance of the estimate, in log-odds.
func (t tally) shrink(prior, sd float64) (rate, variance float64) {
	worth := 1 / (sd * sd * messageVariance(prior)) // of the prior, in messages
	return (t.x + worth*prior) / (t.n + worth), sd * sd * worth / (t.n + worth)
}

// weight scales a sample that is itself off by sd, so that a campaign of
// 500,000 messages counts as one campaign.
func (t tally) weight(rate, sd float64) float64 { return 1 / (1 + t.n*messageVariance(rate)*sd*sd) }

// fading is a tally in which old samples count for less.
type fading struct {
	tally
	at int64
}

func (f fading) asOf(now int64, halfLife float64) tally {
	var t tally
	t.add(f.tally, fade(now-f.at, halfLife))
	return t
}

func (f *fading) learn(now int64, halfLife float64, sample tally, weight float64) {
	f.tally, f.at = f.asOf(now, halfLife), now
	f.add(sample, weight)
}

func fade(age int64, halfLife float64) float64 { return math.Exp2(-float64(age) / halfLife) }
