package detectbench

import (
	"math"
	"math/rand/v2"
)

func lift(p, factor float64) float64 { return p * factor / (1 - p + p*factor) }

type random struct {
	*rand.Rand
	source *rand.PCG
}

func newRandom(seed uint64) random {
	source := rand.NewPCG(seed, 131049)
	return random{rand.New(source), source}
}

func (r random) uniform(a, b float64) float64 { return a + (b-a)*r.Float64() }
func (r random) chance(p float64) bool        { return r.Float64() < p }

func (r random) logUniform(a, b float64) float64 {
	return math.Exp(r.uniform(math.Log(a), math.Log(b)))
}

// studentT is scaled to a variance of one.
func (r random) studentT(df int) float64 {
	squares := 0.0
	for range df {
		z := r.NormFloat64()
		squares += z * z
	}
	return r.NormFloat64() * math.Sqrt(float64(df-2)/squares)
}

func (r random) binomial(n int32, p float64) (k int32) {
	if variance := float64(n) * p * (1 - p); variance > 50 {
		return min(n, max(0, int32(float64(n)*p+math.Sqrt(variance)*r.NormFloat64()+0.5)))
	}
	// This counts Float64() < p without its calls and branches, which took most of a world's time.
	const one = 1 << 53
	limit := uint64(math.Ceil(p * one))
	for range n {
		k += int32((r.source.Uint64()%one - limit) >> 63)
	}
	return k
}

func (r random) poisson(mean float64) (k int32) {
	if mean > 30 {
		return max(0, int32(mean+math.Sqrt(mean)*r.NormFloat64()+0.5))
	}
	for p, limit := r.Float64(), math.Exp(-mean); p > limit; p *= r.Float64() {
		k++
	}
	return k
}
