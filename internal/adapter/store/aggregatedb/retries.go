package aggregatedb

import (
	"context"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
)

// A message m is after a cap if its person's latest one in its business was on another message, less than a day before.
const (
	onLatestCap = " ON caps.person = m.person AND caps.business = m.business AND caps.cap < m.time"
	isAfterCap  = "(caps.person != 0 AND caps.key != m.key AND m.time - caps.cap < 86400)"
)

// asBusiness is a column that is the same for the accounts of one business.
const asBusiness = `if(empty(((SELECT (groupArray(account), groupArray(business)) FROM businesses) AS listed).1), '',
	transform(toString(account), listed.1, listed.2, toString(account))) AS business`

const (
	// justFolded are the rows to check: an absent one matters only for its caps.
	// No row is written before its revision, and only written has an index.
	justFolded = `written >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND person != 0 AND NOT carried AND (present OR notEmpty(cap_times))
		AND revision >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND revision < fromUnixTimestamp64Micro({to:Int64}, 'UTC')`
	// cappedInSpan are the rows to check once an account has moved.
	cappedInSpan = `time >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND time < fromUnixTimestamp64Micro({to:Int64}, 'UTC')
		AND person != 0 AND notEmpty(cap_times)`
	// theirDays are those on which a row to check can decide whether a message to its person is after a cap.
	theirDays = `folded ARRAY JOIN arrayConcat([toDate(time)], arrayFlatten(arrayMap(cap -> [toDate(cap), toDate(cap) + 1], cap_times)))::Array(UInt16) AS day
		WHERE %[1]s`
	// onThoseDates only lets the index skip the rest of history.
	onThoseDates = "time >= toDateTime({since:UInt32}, 'UTC') AND toDate(time) IN dates"
)

// first_capped is the oldest message with a cap late enough to matter, so that the search for caps can start there.
// A failure is no cap if the message reached another of the person's devices. The
// correction is a copy of the row at the next revision, so any later fold wins over it.
const markAfterCap = `
INSERT INTO folded
WITH
	days AS (SELECT person * 65536 + day FROM ` + theirDays + `),
	dates AS (SELECT DISTINCT toDate(day) FROM ` + theirDays + `),
	assumeNotNull((SELECT ifNull(minOrNull(day - 1) * 86400, 4294967295) FROM ` + theirDays + `)) AS earliest_cap,
	assumeNotNull((SELECT ifNull(minOrNull(toUInt32(time)), 4294967295) FROM folded
		WHERE time >= toDateTime(greatest({since:UInt32} - 86400, 0), 'UTC') AND arrayMax(cap_times) >= toDateTime(greatest(earliest_cap, 0), 'UTC'))) AS first_capped,
	messages AS (
		SELECT ` + place + `, revision, after_cap, ` + asBusiness + ` FROM folded FINAL
		PREWHERE ` + onThoseDates + ` AND person * 65536 + toUInt16(toDate(time)) IN days WHERE present),
	caps AS (
		SELECT person, key, cap, ` + asBusiness + ` FROM folded FINAL ARRAY JOIN cap_times AS cap
		PREWHERE time >= toDateTime(first_capped, 'UTC') AND person IN (SELECT person FROM folded WHERE %[1]s)
		WHERE present AND NOT delivered
			AND (person * 65536 + toUInt16(toDate(cap)) IN days OR person * 65536 + toUInt16(toDate(cap)) + 1 IN days)),
	wrong AS (
		SELECT m.time, m.key, m.person, m.member, m.revision FROM messages AS m
		GLOBAL ASOF LEFT JOIN caps` + onLatestCap + `
		WHERE m.after_cap != ` + isAfterCap + `)
SELECT * REPLACE (NOT after_cap AS after_cap, addMicroseconds(revision, 1) AS revision, ` + thisStep + ` AS written)
FROM (SELECT * FROM folded PREWHERE ` + onThoseDates + ` AND (` + place + `, revision) IN wrong)`

// MarkAfterCap corrects after_cap wherever the rows of these revisions can have changed it.
func (d DB) MarkAfterCap(ctx context.Context, from, to, since time.Time) error {
	return d.mark(ctx, justFolded, from, to, since)
}

// MarkAgain corrects after_cap around the caps of the messages in [from, to).
func (d DB) MarkAgain(ctx context.Context, from, to time.Time) error {
	return d.mark(ctx, cappedInSpan, from, to, time.Time{})
}

func (d DB) mark(ctx context.Context, toCheck string, from, to, since time.Time) error {
	step, err := d.now(ctx)
	if err != nil {
		return err
	}
	values := store.Params{"step": micros(step), "from": micros(from), "to": micros(to), "since": store.Seconds(since)}
	return store.Failed("find the retries", d.exec(ctx, fmt.Sprintf(markAfterCap, toCheck), values))
}
