package aggregatedb

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline/aggregate"
)

// isMessage leaves out a row m whose statuses all count as nothing, and that has no send record.
const isMessage = "(m.attempted OR m.has_send_record)"

// counted is the condition that a row m of fold_messages belongs in the windows. Under a since, a message
// with only deliveries and reads may belong further back, and is left out. That would give a rate of 100% to
// an account that reports failures and no "sent", as on Infobip, so those are looked for from the named parameter on.
func counted(from string) string {
	return isMessage + ` AND ({since:UInt32} = 0 OR m.opened OR m.delivered AND m.account GLOBAL IN (
	SELECT if(account = '', '(unknown)', toString(account)) FROM facts
	WHERE {since:UInt32} != 0 AND time >= toDateTime({` + from + `:UInt32}, 'UTC')
	GROUP BY account HAVING countIf(kind = 2) = 0 AND countIf(kind = 16) > 0))`
}

// caps lists the caps of the span and the two days before it. A failure is no cap if
// the message reached another of the person's devices.
const caps = `
WITH toDateTime(greatest({from:UInt32} - 172800, 0), 'UTC') AS days_before,
	failures AS (
		SELECT person, time, key, member, if(account = '', '(unknown)', toString(account)) AS sender FROM facts
		WHERE time >= days_before AND time < toDateTime({to:UInt32}, 'UTC')
			AND code IN (SELECT error_code FROM watched_codes) AND kind IN (1, 16) AND person != 0)
SELECT person, time AS cap, key, sender AS account FROM failures
WHERE (key, member) NOT IN (
	SELECT key, member FROM facts PREWHERE key IN (SELECT key FROM failures)
	WHERE time >= toDateTime(greatest({from:UInt32} - 176400, 0), 'UTC') AND kind IN (4, 8))`

// unfolded is a table expression for the messages of a span, read from the facts.
func (d DB) unfolded() string {
	return d.store.Target.OnEveryShard("SELECT * FROM fold_messages(from = {from:UInt32}, to = {to:UInt32}, since = {since:UInt32}, until = 4294967295)")
}

// toSum is a table expression for what the windows need of some messages m, with their marks.
func toSum(marks, from string) string {
	return "(SELECT m.time AS time, m.key AS key, " + commondb.Dimensions + ", billed_category, has_send_record, attempted, delivered, read, failed, " +
		marks + " FROM " + from + ")"
}

const (
	noMarks = "false AS after_cap, false AS capped_lately, 0 AS repeated"
	// A repeat is known once its message is folded, a moment after the tick has first counted it.
	foldedRepeats = "m.key GLOBAL IN (SELECT key FROM folded FINAL PREWHERE time >= toDateTime({from:UInt32}, 'UTC') AND time < toDateTime({to:UInt32}, 'UTC') WHERE present AND repeated"
	exactMarks    = isAfterCap + " AS after_cap, " + isCappedLately + " AS capped_lately, (" + foldedRepeats + " > 0)) + (" + foldedRepeats + " = 2)) AS repeated"
)

// earlierCells are the stored cells of the minute in which a span starts, before that start.
const earlierCells = `
SELECT minute AS start, toSecond(time) AS second, ` + commondb.Dimensions + `, ` + measures + ` FROM counts_10s
WHERE minute = toStartOfMinute(toDateTime({from:UInt32}, 'UTC')) AND time < toDateTime({from:UInt32}, 'UTC')`

// Recompute replaces the 10 s windows of span with the fold of all facts.
func (d DB) Recompute(ctx context.Context, span aggregate.Span) error {
	// On a cluster each shard groups its own messages. A cap and its retry have different
	// keys, so the caps are gathered and sent to every shard, which is what GLOBAL does.
	messages := toSum(exactMarks, "(SELECT *, "+asBusiness+" FROM "+d.unfolded()+") AS m "+
		"GLOBAL ASOF LEFT JOIN (SELECT person, cap, key, "+asBusiness+" FROM "+d.store.Target.OnEveryShard(caps)+") AS caps"+onLatestCap+" WHERE "+isMessage)
	return d.replaceSpan(ctx, span, messages, store.Params{"since": "0"})
}

// mostEarlier bounds the list of messages that an estimate leaves out.
const mostEarlier = 5000

// beganEarlier spares an estimate most of its search. Of the messages that seem to begin in the span,
// it lists those that are already folded further back, and gives the time from which facts must still be read:
// a little before the newest folded message, or else that of a send record whose status has only now come.
const beganEarlier = `
WITH toDateTime({from:UInt32}, 'UTC') AS start, toDateTime({since:UInt32}, 'UTC') AS since,
	assumeNotNull((SELECT greatest(max(time), since + 120) - 120 FROM folded WHERE time >= start - 600 AND time < start)) AS near
SELECT groupArrayIf({most:UInt32})(key, counts), least(near, ifNull(minOrNullIf(first, NOT counts), near)) FROM (
	SELECT key, max(attempted) AS counts, min(time) AS first FROM folded
	PREWHERE time >= since AND time < near AND key IN (
		SELECT key FROM facts WHERE time >= start AND (kind IN (1, 2, 16) OR kind = 4 AND account GLOBAL IN (
			SELECT account FROM facts WHERE time >= start GROUP BY account HAVING countIf(kind = 2) = 0)))
	WHERE present GROUP BY key)`

// Estimate replaces the 10 s windows of span with the fold of the facts dated since or later.
// It counts no retries or repeats, since a busy day's caps cost far more than a minute's messages.
func (d DB) Estimate(ctx context.Context, span aggregate.Span, since time.Time) error {
	values := store.Params{"from": store.Seconds(span.From), "since": store.Seconds(since), "most": strconv.Itoa(mostEarlier)}
	var earlier []uint64
	var near time.Time
	if err := d.store.Row(tuned(ctx), "what began earlier", beganEarlier, values, &earlier, &near); err != nil {
		return err
	}
	if len(earlier) < mostEarlier {
		values["since"] = store.Seconds(near)
	}
	values["earlier"] = list(earlier, func(key uint64) string { return strconv.FormatUint(key, 10) })
	// Each block reads every distinct set of labels in it again, and many accounts have tens of thousands.
	ctx = store.Tune(ctx, clickhouse.Settings{"max_block_size": 500_000})
	return d.replaceSpan(ctx, span, toSum(noMarks, d.unfolded()+" AS m WHERE m.key NOT IN {earlier:Array(UInt64)} AND "+counted("from")), values)
}

func (d DB) replaceSpan(ctx context.Context, span aggregate.Span, messages string, values store.Params) error {
	messages, err := d.limited(ctx, messages, span)
	if err != nil {
		return err
	}
	cells := cellsOf(messages, commondb.InSpan("time"))
	if span.From.Unix()%60 != 0 {
		cells += " UNION ALL " + earlierCells // a row is a whole minute
	}
	const starts = "start >= toStartOfMinute(toDateTime({from:UInt32}, 'UTC')) AND start < toDateTime({to:UInt32}, 'UTC')"
	maps.Copy(values, commondb.SpanParams(span))
	return d.exec(ctx, replaceWindows(cells, starts, "now64(6)"), values)
}
