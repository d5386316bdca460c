package scorecard

import (
	"slices"
	"testing"
	"time"

	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/ingestdb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

func TestReadersUseFoldedMessagesAndTheFactsSince(t *testing.T) {
	end := time.Now().Truncate(time.Hour)
	db, span := stored(t, messyWeeks(end, end.Add(-9*day))), aggregate.Span{From: end.Add(-20 * day), To: end}
	outcomes := func() map[reportdb.Outcome]int {
		found := map[reportdb.Outcome]int{}
		must(t, reportdb.New(db).Outcomes(t.Context(), span, func(o reportdb.Outcome) error { found[o]++; return nil }))
		return found
	}
	fromFacts := outcomes()
	must(t, aggregate.Settle(t.Context(), aggregatedb.New(db)))

	late := pipeline.Fact{MessageID: "late", Kind: pipeline.KindFailed, Code: 131049, Time: end.Add(-5 * day), Labels: pipeline.Labels{Campaign: "daily"}}
	receipt := pipeline.Receipt{Topic: "webhooks", Statuses: 1, Touched: []time.Time{late.Time}}
	must(t, ingestdb.New(db).Insert(t.Context(), &pipeline.Batch{Facts: []pipeline.Fact{late}, Receipts: []pipeline.Receipt{receipt}}))

	var failed []string
	must(t, reportdb.New(db).Failures(t.Context(), span, "daily", func(f reportdb.Failure) error { failed = append(failed, f.ID); return nil }))
	want := 1
	for outcome, times := range fromFacts {
		if outcome.Failed && outcome.Campaign == "daily" {
			want += times
		}
	}
	if len(failed) != want || !slices.Contains(failed, "late") {
		t.Errorf("%d failures, want %d with the late one", len(failed), want)
	}

	// The settled part must now come from the folded messages, since its facts are gone.
	must(t, db.Conn.Exec(t.Context(), "ALTER TABLE facts DELETE WHERE time < ? SETTINGS mutations_sync = 1", end.Add(-19*day)))
	got := outcomes()
	for outcome, times := range fromFacts {
		if got[outcome] != times {
			t.Fatalf("%+v came %d times, want %d", outcome, got[outcome], times)
		}
	}
	if len(got) != len(fromFacts)+1 || len(got) < 1000 {
		t.Errorf("%d outcomes, want %d and the late one", len(got), len(fromFacts))
	}
}
