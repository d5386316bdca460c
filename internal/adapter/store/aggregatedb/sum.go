package aggregatedb

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/format/folding"
	"capwatch/internal/format/marketing"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline/aggregate"
)

const measures = "attempted, delivered, read, failed, awaiting, with_send, retries, billed_marketing, billed_utility, billed_authentication, " +
	"capped_lately, repeats, repeats_in_campaign, held"

// expiringBefore is the time before which 10 s windows have expired, or will within a day.
const expiringBefore = "(SELECT if(argMax(windows_10s_days, revision) AS days = 0, toDateTime(0), now() - toIntervalDay(days - 1)) FROM policy)"

// cellsOf groups a table expression of messages into cells. A retry is marketing to a
// person whose latest cap, on another message, came less than a day before.
// ofTheirTimes is a condition on facts that the messages' send records meet.
func cellsOf(messages, ofTheirTimes string) string {
	return `
SELECT toStartOfMinute(m.time) AS start, toUInt8(intDiv(toSecond(m.time), 10) * 10) AS second, ` + commondb.Dimensions + `,
	countIf(m.attempted) AS attempted, countIf(m.delivered) AS delivered, countIf(m.read) AS read, countIf(m.failed) AS failed,
	countIf(NOT m.attempted) AS awaiting, countIf(m.attempted AND has_send_record) AS with_send,
	countIf(m.attempted AND after_cap AND ` + marketing.MessageSQL + `) AS retries,
	countIf(billed_category = 'marketing') AS billed_marketing, countIf(billed_category = 'utility') AS billed_utility,
	countIf(billed_category = 'authentication') AS billed_authentication,
	countIf(m.attempted AND m.capped_lately AND ` + marketing.MessageSQL + `) AS capped_lately,
	countIf(m.attempted AND repeated > 0 AND ` + marketing.MessageSQL + `) AS repeats,
	countIf(m.attempted AND repeated = 2 AND ` + marketing.MessageSQL + `) AS repeats_in_campaign,
	countIf(NOT m.attempted AND m.key GLOBAL IN (SELECT key FROM facts WHERE ` + ofTheirTimes + ` AND kind = 1 AND status = '` + outcome.Held + `')) AS held
FROM ` + messages + ` AS m
GROUP BY start, second, ` + commondb.Dimensions
}

// Minutes lists, in order, those from a time on that have folded messages or windows.
func (d DB) Minutes(ctx context.Context, from, since time.Time) (minutes []folding.Minute, listed time.Time, err error) {
	if listed, err = d.now(ctx); err != nil {
		return nil, listed, err
	}
	const query = `
WITH toDateTime({from:UInt32}, 'UTC') AS first
SELECT minute, sum(messages), toBool(max(changed)) FROM (
	SELECT toStartOfMinute(time) AS minute, count() AS messages, max(written) >= fromUnixTimestamp64Micro({since:Int64}, 'UTC') AS changed
	FROM folded WHERE time >= first GROUP BY minute
	UNION ALL SELECT start, 0, 0 FROM windows WHERE start >= first
	UNION ALL SELECT start, 0, 0 FROM windows_hourly WHERE start >= first)
GROUP BY minute ORDER BY minute`
	values := store.Params{"from": store.Seconds(from), "since": micros(since)}
	minutes, err = store.Collect(ctx, d.store, "the minutes to sum", query, values, func(m *folding.Minute) []any {
		return []any{&m.Start, &m.Messages, &m.Changed}
	})
	return minutes, listed, err
}

// Sum replaces these minutes' 10 s windows with the sums of their folded messages.
func (d DB) Sum(ctx context.Context, minutes []time.Time, live, asOf time.Time) error {
	const folded = "(SELECT * FROM folded FINAL PREWHERE toUInt32(toStartOfMinute(time)) IN {starts:Array(UInt32)} WHERE present)"
	messages, err := d.limited(ctx, folded, aggregate.Span{From: minutes[0], To: minutes[len(minutes)-1].Add(time.Minute)})
	if err != nil {
		return err
	}
	const revision = "if(start >= toDateTime({live:UInt32}, 'UTC'), fromUnixTimestamp64Micro({as_of:Int64}), now64(6))"
	values := store.Params{"starts": list(minutes, store.Seconds), "live": store.Seconds(live), "as_of": micros(asOf)}
	const ofTheirTimes = "toUInt32(toStartOfTenMinutes(time)) IN (SELECT DISTINCT intDiv(arrayJoin({starts:Array(UInt32)}), 600) * 600)"
	return d.exec(ctx, replaceWindows(cellsOf(messages, ofTheirTimes), "toUInt32(start) IN {starts:Array(UInt32)}", revision), values)
}

