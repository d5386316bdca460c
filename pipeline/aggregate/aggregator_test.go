package aggregate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const day = 24 * time.Hour

func (r *rig) fact(id string, kind pipeline.Kind, ago time.Duration, campaign string) pipeline.Fact {
	return pipeline.Fact{MessageID: id, Kind: kind, Time: r.now.Add(-ago), Labels: pipeline.Labels{Campaign: campaign}}
}

func (r *rig) add(facts ...pipeline.Fact) { r.store(&pipeline.Batch{Facts: facts}) }

// expect checks each campaign's attempted and read counts, in the hourly tier.
func (r *rig) expect(want string) {
	r.t.Helper()
	slices, err := reportdb.New(r.db).CountsByDimension(r.t.Context(), everything(), "")
	r.must(err)
	var got []string
	for _, s := range slices {
		if s.Dimension == "campaign" && s.Attempted > 0 {
			got = append(got, fmt.Sprintf("%s %d/%d", s.Name, s.Attempted, s.Read))
		}
	}
	if strings.Join(got, ", ") != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestEachKindOfFactShowsByItsDeadline(t *testing.T) {
	for name, wrap := range map[string]func(aggregatedb.DB) aggregate.Store{"small": asItIs, "large": asLarge, "plain": asPlain} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, wrap)
			r.tick()
			r.sweepAfter(0)

			r.add(r.fact("new", pipeline.KindSent, time.Second, "new"))
			r.tick()
			r.expect("new 1/0")

			r.add(r.fact("old", pipeline.KindSent, 20*day, ""))
			r.tick()
			if r.aggregator.CaughtUp() {
				t.Error("caught up with a backlog unswept")
			}
			r.sweepAfter(6 * time.Second) // too soon for a large database, but for the backlog
			r.expect("(unknown) 1/0, new 1/0")
			if rewritten := r.aggregator.TakeRewritten(); r.now.Sub(rewritten).Round(day) != 20*day || !r.aggregator.CaughtUp() {
				t.Errorf("rewritten from %v", rewritten)
			}

			r.add(r.fact("old", pipeline.KindRead, 0, "named late"))
			r.tick()
			r.expect("(unknown) 1/0, new 1/0") // a late read is not a new message
			r.sweepAfter(time.Minute)
			r.expect("named late 1/1, new 1/0")
		})
	}
}

// A status export has one row a message, and Infobip reports no "sent".
func TestAnImportOfDeliveriesAloneIsABacklog(t *testing.T) {
	r := newRig(t, asItIs)
	r.tick()
	r.sweepAfter(0)
	r.add(r.fact("a", pipeline.KindDelivered, 20*day, "old"), r.fact("b", pipeline.KindRead, 2*time.Hour, "old"))
	r.tick()
	r.sweepAfter(2 * time.Second) // too soon for a pass, but for the backlog
	r.expect("old 2/1")
	if r.aggregator.TakeRewritten().IsZero() {
		t.Error("the detector would not learn of the import")
	}
}

func TestAnEstimateDoesNotCountOnlyTheFailuresOfAFeedWithNoSent(t *testing.T) {
	r := newRig(t, asLarge)
	from := func(account, id string, kind pipeline.Kind) pipeline.Fact {
		fact := r.fact(id, kind, time.Second, account)
		fact.Account = account
		return fact
	}
	r.add(
		from("", "a", pipeline.KindFailed), from("", "b", pipeline.KindDelivered),
		from("meta", "c", pipeline.KindSent), from("meta", "c", pipeline.KindFailed), from("meta", "late delivery", pipeline.KindDelivered),
	)
	r.tick()
	r.expect("(unknown) 2/0, meta 1/0")
}

func TestAFactCountsHoweverFarAheadIngestAllows(t *testing.T) {
	r := newRig(t, asItIs)
	r.add(r.fact("a", pipeline.KindSent, -6*time.Hour, "settled"))
	r.must(aggregate.Settle(t.Context(), aggregatedb.New(r.db)))
	r.expect("settled 1/0")
	r.add(r.fact("b", pipeline.KindSent, -6*time.Hour, "ticked"))
	r.tick()
	r.expect("settled 1/0, ticked 1/0")
}

func TestAMessageThatMovesEarlierLeavesNothingBehind(t *testing.T) {
	r := newRig(t, asItIs)
	r.add(r.fact("a", pipeline.KindRead, 2*day, "c"))
	r.tick()
	r.sweepAfter(0)
	r.expect("c 1/1")
	r.add(r.fact("a", pipeline.KindSent, 5*day, "c"))
	r.tick()
	r.sweepAfter(time.Minute)
	r.expect("c 1/1")
	var ages []time.Duration
	r.must(aggregatedb.New(r.db).Windows(t.Context(), everything(), func(w pipeline.Window) { ages = append(ages, r.now.Sub(w.Start).Round(day)) }))
	if len(ages) != 1 || ages[0] != 5*day {
		t.Errorf("windows aged %v, want one of 5 days", ages)
	}
}

func TestRetriesAreMarketingToSomeoneCappedWithinADay(t *testing.T) {
	r := newRig(t, asItIs)
	to := func(person uint64, id string, kind pipeline.Kind, ago time.Duration, category string) pipeline.Fact {
		fact := r.fact(id, kind, ago, id)
		fact.Person, fact.Labels.Category = person, category
		if kind == pipeline.KindFailed {
			fact.Code = 131049
		}
		return fact
	}
	r.add(
		to(1, "first", pipeline.KindSent, 48*time.Hour+time.Minute, "marketing"), to(1, "first", pipeline.KindFailed, 48*time.Hour, "marketing"),
		to(1, "too soon", pipeline.KindSent, 25*time.Hour, "marketing"),
		to(1, "utility", pipeline.KindSent, 26*time.Hour, "utility"),
		to(1, "a day later", pipeline.KindSent, 23*time.Hour, "marketing"),
		to(2, "reached", pipeline.KindFailed, 30*time.Hour, "marketing"), to(2, "reached", pipeline.KindDelivered, 29*time.Hour, "marketing"),
		to(2, "someone else", pipeline.KindSent, 25*time.Hour, "marketing"),
	)
	r.must(aggregate.Settle(t.Context(), aggregatedb.New(r.db)))
	var retried []string
	r.must(aggregatedb.New(r.db).Windows(t.Context(), everything(), func(w pipeline.Window) {
		for _, cell := range w.Cells {
			if cell.Retries > 0 {
				retried = append(retried, cell.Campaign)
			}
		}
	}))
	if fmt.Sprint(retried) != "[too soon]" {
		t.Errorf("retries in %q", retried)
	}
}
