package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Few people get many messages over five days, whose labels and failures come apart from them, in any order.
func TestWhatIsKnownOfRecipientsOwesNothingToOrder(t *testing.T) {
	type message struct {
		at                 time.Time
		person             uint64
		template, campaign string
		code               uint32
	}
	type marks struct{ retries, lately, repeats, inCampaign int64 }
	for seed, wrap := range []func(aggregatedb.DB) aggregate.Store{asItIs, asLarge} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t, wrap), rand.New(rand.NewPCG(uint64(seed), 1))
			var messages []message
			var facts []pipeline.Fact
			for i := range 500 { // each has a window of its own
				m := message{r.now.Add(-5*day + time.Duration(i)*14*time.Minute).Truncate(time.Second), 1 + random.Uint64N(25),
					fmt.Sprint("t", random.IntN(2)), fmt.Sprint("c", random.IntN(2)), []uint32{0, 0, 0, 0, 131049, 131000}[random.IntN(6)]}
				sent := pipeline.Fact{MessageID: fmt.Sprint(i), Kind: pipeline.KindSent, Status: "sent", Time: m.at, Contact: pipeline.Contact{Person: m.person}}
				record, failure := sent, sent
				record.Kind, record.Status, record.Labels = pipeline.KindSend, "", pipeline.Labels{Template: m.template, Campaign: m.campaign}
				failure.Kind, failure.Status, failure.Code = pipeline.KindFailed, "failed", m.code
				if messages, facts = append(messages, m), append(facts, sent, record); m.code != 0 {
					facts = append(facts, failure)
				}
			}
			random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
			for _, some := range [][]pipeline.Fact{facts[:len(facts)/2], facts[len(facts)/2 : len(facts)-12], facts[len(facts)-12 : len(facts)-3], facts[len(facts)-3:]} {
				r.add(some...)
				r.settle()
			}

			want, got := map[int64]marks{}, map[int64]marks{}
			for i, m := range messages {
				var known marks
				for _, before := range slices.Backward(messages[:i]) {
					if ago := m.at.Sub(before.at); before.person == m.person {
						if before.code == 131049 && ago < day {
							known.retries = 1
						}
						if before.code == 131049 && ago < 2*day {
							known.lately = 1
						}
						if before.template == m.template && before.code != 131000 && ago < 6*time.Hour && known.repeats == 0 {
							known.repeats, known.inCampaign = 1, map[bool]int64{true: 1}[before.campaign == m.campaign]
						}
					}
				}
				want[m.at.Unix()/10] = known
			}
			r.must(aggregatedb.New(r.db).Windows(t.Context(), everything(), func(w pipeline.Window) {
				c := w.Cells[0]
				got[w.Start.Unix()/10] = marks{c.Retries, c.CappedLately, c.Repeats, c.RepeatsInCampaign}
			}))
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(marks{})); diff != "" {
				t.Errorf("-true +stored:\n%.2000s", diff)
			}
		})
	}
}

func TestAHeldMessageIsHeldUntilItHasAStatus(t *testing.T) {
	r := newRig(t, asItIs)
	for _, ago := range []time.Duration{time.Minute, 50 * time.Minute} {
		held := r.fact(ago.String(), pipeline.KindSend, ago, "c")
		held.Status = "held"
		r.add(held, r.fact("plain"+ago.String(), pipeline.KindSend, ago, "c"))
	}
	r.tick()
	r.expectText("SELECT (sum(awaiting), sum(held)) FROM counts_10s WHERE time > now() - 600", "(2,1)")
	r.settle()
	r.expectText("SELECT (sum(awaiting), sum(held)) FROM counts_hourly", "(4,2)")
	r.add(r.fact("50m0s", pipeline.KindSent, 0, "c"))
	r.settle()
	r.expectText("SELECT (sum(awaiting), sum(held)) FROM counts_hourly", "(3,1)")
}
