package detect

// cusum sums the hits above a tolerated rate, and never falls below zero. A
// large rise fills it in one window, and a small one on a trickle over many.
type cusum struct {
	level  float64
	rising bool  // the newest window was above the tolerated rate
	since  int64 // start of the window in which the level left zero
	totals       // from then on
}

// threshold is the evidence that opens an episode.
type threshold struct {
	excess    float64 // hits above the tolerated rate
	messages  int64
	campaigns int64
	span      int64 // from the first window to the last
}

func (c *cusum) step(start int64, excess float64, window *totals, limit *threshold) {
	if c.level+excess <= 0 {
		if c.level > 0 {
			*c = cusum{}
		}
		return
	}
	if c.level == 0 {
		c.since = start
	}
	// The cap lets a recovery show soon, however long the trouble was.
	c.level, c.rising = min(c.level+excess, 2*limit.excess), excess > 0
	c.add(window)
}

func (c *cusum) crossed(start int64, limit *threshold) bool {
	return c.rising && start-c.since >= limit.span && c.level >= limit.excess && c.attempted >= limit.messages && c.campaigns >= limit.campaigns
}

// episode is a stretch of trouble on one track. It opens at the threshold and
// is kept open from half of it, so that a rate near the limit does not flap.
type episode struct {
	open     bool
	raised   bool // some test stands at half of its threshold or more
	test     int  // the test that opened it
	since    int64
	openedAt int64 // end of the window that crossed
	lastBad  int64 // end of the newest window in trouble
	totals
}

// step follows the tests after they have taken a window, and reports whether that window is in trouble.
func (e *episode) step(start int64, tests []cusum, window *totals, limit *threshold) bool {
	end := start + windowLength
	if !e.open {
		for i := range tests {
			if c := &tests[i]; c.crossed(start, limit) {
				*e = episode{open: true, raised: true, test: i, since: c.since, openedAt: end, lastBad: end, totals: c.totals}
				return true
			}
		}
		return false
	}
	e.add(window)
	e.raised = false
	for i := range tests {
		if c := &tests[i]; c.level >= limit.excess/2 {
			e.raised = true
			if c.rising {
				e.lastBad = end
			}
		}
	}
	return e.lastBad == end
}

// expire closes an episode that has been quiet for long enough. One whose
// traffic merely paused stays open, so that it resumes without a new page.
func (e *episode) expire(start int64, tests []cusum) {
	if e.open && !e.raised && start-e.lastBad >= quietTime {
		*e = episode{}
		clear(tests)
	}
}
