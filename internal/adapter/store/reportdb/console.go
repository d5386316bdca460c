package reportdb

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/adapter/store/ddl"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

const anyCounts = "counts_between(from = {from:UInt32}, to = {to:UInt32})"

// judged is a table expression for some counts c of a span, summed by start, each with its hour's baseline b.
// start must lie in the hour of the counts.
func (d DB) judged(counts, start, condition, measures string) string {
	const labels = "account, template, campaign, segment, country"
	return `(
	SELECT ` + start + ` AS start, toStartOfHour(start) AS hour, ` + labels + `, sum(attempted) AS messages, ` + measures + `
	FROM ` + counts + ` WHERE ` + d.InScope("account") + ` AND ` + condition + `
	GROUP BY start, ` + labels + `) AS c
GLOBAL LEFT JOIN (
	SELECT hour, ` + labels + `, argMax(expected, revision) AS expected, argMax(tolerated, revision) AS tolerated FROM baselines
	WHERE hour > toDateTime({from:UInt32}, 'UTC') - 3600 AND hour < toDateTime({to:UInt32}, 'UTC') AND ` + d.InScope("account") + `
	GROUP BY hour, ` + labels + `) AS b USING (hour, ` + labels + `)`
}

// rateOf is a baseline's mean, or zero unless most of the messages have one.
func rateOf(baseline string) string {
	return fmt.Sprintf("if(2 * sumIf(messages, b.tolerated > 0) > sum(messages), sum(messages * b.%s) / sumIf(messages, b.tolerated > 0), 0)", baseline)
}

// Campaign is one campaign's marketing in a span.
type Campaign struct {
	Name, Business      string // the business only in a fleet
	Last                time.Time
	Attempted, Capped   int64
	Failures            caveat.Failures
	Expected, Tolerated float64
}

// Raised reports whether it runs above what the detector tolerates, by more than a handful.
func (c Campaign) Raised() bool {
	return c.Tolerated > 0 && float64(c.Capped) >= c.Tolerated*float64(c.Attempted)+10
}

// Campaigns returns the latest of a span, by the hour, and within one the largest first.
func (d DB) Campaigns(ctx context.Context, span aggregate.Span, most int) ([]Campaign, error) {
	owner := "''"
	if d.Scope().IsFleet() {
		owner = ddl.BusinessOf("businesses")
	}
	query := `
SELECT toString(campaign) AS name, ` + owner + ` AS owner, max(start) AS last, toInt64(sum(messages)) AS sent, toInt64(sum(caps)), sumMap(failures), ` +
		rateOf("expected") + ", " + rateOf("tolerated") + `
FROM ` + d.judged(anyCounts, "toStartOfHour(time)", marketing.CountsSQL, "sum(capped) AS caps, "+commondb.OtherFailures+" AS failures") + `
GROUP BY name, owner HAVING sent > 0 ORDER BY last DESC, sent DESC, name LIMIT ` + strconv.Itoa(most)
	return store.Collect(ctx, d.store, "the campaigns", query, commondb.SpanParams(span), func(c *Campaign) []any {
		return []any{&c.Name, &c.Business, &c.Last, &c.Attempted, &c.Capped, (*map[uint32]int64)(&c.Failures), &c.Expected, &c.Tolerated}
	})
}

// Point is one step of an alert's traffic.
type Point struct {
	Start           time.Time
	Attempted, Hits int64
	Expected        float64
}

// Course returns the steps in which an alert's subject had messages. measure is a column of the counts.
func (d DB) Course(ctx context.Context, span aggregate.Span, step time.Duration, alert pipeline.Alert, measure string) ([]Point, error) {
	condition := map[string]string{
		pipeline.ScopePlatform: "true", pipeline.ScopeAccount: "account = unhex({account:String})",
	}[alert.Scope]
	if condition == "" {
		column := map[string]string{pipeline.ScopeCampaign: "campaign", pipeline.ScopeTemplate: "template"}[alert.Scope]
		condition = "account = unhex({account:String}) AND " + cmp.Or(column, "number") + " = unhex({name:String})"
	}
	if alert.Rule != pipeline.RuleDeliveryOutage && alert.Rule != pipeline.RuleCappedNonMarketing {
		condition += " AND " + marketing.CountsSQL + " AND " + marketing.NotPausedSQL
	}
	counts, seconds := anyCounts, int(step.Seconds())
	if step < time.Hour { // whole hours would otherwise come as one
		counts = "counts_10s"
		condition += " AND minute > toDateTime({from:UInt32}, 'UTC') - 60 AND minute < toDateTime({to:UInt32}, 'UTC') AND " + commondb.InSpan("time")
	}
	from := d.judged(counts, fmt.Sprintf("toStartOfInterval(time, INTERVAL %d SECOND)", min(seconds, 3600)), condition, "sum("+measure+") AS hits")
	query := fmt.Sprintf("SELECT toDateTime(intDiv(toUInt32(start), %[1]d) * %[1]d, 'UTC') AS at, toInt64(sum(messages)) AS sent, toInt64(sum(hits)), %s FROM %s GROUP BY at HAVING sent > 0 ORDER BY at",
		seconds, rateOf("expected"), from)
	values := commondb.SpanParams(span)
	values["account"], values["name"] = fmt.Sprintf("%x", alert.Account), fmt.Sprintf("%x", alert.Name)
	return store.Collect(ctx, d.store, "the alert's traffic", query, values, func(p *Point) []any { return []any{&p.Start, &p.Attempted, &p.Hits, &p.Expected} })
}
