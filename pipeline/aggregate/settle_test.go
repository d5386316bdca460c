package aggregate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/base/settings"
	"capwatch/internal/format/folding"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// watched is a database whose writes of folded messages and sums go through around.
type watched struct {
	aggregatedb.DB
	around func(name string, write func() error) error
}

func watch(around func(name string, write func() error) error) func(aggregatedb.DB) aggregate.Store {
	return func(db aggregatedb.DB) aggregate.Store { return watched{db, around} }
}

func (w watched) Fold(ctx context.Context, s folding.Selection) (revision time.Time, err error) {
	name := "fold history"
	if s.Offsets != nil {
		name = "fold news"
	}
	err = w.around(name, func() error {
		revision, err = w.DB.Fold(ctx, s)
		return err
	})
	return revision, err
}

func (w watched) MarkAfterCap(ctx context.Context, from, to, since time.Time) error {
	return w.around("mark", func() error { return w.DB.MarkAfterCap(ctx, from, to, since) })
}

func (w watched) Sum(ctx context.Context, minutes []time.Time, live, asOf time.Time) error {
	return w.around("sum", func() error { return w.DB.Sum(ctx, minutes, live, asOf) })
}

func (w watched) SumHours(ctx context.Context, hours []time.Time) error {
	return w.around("sum hours", func() error { return w.DB.SumHours(ctx, hours) })
}

func (w watched) SaveProgress(ctx context.Context, run uint64, p folding.Progress, takenOver []uint64) error {
	return w.around("save", func() error { return w.DB.SaveProgress(ctx, run, p, takenOver) })
}

var errAway = errors.New("the database is away")

func (r *rig) settle() {
	r.t.Helper()
	r.tick()
	r.sweepAfter(time.Hour)
}

// sweepUntilError reports whether there was one.
func (r *rig) sweepUntilError() bool {
	r.now = r.now.Add(time.Hour)
	for {
		worked, err := r.aggregator.Sweep(r.t.Context(), func() time.Time { return r.now })
		if !errors.Is(err, errAway) {
			r.must(err)
		}
		if err != nil || !worked {
			return err != nil
		}
	}
}

func (r *rig) text(query string) (text string) {
	r.t.Helper()
	r.must(r.db.Conn.QueryRow(r.t.Context(), "SELECT toString(("+query+"))").Scan(&text))
	return text
}

func (r *rig) expectText(query, want string) {
	r.t.Helper()
	if got := r.text(query); got != want {
		r.t.Fatalf("%s\ngave %s, want %s", query, got, want)
	}
}

func TestAPassThatStopsAtAnyWriteIsFinishedLater(t *testing.T) {
	for _, stop := range []string{"fold news", "mark", "sum", "sum hours", "save"} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restart %t", stop, restart), func(t *testing.T) {
				failing := false
				r := newRig(t, watch(func(name string, write func() error) error {
					if failing && name == stop {
						return errAway
					}
					return write()
				}))
				r.add(r.fact("moves", pipeline.KindRead, 2*day, "c"), r.fact("is read", pipeline.KindSent, 9*day, "c"))
				r.settle()
				r.add(r.fact("moves", pipeline.KindSent, 5*day, "c"), r.fact("is read", pipeline.KindRead, day, "c"))
				r.tick()
				failing = true
				if !r.sweepUntilError() || !r.aggregator.Stuck() || r.aggregator.CaughtUp() {
					t.Fatal("the failure did not show")
				}
				failing = false
				if restart {
					r.restart(asItIs)
				}
				r.settle()
				r.expect("c 2/2")
				if r.aggregator.Stuck() || !r.aggregator.CaughtUp() {
					t.Error("it has not recovered")
				}
			})
		}
	}
}

func TestARestartOrAnIdleHourFoldsNothing(t *testing.T) {
	r := newRig(t, asItIs)
	r.add(r.fact("a", pipeline.KindSent, 9*day, "c"))
	r.settle()
	r.restart(watch(func(name string, write func() error) error {
		if name != "save" {
			t.Errorf("it had to %s", name)
		}
		return write()
	}))
	r.settle()
	r.settle()
	r.expect("c 1/0")
}

// The database is as a release without folded messages left it: facts and windows, and no progress.
func TestAnUpgradeKeepsTheWindowsWhileItFoldsTheHistory(t *testing.T) {
	r := newRig(t, asPlain)
	r.add(r.fact("a", pipeline.KindSent, 9*day, "old"), r.fact("b", pipeline.KindSent, 2*day, "old"))
	r.settle()
	r.add(r.fact("a", pipeline.KindRead, day, "old"))
	unfolded := func() uint64 {
		facts, err := aggregatedb.New(r.db).Unfolded(t.Context())
		r.must(err)
		return facts
	}

	r.restart(watch(func(name string, write func() error) error {
		if name == "fold history" {
			return errAway
		}
		return write()
	}))
	r.add(r.fact("c", pipeline.KindSent, 0, "new"))
	r.tick()
	if !r.sweepUntilError() || unfolded() != 4 {
		t.Errorf("%d facts are said to be left", unfolded())
	}
	r.expect("new 1/0, old 2/0")

	r.restart(asItIs)
	r.settle()
	r.expect("new 1/0, old 2/1")
	if unfolded() != 0 {
		t.Errorf("%d facts are left", unfolded())
	}
}

