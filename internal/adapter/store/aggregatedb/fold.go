package aggregatedb

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/format/folding"
	"capwatch/pipeline/aggregate"
)

const (
	// place is the sorting key of folded: rows with the same one replace each other.
	place = "time, key, person, member"
	// thisStep is the time that marks the rows of one step.
	thisStep = "fromUnixTimestamp64Micro({step:Int64}, 'UTC')"
	// foldedColumns are those that fold_messages gives.
	foldedColumns = place + `, account, number, template, language, category, declared_category, billed_category,
	campaign, segment, journey, country, has_send_record, attempted, delivered, read, failed, error_code, cap_times`
)

// selected returns the condition that a row's time is in the selection, and its parameters.
// sortedBy is the expression of time that the table's index knows.
func selected(s folding.Selection, sortedBy string) (string, store.Params) {
	condition, values := commondb.InSpan("time"), commondb.SpanParams(aggregate.Span{From: s.From, To: s.To})
	if s.Hours != nil {
		var hours []time.Time
		for _, hour := range s.Hours {
			if hour.Before(s.To) && hour.Add(time.Hour).After(s.From) {
				hours = append(hours, hour)
			}
		}
		condition += " AND toUInt32(toStartOfHour(" + sortedBy + ")) IN {hours:Array(UInt32)}"
		values["hours"] = list(hours, store.Seconds)
	}
	return condition, values
}

// selectedFacts is the condition on facts. It may match some that are not new, which costs only time.
func selectedFacts(s folding.Selection) (string, store.Params) {
	condition, values := selected(s, "toStartOfTenMinutes(time)")
	if s.Offsets != nil {
		condition += ` AND kafka_offset >= transform(toInt64(kafka_partition) * 2 + (kind = 1),
			{sources:Array(Int64)}, {offsets:Array(Int64)}, toInt64(9223372036854775807))`
		values["offsets"] = list(s.Offsets, func(o folding.Offset) string { return fmt.Sprint(o.First) })
		values["sources"] = list(s.Offsets, func(o folding.Offset) string {
			if o.Sends {
				return fmt.Sprint(o.Partition*2 + 1)
			}
			return fmt.Sprint(o.Partition * 2)
		})
	}
	return condition, values
}

// list renders an array parameter of numbers.
func list[T any](items []T, render func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = render(item)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func micros(t time.Time) string { return strconv.FormatInt(max(t.UnixMicro(), 0), 10) }

// SelectedVolumes lists, in order, the minutes that have facts of the selection.
func (d DB) SelectedVolumes(ctx context.Context, selection folding.Selection) ([]folding.Volume, error) {
	condition, values := selectedFacts(selection)
	query := "SELECT toStartOfMinute(time) AS minute, count() FROM facts WHERE " + condition + " GROUP BY minute ORDER BY minute"
	return store.Collect(ctx, d.store, "the facts to fold", query, values, func(v *folding.Volume) []any { return []any{&v.Minute, &v.Facts} })
}

func (d DB) now(ctx context.Context) (now time.Time, err error) {
	err = d.store.Row(ctx, "the time", "SELECT now64(6)", nil, &now)
	return now, err
}

// Fold replaces the rows of the selected messages, and returns their revision.
func (d DB) Fold(ctx context.Context, selection folding.Selection) (time.Time, error) {
	step, err := d.now(ctx)
	if err != nil {
		return step, err
	}
	facts, values := selectedFacts(selection)
	values["step"], values["since"], values["began"] = micros(step), store.Seconds(selection.Since), store.Seconds(selection.Began)

	values["known"] = micros(selection.Known)

	gained := "key IN (SELECT key FROM facts WHERE " + facts + ")"
	wanted, before := gained, "time >= toDateTime({since:UInt32}, 'UTC') AND "+gained
	replaced := "time >= toDateTime({since:UInt32}, 'UTC') AND key IN (SELECT key FROM folded WHERE written = " + thisStep + ")"
	if selection.Offsets == nil {
		replaced, _ = selected(selection, "time")
		wanted, before = gained+" AND "+replaced, "false"
	}
	messages := "SELECT " + foldedColumns + `, opened
FROM fold_messages(from = {since:UInt32}, to = 4294967295, since = {since:UInt32}, until = 4294967295)
WHERE ` + wanted + " AND time >= toDateTime({began:UInt32}, 'UTC')"

	for _, statement := range []string{
		fmt.Sprintf(insertFolded, foldedColumns, d.store.Target.OnEveryShard(messages), before, counted("began")),
		fmt.Sprintf(removeOldPlaces, replaced),
	} {
		if err := d.exec(ctx, statement, values); err != nil {
			return step, store.Failed("fold messages", err)
		}
	}
	return step, nil
}

// known is the time before which a row has had its retries found.
const known = "fromUnixTimestamp64Micro({known:Int64}, 'UTC')"

// insertFolded spares MarkAfterCap the usual late fact, which changes neither a message's place nor its bearing on others.
const insertFolded = `
INSERT INTO folded (%[1]s, after_cap, capped_lately, repeated, carried, present, revision, written)
SELECT %[1]s, marks.1, marks.2, marks.3, was_present AND last_revision < ` + known + ` AND old_bearing = ` + bearsOnOthers + `, true, ` + thisStep + `, ` + thisStep + `
FROM %[2]s AS m
GLOBAL LEFT JOIN (
	SELECT ` + place + `, max(revision) AS last_revision, argMax(present, revision) AS was_present,
		argMax((after_cap, capped_lately, repeated), revision) AS marks, argMax(` + bearsOnOthers + `, revision) AS old_bearing
	FROM folded PREWHERE %[3]s GROUP BY ` + place + `) AS before USING (` + place + `)
WHERE %[4]s`

// removeOldPlaces covers each row whose message is now elsewhere, or gone. It keeps the caps, and
// covers again a row that only just became absent, so that MarkAfterCap sees it in a repeated step.
const removeOldPlaces = `
INSERT INTO folded (` + place + `, cap_times, present, revision, written)
SELECT ` + place + `, argMax(cap_times, revision), false, ` + thisStep + `, ` + thisStep + ` FROM folded
PREWHERE %s
GROUP BY ` + place + `
HAVING max(revision) < ` + thisStep + ` AND (argMax(present, revision) OR max(revision) >= ` + known + `)`

// Miscategorised lists, in order, the hours with a message whose category has since changed.
func (d DB) Miscategorised(ctx context.Context) ([]time.Time, error) {
	// The choice between Meta's word and the sender's is that of fold_messages.
	const query = `
SELECT DISTINCT toStartOfHour(m.time) AS hour FROM (
	SELECT time, toString(template) AS template, category, declared_category,
		if(account = '(unknown)', '', toString(account)) AS named_account, if(language = '(unknown)', '', toString(language)) AS named_language
	FROM folded FINAL WHERE present AND template IN (SELECT template FROM template_categories)) AS m
GLOBAL ASOF JOIN template_categories AS meta
	ON meta.account = m.named_account AND meta.template = m.template AND meta.language = m.named_language AND meta.since <= m.time
WHERE m.category != if(meta.firm OR m.declared_category = '', meta.category, m.declared_category)
ORDER BY hour`
	return store.Collect(ctx, d.store, "the messages whose category changed", query, nil, store.Column[time.Time])
}
