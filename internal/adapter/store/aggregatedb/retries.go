package aggregatedb

import (
	"context"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
)

// A message m is after a cap if its person's latest one in its business was on another message, less
// than a day before. Its person was capped lately if that was less than two days before.
const (
	onLatestCap    = " ON caps.person = m.person AND caps.business = m.business AND caps.cap < m.time"
	isAfterCap     = "(caps.person != 0 AND caps.key != m.key AND m.time - caps.cap < 86400)"
	isCappedLately = "(caps.person != 0 AND caps.key != m.key AND m.time - caps.cap < 172800)"
)

// A message is repeated if its person had the same from its account in the six hours before.
const (
	repeatSeconds = "21600"
	// content stands for what a message says. With no template, its campaign must do.
	content = "if(template != '(unknown)', template, campaign)"
	// repeatable leaves out a message that failed for another reason than a cap, which is rightly sent again.
	repeatable = "(attempted AND (NOT failed OR notEmpty(cap_times)) AND " + content + " != '(unknown)')"
	// previous packs the time and the campaign of the last such message into one number.
	previous = `max(if(` + repeatable + `, bitShiftLeft(toUInt64(time), 32) + toUInt32(cityHash64(campaign)), 0)) OVER (
		PARTITION BY bitXor(person, cityHash64(account) + 31 * cityHash64(` + content + `))
		ORDER BY time, key ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)`
	howRepeated = "toUInt8(multiIf(toUInt32(time) - bitShiftRight(previous, 32) >= " + repeatSeconds + ", 0, toUInt32(previous) = toUInt32(cityHash64(campaign)), 2, 1))"
	// bearsOnOthers is all of a message that decides the marks of its person's messages.
	bearsOnOthers = "cityHash64(account, template, campaign, " + repeatable + ", if(delivered, [], cap_times))"
)

// asBusiness is a column that is the same for the accounts of one business.
const asBusiness = `if(empty(((SELECT (groupArray(account), groupArray(business)) FROM businesses) AS listed).1), '',
	transform(toString(account), listed.1, listed.2, toString(account))) AS business`

const (
	// justFolded are the rows to check.
	// No row is written before its revision, and only written has an index.
	justFolded = `written >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND person != 0 AND NOT carried
		AND revision >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND revision < fromUnixTimestamp64Micro({to:Int64}, 'UTC')`
	// cappedInSpan are the rows to check once an account has moved.
	cappedInSpan = `time >= fromUnixTimestamp64Micro({from:Int64}, 'UTC') AND time < fromUnixTimestamp64Micro({to:Int64}, 'UTC')
		AND person != 0 AND notEmpty(cap_times)`
	// theirDays are those on which a row to check can decide the marks of a message to its person.
	theirDays = `folded ARRAY JOIN arrayDistinct(arrayConcat([toDate(time), toDate(time + ` + repeatSeconds + `)],
		arrayFlatten(arrayMap(cap -> [toDate(cap), toDate(cap) + 1, toDate(cap) + 2], cap_times)))::Array(UInt16)) AS day
		WHERE %[1]s`
	// toMark has the condition on dates only so that the index can skip the rest of history.
	toMark = "(time >= toDateTime({since:UInt32}, 'UTC') AND toDate(time) IN dates AND person * 65536 + toUInt16(toDate(time)) IN days)"
)

// first_capped is the oldest message with a cap late enough to matter, so that the search for caps can start there.
// A failure is no cap if the message reached another of the person's devices. The
// correction is a copy of the row at the next revision, so any later fold wins over it.
const markAfterCap = `
INSERT INTO folded
WITH
	days AS (SELECT person * 65536 + day FROM ` + theirDays + `),
	dates AS (SELECT DISTINCT toDate(day) FROM ` + theirDays + `),
	assumeNotNull((SELECT ifNull(minOrNull(day - 2) * 86400, 4294967295) FROM ` + theirDays + `)) AS earliest_cap,
	assumeNotNull((SELECT ifNull(minOrNull(toUInt32(time)), 4294967295) FROM folded
		WHERE time >= toDateTime(greatest({since:UInt32} - 172800, 0), 'UTC') AND arrayMax(cap_times) >= toDateTime(greatest(earliest_cap, 0), 'UTC'))) AS first_capped,
	with_previous AS (
		SELECT ` + place + `, revision, after_cap, capped_lately, repeated, account, campaign, ` + toMark + ` AS wanted, ` + previous + ` AS previous
		FROM folded FINAL
		PREWHERE time >= toDateTime(greatest({since:UInt32} - ` + repeatSeconds + `, 0), 'UTC')
			AND (toDate(time) IN dates OR toDate(time + ` + repeatSeconds + `) IN dates)
			AND (person * 65536 + toUInt16(toDate(time)) IN days OR person * 65536 + toUInt16(toDate(time + ` + repeatSeconds + `)) IN days)
		WHERE present),
	messages AS (
		SELECT ` + place + `, revision, after_cap, capped_lately, repeated, ` + howRepeated + ` AS is_repeated, ` + asBusiness + `
		FROM with_previous WHERE wanted),
	caps AS (
		SELECT person, key, cap, ` + asBusiness + ` FROM folded FINAL ARRAY JOIN cap_times AS cap
		PREWHERE time >= toDateTime(first_capped, 'UTC') AND person IN (SELECT person FROM folded WHERE %[1]s)
		WHERE present AND NOT delivered AND ((person * 65536 + toUInt16(toDate(cap)) AS cap_day) IN days OR cap_day + 1 IN days OR cap_day + 2 IN days)),
	wrong AS (
		SELECT m.time AS at, m.key AS its_key, m.person AS its_person, m.member AS its_member, m.revision AS its_revision,
			` + isAfterCap + ` AS is_after_cap, ` + isCappedLately + ` AS is_capped_lately, m.is_repeated AS is_repeated
		FROM messages AS m GLOBAL ASOF LEFT JOIN caps` + onLatestCap + `
		WHERE m.after_cap != is_after_cap OR m.capped_lately != is_capped_lately OR m.repeated != is_repeated)
SELECT f.* REPLACE (is_after_cap AS after_cap, is_capped_lately AS capped_lately, is_repeated AS repeated,
	addMicroseconds(its_revision, 1) AS revision, ` + thisStep + ` AS written)
FROM (SELECT * FROM folded PREWHERE ` + toMark + `) AS f
GLOBAL JOIN wrong ON f.key = its_key AND f.time = at AND f.person = its_person AND f.member = its_member AND f.revision = its_revision`

// MarkAfterCap corrects after_cap, capped_lately and repeated wherever the rows of these revisions can have changed them.
func (d DB) MarkAfterCap(ctx context.Context, from, to, since time.Time) error {
	return d.mark(ctx, justFolded, from, to, since)
}

// MarkAgain corrects them around the caps of the messages in [from, to).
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