// Each aggregator's steps come between the other's, and either may die and be replaced.
func TestTwoAggregatorsAgreeWithBruteForce(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t, asItIs), rand.New(rand.NewPCG(seed, 1))
			var both [2]*aggregate.Aggregator
			replace := func(i int) {
				r.restart([]func(aggregatedb.DB) aggregate.Store{asItIs, asLarge}[seed])
				both[i] = r.aggregator
			}
			replace(0)
			replace(1)
			world := messyWorld(seed, r.now.Truncate(time.Second))
			events := slices.Collect(world.Events())
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			for batch := range slices.Chunk(events, len(events)/5+1) {
				r.store(decode(batch))
				r.now = r.now.Add(time.Minute)
				if random.IntN(3) == 0 {
					replace(random.IntN(2))
				}
				for _, r.aggregator = range both {
					r.tick()
				}
				for range random.IntN(14) {
					_, err := both[random.IntN(2)].Sweep(t.Context(), func() time.Time { return r.now })
					r.must(err)
				}
			}
			for _, r.aggregator = range both {
				r.settle() // may only end the pass that it was in
				r.settle()
			}
			r.expectWindowsOf(world)
		})
	}
}

func TestALateFactMakesAndUnmakesARetry(t *testing.T) {
	r := newRig(t, asItIs)
	to := func(id string, kind pipeline.Kind, ago time.Duration) pipeline.Fact {
		fact := r.fact(id, kind, ago, id)
		fact.Person, fact.Labels.Category = 1, "marketing"
		if kind == pipeline.KindFailed {
			fact.Code = 131049
		}
		return fact
	}
	for _, step := range []struct {
		late    pipeline.Fact
		retries string
	}{
		{to("second", pipeline.KindSent, 5*day), "0"},
		{to("first", pipeline.KindFailed, 5*day+23*time.Hour), "1"},
		{to("second", pipeline.KindRead, 2*day), "1"},
		{to("first", pipeline.KindDelivered, 4*day), "0"},
		{to("capped long after", pipeline.KindSent, 20*day), "0"},
		{to("capped long after", pipeline.KindFailed, 2*day+time.Hour), "0"},
		{to("third", pipeline.KindSent, 2*day), "1"},
		{to("third", pipeline.KindSent, 2*day+2*time.Hour), "0"},
	} {
		r.add(step.late)
		r.settle()
		r.expectText("SELECT sum(retries) FROM counts_hourly", step.retries)
	}
	r.expectText("SELECT countIf(carried) FROM folded FINAL WHERE campaign = 'second'", "1")
}

func TestHistoryFollowsANewCategoryAndNewWatchedCodes(t *testing.T) {
	r := newRig(t, asItIs)
	failure := func(code uint32) pipeline.Fact {
		fact := r.fact("a", pipeline.KindFailed, 3*day, "c")
		fact.Code, fact.Account, fact.Labels.Template, fact.Labels.Language, fact.Labels.Category = code, "7700", "offer", "en", "utility"
		return fact
	}
	r.add(failure(131049), failure(131026))
	r.settle()
	const cell = "SELECT concat(category, ' ', toString(error_code)) FROM counts_hourly"
	r.expectText(cell, "utility 131049")

	r.store(&pipeline.Batch{Templates: []pipeline.TemplateEvent{{
		Time: r.now.Add(-9 * day), Account: "7700", Template: "offer", Language: "en", Change: "category", Previous: "utility", Value: "marketing",
	}}})
	r.settle()
	r.expectText(cell, "marketing 131049")

	policy := settings.Defaults[aggregate.Policy]()
	policy.WatchedCodes = []uint32{131026}
	r.must(aggregatedb.New(r.db).ApplyPolicy(t.Context(), policy))
	r.restart(asItIs)
	r.settle()
	r.expectText(cell, "marketing 131026")
}

func TestValuesPastALabelsLimitShareOneName(t *testing.T) {
	r := newRig(t, func(db aggregatedb.DB) aggregate.Store { return db.WithLabels(aggregatedb.Labels{Limit: 2}) })
	r.now = r.now.Truncate(day).Add(-12 * time.Hour)
	from := func(account, campaign string, ago time.Duration) pipeline.Fact {
		fact := r.fact(account+campaign, pipeline.KindSent, ago, campaign)
		fact.Account = account
		return fact
	}
	r.add(from("a", "first", 5*time.Hour), from("a", "second", 4*time.Hour), from("a", "third", 3*time.Hour), from("a", "", 3*time.Hour),
		from("a", "yesterday", day), from("b", "its own", time.Hour))
	r.settle()
	r.add(from("a", "live", 0))
	r.tick()
	for range 2 {
		r.expect("(other) 2/0, (unknown) 1/0, first 1/0, its own 1/0, second 1/0, yesterday 1/0")
		r.settle()
	}
	r.expectText("SELECT count() FROM settled_messages WHERE campaign IN ('third', 'live')", "2")
}

// The server must apply the filter on keys before it groups the facts, which no result would show.
func TestALateFactFoldsOnlyItsOwnMessage(t *testing.T) {
	r := newRig(t, asItIs)
	var history []pipeline.Fact
	for i := range 2000 {
		history = append(history, r.fact(fmt.Sprint(i), pipeline.KindSent, 3*day, "c"))
	}
	r.add(history...)
	r.settle()
	r.add(r.fact("7", pipeline.KindRead, day, "c"))
	r.tick()
	few := store.Tune(t.Context(), clickhouse.Settings{"max_rows_to_group_by": 500})
	if r.db.Conn.Exec(store.Bind(few, nil), "SELECT * FROM messages FORMAT Null") == nil {
		t.Fatal("the limit does not hold")
	}
	r.now = r.now.Add(time.Hour)
	for worked := true; worked; {
		var err error
		worked, err = r.aggregator.Sweep(few, func() time.Time { return r.now })
		r.must(err)
	}
	r.expect("c 2000/1")
}