// RollUp replaces the hourly windows of span with the sums of its 10 s windows.
func (d DB) RollUp(ctx context.Context, span aggregate.Span) error {
	return d.exec(ctx, replaceHours(commondb.InSpan), commondb.SpanParams(span))
}

// SumHours is RollUp for hours that need not be next to each other.
func (d DB) SumHours(ctx context.Context, hours []time.Time) error {
	listed := func(column string) string { return "toUInt32(toStartOfHour(" + column + ")) IN {starts:Array(UInt32)}" }
	return d.exec(ctx, replaceHours(listed), store.Params{"starts": list(hours, store.Seconds)})
}

// replaceWindows writes a minute near its expiry even if it is unchanged, so that it outlives the roll-up.
func replaceWindows(cells, starts, revision string) string {
	return replace("windows", "second, "+commondb.Dimensions+", "+measures, cells, starts, revision, "start < "+expiringBefore)
}

// replaceHours takes the condition that a column is in the hours to replace.
func replaceHours(inHours func(column string) string) string {
	var hashes, columns []string
	for dimension := range strings.SplitSeq(commondb.Dimensions, ", ") {
		hashes, columns = append(hashes, "cityHash64(c."+dimension+")"), append(columns, fmt.Sprintf("any(c.%[1]s) AS %[1]s", dimension))
	}
	for measure := range strings.SplitSeq(measures, ", ") {
		columns = append(columns, fmt.Sprintf("sum(c.%[1]s) AS %[1]s", measure))
	}
	// Grouping by a hash takes half the CPU, since each distinct name is hashed only once.
	cells := "SELECT toStartOfHour(minute) AS start, " + strings.Join(columns, ", ") +
		" FROM counts_10s AS c WHERE " + inHours("minute") + " GROUP BY start, cityHash64(" + strings.Join(hashes, ", ") + ")"
	return replace("windows_hourly", commondb.Dimensions+", "+measures, cells, inHours("start"), "now64(6)", "false")
}

// replace is a statement that writes one row for each start in cells, and an empty one for each
// stored one of starts that is no longer there. Rows that would not change are skipped
// unless always holds. cells gives start and columns.
func replace(table, columns, cells, starts, revision, always string) string {
	var arrays []string
	for i := range strings.Count(columns, ",") + 1 {
		arrays = append(arrays, fmt.Sprintf("tupleElement(found, %d)", i+1))
	}
	return fmt.Sprintf(`
INSERT INTO %[1]s
SELECT start, %[6]s, fresh_digest, %[2]s
FROM (SELECT start, sum(cityHash64(%[4]s)) AS fresh_digest, groupArray((%[4]s)) AS found FROM (%[3]s) GROUP BY start) AS fresh
FULL JOIN (SELECT start, digest AS stored_digest FROM %[1]s FINAL WHERE %[5]s) AS stored USING start
WHERE fresh_digest != stored_digest OR (fresh_digest != 0 AND %[7]s)`,
		table, strings.Join(arrays, ", "), cells, columns, starts, revision, always)
}

// exec runs a statement that writes folded messages or windows.
func (d DB) exec(ctx context.Context, statement string, values store.Params) error {
	return d.store.Conn.Exec(store.Bind(tuned(ctx), values), statement)
}

func tuned(ctx context.Context) context.Context {
	return store.Tune(ctx, clickhouse.Settings{
		"join_use_nulls":                              0,
		"optimize_on_insert":                          0,   // no insert repeats a row
		"max_partitions_per_insert_block":             0,   // a replayed log may span years
		"preferred_block_size_bytes":                  0,   // late facts are sparse, and each block has a fixed cost
		"use_index_for_in_with_subqueries_max_values": 500, // keys are hashes, so a larger set of them skips nothing
		"use_query_condition_cache":                   0,   // no condition is asked twice
		"do_not_merge_across_partitions_select_final": 1,
	})
}
