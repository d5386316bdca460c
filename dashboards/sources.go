package dashboards

import (
	"fmt"

	"capwatch/internal/domain/caveat"
)

// The WITH clauses that panels select from. Each leaves the rows that the
// filters chose in "counts". Its column "unread" counts the failures that may be caps.

// chosen is true where column is among a variable's values, or the variable is All.
func chosen(column, variable string) string {
	return unlessAll("has("+valuesOf(variable)+", "+column+")", variable)
}

// unlessAll is sql, or 1=1 while the variable is All.
func unlessAll(sql, variable string) string {
	return fmt.Sprintf("$__conditionalAll(%s, $%s)", sql, variable)
}

// valuesOf is an array of a variable's values.
//
// Of Grafana's formats only queryparam is both safe and exact for a list: it
// percent-encodes each value by itself. The quoting formats let a backslash end
// the literal, and percentencode cannot tell "a,b" from "a" and "b".
func valuesOf(variable string) string {
	return `arrayMap(pair -> decodeURLComponent(splitByChar('=', pair)[2]), splitByChar('&', '${` + variable + `:queryparam}'))`
}

var (
	inBusiness = chosen("business", "business")
	inAccount  = inBusiness + "\n      AND " + chosen("account", "account")
	inTemplate = chosen("template", "template")
	inNumber   = chosen("number", "number")
	inNames    = chosen("campaign", "campaign") + "\n      AND " + inTemplate + "\n      AND " + inNumber
	// inFilters is for a query that has a row for each business, and addable for one that adds them up.
	inFilters = inAccount + "\n      AND " + inNames
	addable   = inFilters + "\n      AND " + oneOwner
)

const (
	// asOf is the dashboard's "now": the end of its range, unless that is still to come.
	asOf = "least($__toTime, now())"

	rangeStart = "toUInt32($__fromTime)"
	rangeEnd   = "toUInt32($__toTime)"
)

// between gives totals for a span of Unix seconds. Its times are too coarse to plot.
func between(from, to, filter string) string {
	return `
WITH
  ` + from + ` AS span_from,
  ` + to + ` AS span_to,
  counts AS (
    SELECT *, ` + businessOf + ` AS business,
      ` + caveat.UnreadSQL() + ` AS unread
    FROM db.counts_between(from = ` + from + `, to = ` + to + `)
    WHERE ` + filter + `)`
}

// latest is between for the last seconds of the dashboard's range.
func latest(seconds int, filter string) string {
	end := "toUInt32(" + asOf + ")"
	return between(fmt.Sprintf("%s - %d", end, seconds), end, filter)
}

// bucketed gives rows to plot, each with its bucket and the seconds of that
// bucket which the range covers. A range over two days, or older than the 10 s
// tier, reads the hourly one. A step is a whole number of the tier's windows,
// or some buckets would hold more windows than others.
func bucketed(filter string) string {
	return `
WITH
  assumeNotNull((SELECT argMax(windows_10s_days, revision) FROM db.policy)) AS fine_days,
  $__toTime - $__fromTime > 2 * 86400 OR (fine_days > 0 AND $__fromTime < now() - (fine_days - 1) * 86400) AS hourly,
  if(hourly, 3600, 10) AS grain,
  toUInt32(grain * ceil($__interval_s / grain)) AS step,
  toUInt32(intDiv(` + rangeStart + `, step) * step) AS span_from,
  toUInt32(grain * ceil(` + rangeEnd + ` / grain)) AS span_to,
  counts AS (
    SELECT *, toDateTime(intDiv(toUInt32(time), step) * step, 'UTC') AS bucket,
      greatest(least(toUInt32(bucket) + step, span_to, toUInt32(now())) - toInt64(bucket), 10) AS seconds,
      ` + businessOf + ` AS business,
      ` + caveat.UnreadSQL() + ` AS unread
    FROM (
      SELECT * FROM db.counts_hourly WHERE hourly AND time >= span_from AND time < span_to
      UNION ALL
      SELECT * EXCEPT minute FROM db.counts_10s
      WHERE NOT hourly AND minute > toInt64(span_from) - 60 AND minute < span_to AND time >= span_from AND time < span_to)
    WHERE ` + filter + `)`
}

var (
	overRange   = between(rangeStart, rangeEnd, addable)
	overTime    = bucketed(addable)
	perBusiness = between(rangeStart, rangeEnd, inFilters)
)

// andBaselines adds "judged": the counts, each with what the detector expected
// of it. Joining on a hash is four times as fast as on the six columns.
const andBaselines = `,
  judged AS (
    SELECT * FROM (SELECT *, cityHash64(toStartOfHour(time), account, template, campaign, segment, country) AS traffic FROM counts) AS c
    LEFT ANY JOIN (
      SELECT cityHash64(hour, account, template, campaign, segment, country) AS traffic, expected, tolerated, 1 AS has_baseline
      FROM db.baselines FINAL WHERE hour > toInt64(span_from) - 3600 AND hour < span_to AND ` + outsideUS + `
    ) AS b USING traffic)`

// everyBucket ends a series. The plugin leaves out empty buckets, and Grafana
// would draw a line straight across a silence.
const everyBucket = `
GROUP BY Time ORDER BY Time WITH FILL STEP step`

// busiest is a subquery for the column's values with the most messages, in
// order, as many as a chart has colours for.
func busiest(column, having string) string {
	return fmt.Sprintf(`(SELECT groupArray(item) AS busiest FROM (SELECT %s AS item FROM counts GROUP BY item HAVING %s ORDER BY sum(attempted) DESC, item LIMIT %d))`,
		column, having, len(nameColours()))
}

// andBusiest adds that array as "busiest". After between, join it instead:
// ClickHouse 24.8 cannot read counts_between in a scalar subquery.
func andBusiest(column, having string) string {
	return ",\n  " + busiest(column, having) + " AS busiest"
}

// byName plots a value for each of the busiest. A series' name starts with its
// rank, which is what picks its colour. The name is made in a subquery because
// ClickHouse 25.8 cannot group by an expression that holds a scalar subquery.
func byName(column, name, value, from string) string {
	return `
SELECT * FROM (
  SELECT bucket AS Time, Name, ` + value + ` AS Value
  FROM (
    SELECT *, concat(toString(indexOf(busiest, ` + column + `)), '. ', ` + name + `) AS Name
    FROM ` + from + `
    WHERE has(busiest, ` + column + `))
  GROUP BY Name, Time ORDER BY Name, Time WITH FILL STEP step)
ORDER BY Time, Name`
}

const (
	// andCodes names each error code's class and meaning.
	andCodes = `LEFT JOIN (SELECT * FROM db.error_codes FINAL) AS codes USING error_code`
	// A code that capwatch does not know finds no row.
	errorClass = `if(class = '', 'other', class)`

	// andPhones and phone show a sending number as people know it.
	andPhones = `LEFT JOIN (SELECT number, max(display_number) AS display_number FROM db.sending_numbers FINAL GROUP BY number) AS phones USING number`
	phone     = `if(display_number = '', number, display_number)`
)
