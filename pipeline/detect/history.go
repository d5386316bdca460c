package detect

import "maps"

const (
	halfLife = 7 * day
	// driftHalfLife is short, because drift describes only the last few hours.
	driftHalfLife = 90 * minute
	// noiseHalfLife is long, because a shop that sends twice a week has few forecasts to go by.
	noiseHalfLife = 4 * halfLife
	// historyLife is when a sample has faded to nothing.
	historyLife = 8 * halfLife
)

// history is what has been learned of usual rates.
type history struct {
	leniency float64
	pools    map[poolKey]*pool
	drifts   map[string]*drift
	courses  map[string]*course
	apart    bool           // Config.AccountsApart
	levels   []accountLevel // ascending
	block    int64          // the start of the newest block in the fold
	prunedAt int64
}

type poolKey struct {
	kind    kind
	exempt  bool
	account string
}

// pool is what an account's campaigns, its streams or its unlabelled messages have shown.
type pool struct {
	poolState
	segments bySegment
	subjects map[string]*subject
}

type poolState struct {
	all            fading
	samples        int
	asSent, lately fading // all, and those to people capped lately, with no effect taken out
	// misses holds the number of forecasts as n, and the sum of their errors,
	// in standard deviations, as x.
	misses, longMisses fading
}

// subject is what one template has shown within a pool.
type subject struct {
	segments bySegment
	healthy  int // samples that raised no alarm
}

type bySegment map[string]*fading

// drift is how an account's steady streams have run against their forecasts in
// the last hours. Festivals and evenings raise every rate at once.
type drift struct {
	observed, expected fading
}

func (t *track) poolKey() poolKey {
	key := poolKey{t.kind, t.exempt, t.account}
	if t.kind == kindPooled {
		key.kind = kindCampaign
	}
	return key
}

func (s bySegment) asOf(segment string, now int64) tally {
	if f := s[segment]; f != nil {
		return f.asOf(now, halfLife)
	}
	return tally{}
}

// ensure returns m[key], which it first makes if need be.
func ensure[M ~map[K]*V, K comparable, V any](m *M, key K) *V {
	if *m == nil {
		*m = M{}
	}
	if (*m)[key] == nil {
		(*m)[key] = new(V)
	}
	return (*m)[key]
}

// forget drops what has faded away, once a day.
func (h *history) forget(now int64) {
	if now-h.prunedAt < day {
		return
	}
	h.prunedAt = now
	faded := func(_ string, f *fading) bool { return f.at < now-historyLife }
	maps.DeleteFunc(h.drifts, func(name string, m *drift) bool { return faded(name, &m.observed) })
	maps.DeleteFunc(h.courses, func(_ string, c *course) bool { return c.learnedAt < now-historyLife })
	maps.DeleteFunc(h.pools, func(_ poolKey, p *pool) bool {
		maps.DeleteFunc(p.segments, faded)
		maps.DeleteFunc(p.subjects, func(_ string, s *subject) bool {
			maps.DeleteFunc(s.segments, faded)
			return len(s.segments) == 0
		})
		return len(p.segments) == 0 && len(p.subjects) == 0
	})
}
