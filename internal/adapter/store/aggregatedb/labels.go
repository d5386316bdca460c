package aggregatedb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/pipeline/aggregate"
)

// Labels bounds the size of the windows.
type Labels struct {
	Limit uint32 `env:"LABEL_LIMIT" envDefault:"10000" doc:"How many templates, campaigns, segments or journeys one account's windows name in a UTC day. Further ones are counted as (other). 0 means no limit."`
}

// WithLabels returns d with another limit than the default.
func (d DB) WithLabels(labels Labels) DB {
	d.labels = labels
	return d
}

// labelValues is the hash of each named value in the hourly windows of some days.
const labelValues = `
WITH arrayJoin([1, 2, 3, 4]) AS which
SELECT toStartOfDay(time) AS day, toString(c.account) AS account, ['template', 'campaign', 'segment', 'journey'][which] AS label,
	[cityHash64(template), cityHash64(campaign), cityHash64(segment), cityHash64(journey)][which] AS value,
	time, attempted + awaiting AS messages
FROM counts_hourly AS c
WHERE toUInt32(toStartOfDay(time)) IN {days:Array(UInt32)} AND value NOT IN (cityHash64('(unknown)'), cityHash64('` + commondb.OtherLabel + `'))`

// LimitLabels returns those of the days whose windows name too many values of a label.
// It records which keep their names: the first to be seen, and within an hour the largest.
func (d DB) LimitLabels(ctx context.Context, days []time.Time) ([]time.Time, error) {
	if d.labels.Limit == 0 {
		return nil, nil
	}
	// A day that has a list keeps it, whatever the limit is now.
	const exceeded = `
SELECT day, account, label, max(listed) AS kept FROM (
	SELECT day, account, label, uniqExact(value) AS named, 0 AS listed FROM (` + labelValues + `) GROUP BY day, account, label
	UNION ALL SELECT day, account, toString(label), 0, uniqExactArray(kept) FROM label_limits
	WHERE toUInt32(day) IN {days:Array(UInt32)} GROUP BY day, account, label)
GROUP BY day, account, label HAVING max(named) > if(kept = 0, {most:UInt32}, kept)`
	const record = `
INSERT INTO label_limits (day, account, label, kept)
SELECT day, account, label, groupArray(value) FROM (
	SELECT day, account, label, value FROM (` + labelValues + `)
	WHERE (day, account, label) IN (SELECT day, account, label FROM (` + exceeded + `) WHERE kept = 0)
	GROUP BY day, account, label, value ORDER BY min(time), sum(messages) DESC, value
	LIMIT {most:UInt32} BY day, account, label)
GROUP BY day, account, label`
	ctx = tuned(ctx)
	values := store.Params{"days": list(days, store.Seconds), "most": strconv.Itoa(int(d.labels.Limit))}
	over, err := store.Collect(ctx, d.store, "the labels' values", "SELECT DISTINCT day FROM ("+exceeded+")", values, store.Column[time.Time])
	if len(over) == 0 || err != nil {
		return nil, err
	}
	values["days"] = list(over, store.Seconds)
	return over, store.Failed("limit labels", d.exec(ctx, record, values))
}

// limited wraps a table expression of messages in span, so that the values past a label's limit share one name.
func (d DB) limited(ctx context.Context, messages string, span aggregate.Span) (string, error) {
	days := fmt.Sprintf(" FROM label_limits WHERE day > %s - 86400 AND day < %s", store.Seconds(span.From), store.Seconds(span.To))
	over, err := store.Collect(ctx, d.store, "the limited labels", "SELECT DISTINCT toString(label)"+days, nil, store.Column[string])
	var replaced []string
	for _, label := range []string{"template", "campaign", "segment", "journey"} {
		if slices.Contains(over, label) {
			replaced = append(replaced, fmt.Sprintf(`if(%[1]s != '(unknown)'
	AND (toStartOfDay(time), account) IN (SELECT day, account %[2]s AND label = '%[1]s')
	AND (toStartOfDay(time), account, cityHash64(%[1]s)) NOT IN (SELECT day, account, arrayJoin(kept) %[2]s AND label = '%[1]s'),
	'%[3]s', %[1]s) AS %[1]s`, label, days, commondb.OtherLabel))
		}
	}
	if replaced == nil {
		return messages, err
	}
	return "(SELECT * REPLACE (" + strings.Join(replaced, ", ") + ") FROM " + messages + ")", err
}

// LimitedLabel is a label of one account, on the last day that it passed its limit.
type LimitedLabel struct {
	Account, Label string
	Day, Found     time.Time
	Kept           uint64
}

// LimitedLabels returns those whose day is since or later.
func (d DB) LimitedLabels(ctx context.Context, since time.Time) ([]LimitedLabel, error) {
	const query = `
SELECT account, label, day, found, length(kept) FROM label_limits WHERE day >= toDateTime({since:UInt32}, 'UTC')
ORDER BY day DESC, found LIMIT 1 BY account, label`
	return store.Collect(ctx, d.store, "the limited labels", query, store.Params{"since": store.Seconds(since)}, func(l *LimitedLabel) []any {
		return []any{&l.Account, &l.Label, &l.Day, &l.Found, &l.Kept}
	})
}
