package aggregatedb

import (
	"context"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// Digests returns, by Unix time, a checksum of each minute's windows from since on.
func (d DB) Digests(ctx context.Context, since time.Time) (map[int64]uint64, error) {
	const query = "SELECT toInt64(start), digest FROM windows FINAL WHERE start >= toStartOfMinute(toDateTime({since:UInt32}, 'UTC'))"
	return d.byTime(ctx, query, since)
}

// Windows calls visit, in order of time, for each window of span that holds a
// message. span is whole minutes.
func (d DB) Windows(ctx context.Context, span aggregate.Span, visit func(pipeline.Window)) error {
	// A day at a time, so that the server never sorts more.
	query := "SELECT DISTINCT toStartOfDay(start) AS day FROM windows WHERE " + commondb.InSpan("start") + " ORDER BY day"
	days, err := store.Collect(ctx, d.store, "the days", query, commondb.SpanParams(span), store.Column[time.Time])
	for i := 0; i < len(days) && err == nil; i++ {
		err = d.windows(ctx, commondb.Overlap(span, aggregate.Span{From: days[i], To: days[i].Add(24 * time.Hour)}), visit)
	}
	return store.Failed("read windows", err)
}

func (d DB) windows(ctx context.Context, span aggregate.Span, visit func(pipeline.Window)) error {
	query := "SELECT toInt64(time), " + commondb.Dimensions + `, toInt64(attempted), toInt64(delivered), toInt64(read), toInt64(failed), toInt64(capped),
	toInt64(awaiting), toInt64(with_send), toInt64(retries), toInt64(billed_marketing),
	toInt64(capped_lately), toInt64(repeats), toInt64(repeats_in_campaign), toInt64(held)
FROM counts_10s WHERE ` + commondb.InSpan("minute") + " ORDER BY time"
	var window pipeline.Window
	var start int64
	var c pipeline.Cell
	columns := []any{
		&start, &c.Account, &c.Number, &c.Template, &c.Category, &c.Campaign, &c.Segment, &c.Journey, &c.Country, &c.Code,
		&c.Attempted, &c.Delivered, &c.Read, &c.Failed, &c.Capped, &c.Awaiting, &c.WithSend, &c.Retries, &c.BilledMarketing,
		&c.CappedLately, &c.Repeats, &c.RepeatsInCampaign, &c.Held,
	}
	err := d.store.Each(ctx, query, commondb.SpanParams(span), func(scan store.Scanner) error {
		if err := scan(columns...); err != nil {
			return err
		}
		if window.Start.Unix() != start {
			if len(window.Cells) > 0 {
				visit(window)
			}
			window = pipeline.Window{Start: time.Unix(start, 0).UTC()}
		}
		window.Cells = append(window.Cells, c)
		return nil
	})
	if err == nil && len(window.Cells) > 0 {
		visit(window)
	}
	return err
}

// SaveBaselines stores what the detector expected, for the dashboards.
func (d DB) SaveBaselines(ctx context.Context, baselines []pipeline.Baseline) error {
	return d.store.Write(ctx, "baselines (hour, account, template, campaign, segment, country, expected, tolerated)", store.RowsOf(baselines, func(b pipeline.Baseline) []any {
		return []any{b.Hour, b.Account, b.Template, b.Campaign, b.Segment, b.Country, float32(b.Expected), float32(b.Tolerated)}
	}))
}

// unfinishedErasures repeats the first receipt of each erasure that has no second,
// after 1, 2, 4 and so on seconds, up to 18 hours. ClickHouse carries on with a
// delete whose caller was killed, and tells nobody when it ends.
const unfinishedErasures = `
SELECT began + toUInt32(exp2(doublings)) AS second, no_minutes AS opened, hours AS touched FROM (
	SELECT toDateTime(min(time), 'UTC') AS began, any(opened) AS no_minutes, any(touched) AS hours FROM receipts
	WHERE topic = '' AND time >= toDateTime(greatest({since:UInt32} - 65536, 0), 'UTC')
	GROUP BY first_offset HAVING count() = 1)
ARRAY JOIN range(17) AS doublings
WHERE second BETWEEN toDateTime({since:UInt32}, 'UTC') AND now()`

// Arrivals lists what ingest stored from since on, oldest first.
func (d DB) Arrivals(ctx context.Context, since time.Time) ([]aggregate.Arrival, error) {
	const query = `
SELECT second, count(), groupUniqArrayArray(opened), groupUniqArrayArray(touched) FROM (
	SELECT toDateTime(time, 'UTC') AS second, opened, touched FROM receipts WHERE time >= toDateTime({since:UInt32}, 'UTC')
	UNION ALL ` + unfinishedErasures + `)
GROUP BY second ORDER BY second`
	return store.Collect(ctx, d.store, "the receipts", query, store.Params{"since": store.Seconds(since)}, func(a *aggregate.Arrival) []any {
		return []any{&a.Second, &a.Receipts, &a.Opened, &a.Touched}
	})
}

// FactsByWindow counts, by Unix time, the facts dated in each 10 s window from since on.
func (d DB) FactsByWindow(ctx context.Context, since time.Time) (map[int64]uint64, error) {
	const query = `
SELECT toInt64(intDiv(toUInt32(time), 10) * 10) AS start, count() FROM facts
WHERE time >= toDateTime({since:UInt32}, 'UTC') GROUP BY start`
	return d.byTime(ctx, query, since)
}

// byTime reads rows of a Unix time and a number.
func (d DB) byTime(ctx context.Context, query string, since time.Time) (map[int64]uint64, error) {
	numbers := map[int64]uint64{}
	err := d.store.Each(ctx, query, store.Params{"since": store.Seconds(since)}, func(scan store.Scanner) error {
		var at int64
		var number uint64
		err := scan(&at, &number)
		numbers[at] = number
		return err
	})
	return numbers, err
}
