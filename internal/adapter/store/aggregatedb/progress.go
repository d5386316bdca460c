package aggregatedb

import (
	"context"
	"strconv"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/format/folding"
)

// receiptsBefore counts the receipts in the minute up to the time named through.
// A minute is how late one may become visible and still be noticed.
const receiptsBefore = "SELECT count() FROM receipts WHERE time > through - 60 AND time <= through"

// State describes the database at the start of a pass.
func (d DB) State(ctx context.Context) (s folding.State, err error) {
	const query = `
WITH assumeNotNull((SELECT max(time) FROM receipts)) AS through
SELECT now64(6), through, assumeNotNull((` + receiptsBefore + `)), assumeNotNull(` + expiringBefore + `),
	assumeNotNull((SELECT sum(cityHash64(error_code)) + 1 FROM watched_codes)),
	assumeNotNull((SELECT sum(cityHash64(account, template, language, since, category, firm)) + 1 FROM template_categories)),
	assumeNotNull((SELECT sum(cityHash64(account, business)) + 1 FROM businesses))`
	err = d.store.Row(ctx, "the state of the database", query, nil, &s.Now, &s.Through, &s.Receipts, &s.Expiring, &s.Codes, &s.Categories, &s.Businesses)
	// A replica may show a receipt before its facts. A count that cannot match has that minute done again.
	if d.store.Target.Replicated && s.Now.Sub(s.Through) < time.Minute {
		s.Receipts = 0
	}
	if err == nil {
		s.Facts, err = d.CountFacts(ctx)
	}
	if err == nil {
		s.Frozen, err = d.FrozenBefore(ctx)
	}
	return s, err
}

// Missed returns the mark, or an earlier one if a receipt has since appeared behind it.
func (d DB) Missed(ctx context.Context, mark folding.Mark) (folding.Mark, error) {
	const query = "WITH fromUnixTimestamp64Micro({through:Int64}, 'UTC') AS through " + receiptsBefore
	var receipts uint64
	err := d.store.Row(ctx, "the receipts", query, store.Params{"through": micros(mark.Through)}, &receipts)
	if receipts != mark.Receipts {
		mark = folding.Mark{Through: mark.Through.Add(-time.Minute)}
	}
	return mark, err
}

// News sums up the receipts after a mark. Those with no topic are of erasures.
func (d DB) News(ctx context.Context, after folding.Mark) (news folding.News, err error) {
	const later = " FROM receipts WHERE time > fromUnixTimestamp64Micro({through:Int64}, 'UTC')"
	const hours = `
SELECT arraySort(groupUniqArrayArrayIf(touched, has_facts)), arraySort(groupUniqArrayArrayIf(touched, erased)), minIf(arrived, has_facts) FROM (
	SELECT touched, statuses + sends > 0 AS has_facts, topic = '' AS erased, time AS arrived` + later + `
	UNION ALL SELECT touched, false, true, toDateTime64(second, 3, 'UTC') FROM (` + unfinishedErasures + `))`
	const offsets = `
SELECT kafka_partition, arrayJoin(arrayFilter((_, facts) -> facts > 0, [false, true], [statuses, sends])) AS of_sends, min(first_offset)` + later + `
GROUP BY kafka_partition, of_sends`
	values := store.Params{"through": micros(after.Through), "since": store.Seconds(after.Through)}
	if err := d.store.Row(ctx, "the new receipts", hours, values, &news.Hours, &news.Erased, &news.Known); err != nil {
		return news, err
	}
	news.Offsets, err = store.Collect(ctx, d.store, "the new offsets", offsets, values, func(o *folding.Offset) []any {
		return []any{&o.Partition, &o.Sends, &o.First}
	})
	return news, err
}

const progressColumns = "run, through, receipts, summed, folded_from, codes_hash, category_hash, business_hash"

// Abandoned returns the progress of the runs that have been silent for this long, by run.
func (d DB) Abandoned(ctx context.Context, silent time.Duration) (map[uint64]folding.Progress, error) {
	const query = "SELECT " + progressColumns + " FROM settle_runs WHERE saved <= now64(6) - {silent:UInt32}"
	runs := map[uint64]folding.Progress{}
	err := d.store.Each(ctx, query, store.Params{"silent": strconv.Itoa(int(silent.Seconds()))}, func(scan store.Scanner) error {
		var run uint64
		var p folding.Progress
		err := scan(&run, &p.Through, &p.Receipts, &p.Summed, &p.FoldedFrom, &p.Codes, &p.Categories, &p.Businesses)
		runs[run] = p
		return err
	})
	return runs, store.Failed("read how far earlier runs got", err)
}

// SaveProgress also ends the runs whose work is now part of this one's.
func (d DB) SaveProgress(ctx context.Context, run uint64, p folding.Progress, takenOver []uint64) error {
	row := []any{run, p.Through, p.Receipts, p.Summed, p.FoldedFrom, p.Codes, p.Categories, p.Businesses}
	if err := d.store.Write(ctx, "settle_progress ("+progressColumns+")", [][]any{row}); err != nil {
		return err
	}
	return d.store.Write(ctx, "settle_progress (run, taken_over)", store.RowsOf(takenOver, func(run uint64) []any { return []any{run, true} }))
}

// Unfolded returns how many facts are older than all that has been folded, as after an upgrade.
func (d DB) Unfolded(ctx context.Context) (facts uint64, err error) {
	const query = "SELECT count() FROM facts WHERE time < (SELECT if(count() = 0, toDateTime(4294967295), max(folded_from)) FROM settle_runs)"
	err = d.store.Row(ctx, "how much is left to fold", query, nil, &facts)
	return facts, err
}
