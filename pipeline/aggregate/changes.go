package aggregate

import "time"

// changes sums up where new facts fell. A zero time stands for none.
type changes struct {
	liveFrom time.Time // the oldest minute that the tick must refresh
	oldest   time.Time // the oldest hour that gained anything
	backlog  time.Time // the oldest hour, too old for the tick, that may have gained messages
}

func (c *changes) note(arrival Arrival, now time.Time) {
	for _, hour := range arrival.Touched {
		c.oldest = earliest(c.oldest, hour)
		if hour.Add(time.Hour).After(now.Add(-liveSpan)) {
			c.liveFrom = earliest(c.liveFrom, now)
		} else {
			// An export or a provider may give a message nothing but its delivery.
			c.backlog = earliest(c.backlog, hour)
		}
	}
	for _, minute := range arrival.Opened {
		c.oldest = earliest(c.oldest, minute)
		if minute.After(now.Add(-liveSpan)) {
			c.liveFrom = earliest(c.liveFrom, earliest(minute, now))
		} else {
			c.backlog = earliest(c.backlog, minute.Add(-openingSlack).Truncate(time.Hour))
		}
	}
}

// openingSlack is how far before a send record's or failure's time its message may have begun.
const openingSlack = 10 * time.Minute

// earliest returns the earlier time, where zero stands for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
