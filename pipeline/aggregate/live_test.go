package aggregate_test

import (
	"fmt"
	"testing"
	"time"

	"capwatch/pipeline"
)

// newLargeRig stands 45 s into a minute, so that an estimate starts inside one.
func newLargeRig(t *testing.T) *rig {
	r := newRig(t, asLarge)
	r.now = r.now.Truncate(time.Minute).Add(-15 * time.Second)
	return r
}

func (r *rig) tickAfter(wait time.Duration) {
	r.t.Helper()
	r.now = r.now.Add(wait)
	r.tick()
}

func TestAnEstimateKeepsTheWindowsBeforeIt(t *testing.T) {
	r := newLargeRig(t)
	r.add(r.fact("a", pipeline.KindSent, 40*time.Second, "early"))
	r.tick()
	r.add(r.fact("b", pipeline.KindSent, 0, "new"))
	r.tickAfter(2 * time.Second)
	r.expect("early 1/0, new 1/0")
}

func TestASlowFactShowsWithinAWindowThoughNothingFollowsIt(t *testing.T) {
	r := newLargeRig(t)
	r.add(r.fact("a", pipeline.KindSent, 50*time.Second, "slow"))
	r.tick()
	r.add(r.fact("a", pipeline.KindRead, 0, ""))
	r.tickAfter(2 * time.Second)
	r.expect("slow 1/0")
	r.tickAfter(8 * time.Second)
	r.expect("slow 1/1")
}

func TestAStragglerInABusyWindowIsLeftToASweep(t *testing.T) {
	r := newLargeRig(t)
	sent := func(from, to int) (facts []pipeline.Fact) {
		for i := from; i < to; i++ {
			facts = append(facts, r.fact(fmt.Sprint(i), pipeline.KindSent, 3*time.Minute, "busy"))
		}
		return facts
	}
	first, straggler, another, last := sent(0, 150), sent(150, 151), sent(151, 152), sent(152, 153)
	r.add(first...)
	r.tick()
	r.add(straggler...)
	r.tick()
	r.expect("busy 150/0")
	r.add(another...)
	r.tick()
	r.expect("busy 152/0") // stragglers add up
	r.add(last...)
	r.tick()
	r.sweepAfter(0)
	r.expect("busy 153/0")
}

func TestAnEstimateKnowsWhatWasFoldedLongBeforeIt(t *testing.T) {
	r := newLargeRig(t)
	r.add(r.fact("fails late", pipeline.KindSent, 40*time.Minute, "early"), r.fact("newest", pipeline.KindSent, 8*time.Minute, "early"))
	r.tick()
	r.sweepAfter(0)
	r.add(r.fact("fails late", pipeline.KindFailed, 0, "early"))
	r.tickAfter(time.Second)
	r.expect("early 2/0")

	r.add(r.fact("queued", pipeline.KindSend, 50*time.Minute, "from the record"))
	r.tick()
	r.sweepAfter(10 * time.Second)
	r.add(r.fact("queued", pipeline.KindSent, 0, ""))
	r.tickAfter(time.Second)
	r.expect("early 2/0, from the record 1/0")
}

func TestARetryShowsBeforeTheNextFullPass(t *testing.T) {
	r := newLargeRig(t)
	capped, retry := r.fact("capped", pipeline.KindFailed, 20*time.Hour, "c"), r.fact("retry", pipeline.KindSent, 0, "c")
	capped.Person, capped.Code, retry.Person = 1, 131049, 1
	r.add(capped)
	r.tick()
	r.sweepAfter(0)
	r.add(retry)
	r.tick()
	r.expectText("SELECT sum(retries) FROM counts_10s", "0")
	r.sweepAfter(5 * time.Second)
	r.expectText("SELECT sum(retries) FROM counts_10s", "1")
}
