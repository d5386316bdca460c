package alerting

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/dev/testenv"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
	"capwatch/pipeline/detect"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// world is a real database, on a clock of the test's own.
type world struct {
	t        *testing.T
	db       *store.Store
	now      time.Time
	accounts *business.Directory
}

func newWorld(t *testing.T) *world {
	db, err := store.Open(t.Context(), store.Config{DSN: testenv.ClickHouse(t)}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return &world{t: t, db: db, now: time.Now().Add(-6 * time.Hour).Truncate(time.Hour)}
}

// campaign makes 600 messages over the minute that began ago, on one template.
// With sends, its labels are in the second result alone.
func (w *world) campaign(name string, ago time.Duration, cappedInTen int, withSends bool) (statuses, sends []pipeline.Fact) {
	labels := pipeline.Labels{Template: "offer", Category: "marketing", Campaign: name}
	for i := range 600 {
		fact := pipeline.Fact{
			MessageID: fmt.Sprint(name, i), Kind: pipeline.KindSend, Time: w.now.Add(-ago + time.Duration(i)*100*time.Millisecond), Labels: labels,
		}
		if withSends {
			sends, fact.Labels = append(sends, fact), pipeline.Labels{}
		}
		fact.Kind, fact.Sender, fact.Country = pipeline.KindSent, pipeline.Sender{Account: "7700", Number: "8800"}, "IN"
		if i%10 < cappedInTen {
			fact.Kind, fact.Code = pipeline.KindFailed, 131049
		}
		statuses = append(statuses, fact)
	}
	return statuses, sends
}

func (w *world) week(withSends bool) (facts []pipeline.Fact) {
	for d := range 7 {
		statuses, sends := w.campaign(fmt.Sprint("day", d), time.Duration(d+1)*day, 1, withSends)
		facts = slices.Concat(facts, statuses, sends)
	}
	return facts
}

func (w *world) store(facts ...[]pipeline.Fact) {
	w.t.Helper()
	if err := ingestdb.New(w.db).Insert(w.t.Context(), &pipeline.Batch{Facts: slices.Concat(facts...)}); err != nil {
		w.t.Fatal(err)
	}
	if err := aggregate.Settle(w.t.Context(), aggregatedb.New(w.db)); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) storedPages() (pages []pipeline.Alert) {
	alerts, err := aggregatedb.New(w.db).Alerts(w.t.Context(), from(time.Time{}))
	if err != nil {
		w.t.Fatal(err)
	}
	return slices.DeleteFunc(alerts, func(a pipeline.Alert) bool { return a.Severity != pipeline.SeverityCritical })
}

// onCall is a watcher, and what it has announced.
type onCall struct {
	*Watcher
	w         *world
	rewritten time.Time
	heard     []pipeline.Alert
}

func (o *onCall) CaughtUp() bool { return true }

func (o *onCall) TakeRewritten() (rewritten time.Time) {
	rewritten, o.rewritten = o.rewritten, time.Time{}
	return rewritten
}

func (w *world) watch() *onCall {
	o := &onCall{w: w}
	o.Watcher = NewWatcher(aggregatedb.New(w.db), settings.Defaults[detect.Config](), func() *business.Directory { return w.accounts }, func(a pipeline.Alert) { o.heard = append(o.heard, a) }, slog.New(slog.DiscardHandler))
	o.Resume(o, w.storedPages(), w.now.Add(-time.Hour), w.now)
	o.step()
	return o
}

// step judges once, after any reload that is due has finished.
func (o *onCall) step() {
	o.w.t.Helper()
	for more := true; more; time.Sleep(10 * time.Millisecond) {
		if err := o.Step(o.w.t.Context(), o.w.now, detect.Feed{Live: true}); err != nil {
			o.w.t.Fatal(err)
		}
		more = o.reloader.running != nil
	}
}

func (o *onCall) run(length, step time.Duration) {
	o.w.t.Helper()
	for end := o.w.now.Add(length); o.w.now.Before(end); {
		o.w.now = o.w.now.Add(step)
		o.step()
	}
}

// paged lists each critical alert that was announced as firing, once, as its id and name.
func (o *onCall) paged() (ids, names []string) {
	for _, a := range o.heard {
		if a.State == pipeline.StateFiring && a.Severity == pipeline.SeverityCritical && !slices.Contains(ids, a.ID) {
			ids, names = append(ids, a.ID), append(names, a.Name)
		}
	}
	return ids, names
}

func TestARestartCarriesTheIncidentOnAndTwoWatchersAgree(t *testing.T) {
	w := newWorld(t)
	w.store(w.week(false))
	first, second := w.watch(), w.watch()
	bad, _ := w.campaign("bad", 0, 5, false)
	w.store(bad)
	first.run(30*time.Second, 10*time.Second)
	second.run(44*time.Second, 44*time.Second)
	ids, _ := first.paged()
	if others, _ := second.paged(); len(ids) != 1 || !slices.Equal(ids, others) {
		t.Fatalf("one watcher paged %v, the other %v", ids, others)
	}

	w.now = w.now.Add(12 * time.Minute)
	restarted := w.watch()
	if restarted.Open() != 1 {
		t.Errorf("%d alerts are open after the restart", restarted.Open())
	}
	restarted.run(40*time.Minute, 5*time.Minute)
	if stored := w.storedPages(); len(stored) != 1 || stored[0].ID != ids[0] || stored[0].Resolution != pipeline.ResolutionEnded || stored[0].Historical {
		t.Errorf("stored %+v", stored)
	}
}

func TestSendRecordsAMinuteLateGiveOnePageByName(t *testing.T) {
	w := newWorld(t)
	w.store(w.week(true))
	o := w.watch()
	statuses, sends := w.campaign("bad", 0, 9, true)
	w.store(statuses)
	o.run(80*time.Second, 10*time.Second)
	w.store(sends)
	o.run(4*time.Minute, 30*time.Second)
	if _, names := o.paged(); fmt.Sprint(names) != "[bad]" {
		t.Errorf("paged for %q", names)
	}
}

func TestAnImportPagesOnlyForWhatIsRecent(t *testing.T) {
	w := newWorld(t)
	o := w.watch()
	o.run(time.Minute, time.Minute)
	// Half is capped, which is an incident only to a detector that has learned the week.
	old, _ := w.campaign("old", 5*time.Hour, 5, false)
	recent, _ := w.campaign("recent", 20*time.Minute, 5, false)
	w.store(w.week(false), old, recent)
	o.rewritten = w.now.Add(-8 * day)
	o.run(time.Minute, 30*time.Second)
	if _, names := o.paged(); fmt.Sprint(names) != "[recent]" {
		t.Errorf("paged for %q", names)
	}
	if stored := w.storedPages(); len(stored) != 2 || stored[0].Name != "old" || !stored[0].Historical {
		t.Errorf("stored %+v", stored)
	}
}

func TestLosingTheDatabasePagesAndResolvesNothing(t *testing.T) {
	w := newWorld(t)
	bad, _ := w.campaign("bad", 2*time.Minute, 9, false)
	w.store(bad)
	o := w.watch()
	w.db.Close()
	for range 90 {
		if w.now = w.now.Add(time.Minute); o.Step(t.Context(), w.now, detect.Feed{Live: true}) == nil {
			t.Fatal("a step succeeded on a closed database")
		}
	}
	var rules []string
	for _, alert := range o.heard {
		if alert.State == pipeline.StateResolved {
			t.Errorf("resolved while blind: %+v", alert)
		}
		rules = append(rules, alert.Rule)
	}
	slices.Sort(rules)
	if rules = slices.Compact(rules); fmt.Sprint(rules) != "[CappedRateSpike PipelineBlind]" {
		t.Errorf("heard of %v", rules)
	}
}

func TestLostOffsetsPageOnceOverARestartAndThenResolve(t *testing.T) {
	w := newWorld(t)
	w.now = time.Now() // the server dates a loss
	if err := ingestdb.New(w.db).SaveLosses(t.Context(), []pipeline.Loss{{Topic: "hooks", Partition: 3, FirstOffset: 10, LastOffset: 14}}); err != nil {
		t.Fatal(err)
	}
	first := w.watch()
	if len(first.heard) != 1 || first.heard[0].Rule != pipeline.RulePipelineBlind || first.heard[0].State != pipeline.StateFiring {
		t.Fatalf("heard %+v, want one page", first.heard)
	}
	second := w.watch()
	second.run(20*time.Minute, 2*time.Minute)
	if heard := second.heard; len(heard) != 1 || heard[0].ID != first.heard[0].ID || heard[0].State != pipeline.StateResolved || heard[0].Cause != first.heard[0].Cause {
		t.Errorf("after a restart, heard %+v, want only that page resolved", heard)
	}
	if third := w.watch(); len(third.heard) > 0 {
		t.Errorf("after another restart, heard %+v", third.heard)
	}
}

func TestAFirstLoadThatNeverEndsPages(t *testing.T) {
	w := newWorld(t)
	o := &onCall{w: w}
	o.Watcher = NewWatcher(aggregatedb.New(w.db), settings.Defaults[detect.Config](), func() *business.Directory { return w.accounts }, func(a pipeline.Alert) { o.heard = append(o.heard, a) }, slog.New(slog.DiscardHandler))
	o.Resume(o, nil, w.now, w.now)
	o.reloader.wanted, o.reloader.running, o.reloader.missed = false, make(chan loadedDetector), map[string]pipeline.Alert{}
	for minute := range 7 {
		err := o.Step(t.Context(), w.now.Add(time.Duration(minute)*time.Minute), detect.Feed{Live: true})
		if (err != nil) != (minute >= 3) {
			t.Errorf("minute %d: %v", minute, err)
		}
	}
	if stored := w.storedPages(); len(stored) != 1 || stored[0].Rule != pipeline.RulePipelineBlind || len(o.heard) == 0 {
		t.Errorf("stored %+v, and announced %d", stored, len(o.heard))
	}
}

func TestTooManyLabelsWarnsOnceAndEnds(t *testing.T) {
	w := newWorld(t)
	first, _ := w.campaign("order-1", time.Hour, 1, false)
	second, _ := w.campaign("order-2", time.Hour, 1, false)
	w.store(first, second)
	if err := aggregate.Settle(t.Context(), aggregatedb.New(w.db).WithLabels(aggregatedb.Labels{Limit: 1})); err != nil {
		t.Fatal(err)
	}
	o := w.watch()
	for _, wait := range []time.Duration{time.Minute, 2 * day, time.Minute} {
		w.now = w.now.Add(wait)
		o.step()
	}
	var heard []string
	for _, alert := range o.heard {
		heard = append(heard, fmt.Sprint(alert.Rule, " ", alert.State, " ", alert.Account, " ", strings.Contains(alert.Text, "order-")))
	}
	if want := []string{"TooManyLabels firing 7700 false", "TooManyLabels resolved 7700 false"}; !slices.Equal(heard, want) {
		t.Errorf("heard %q", heard)
	}
}
