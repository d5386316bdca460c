package platform

import (
	"slices"
	"time"
)

const (
	freePages   = 4
	freeWithin  = 5 * time.Minute
	longestHold = 2 * time.Minute
)

// gate holds a page back for a moment when it follows several others, since it is
// then more likely to be part of a platform incident that has yet to reach its quorum.
type gate struct {
	latest []page // at most freePages, oldest first
}

type page struct {
	account string
	at      time.Time
}

func (g *gate) note(account string, at time.Time) {
	g.latest = append(g.latest, page{account, at})
	g.latest = g.latest[max(0, len(g.latest)-freePages):]
}

func (g *gate) holds(account string, since, now time.Time) bool {
	rush := len(g.latest) == freePages && now.Sub(g.latest[0].at) < freeWithin
	others := slices.ContainsFunc(g.latest, func(p page) bool { return p.account != account })
	return rush && others && now.Sub(since) < longestHold
}
