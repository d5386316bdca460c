package sim

import "math"

// limitEpoch is how long a person's limit takes to become unrelated to what it was.
const limitEpoch = 90 * day

// tightness is how tight a person's limit is at a time, as a standard normal value. It is their own, and drifts slowly.
func tightness(identity uint64, at int64) float64 {
	at += int64(identity % uint64(limitEpoch)) // so that people do not all change together
	epoch, turn := uint64(at/limitEpoch), math.Pi/2*float64(at%limitEpoch)/float64(limitEpoch)
	draw := func(epoch uint64) float64 { return probit((float64(scramble(identity+epoch)>>11) + 0.5) / (1 << 53)) }
	return math.Cos(turn)*draw(epoch) + math.Sin(turn)*draw(epoch+1)
}

// personal turns a rate into one person's chance. Over all people the chances still average that rate.
// share, from 0 to under 1, is how much of the outcome the person decides.
func personal(rate, tightness, share float64) float64 {
	if share == 0 {
		return rate
	}
	return (1 + math.Erf((probit(rate)+math.Sqrt(share)*tightness)/math.Sqrt(2*(1-share)))) / 2
}

func probit(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// withOdds multiplies the odds of a chance.
func withOdds(chance, factor float64) float64 { return factor * chance / (1 - chance + factor*chance) }
