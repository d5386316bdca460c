package notify

import "time"

const (
	shortestWait = time.Second
	longestWait  = 15 * time.Second
	// paceMemory is how long a route must have had nothing to send before it gets a burst again.
	paceMemory = time.Minute
)

// longer is the next wait of a back-off.
func longer(wait time.Duration) time.Duration { return min(max(2*wait, shortestWait), longestWait) }

// pace spaces out the posts to a route that has said that it is busy. To wait only
// when told would get every second post refused, which some services punish.
type pace struct {
	notBefore time.Time
	gap       time.Duration // after each accepted post
	backOff   time.Duration // the last wait that the route did not name

	// The posts accepted since the route was last busy.
	streak      int
	streakStart time.Time
}

func (p *pace) accepted(now time.Time) {
	if now.Sub(p.notBefore) > paceMemory {
		*p = pace{}
	}
	if p.streak == 0 {
		p.streakStart = now
	}
	p.streak++
	p.notBefore, p.backOff = now.Add(p.gap), 0
}

// busy pauses the route, for wait unless that is zero, and slows it to the rate that it has just borne.
func (p *pace) busy(now time.Time, wait time.Duration) {
	if wait == 0 {
		p.backOff = longer(p.backOff)
		wait = p.backOff
	}
	p.notBefore = now.Add(wait)
	if p.streak > 0 {
		// A long pause may be a penalty rather than the rate, so the gap grows by steps.
		p.gap = min(p.notBefore.Sub(p.streakStart)/time.Duration(p.streak), longer(p.gap))
	}
	p.streak = 0
}
