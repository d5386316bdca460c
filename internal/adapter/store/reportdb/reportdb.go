// Package reportdb reads counts and messages for reports. It writes nothing.
package reportdb

import (
	"context"
	"strconv"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/format/marketing"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// DB is this part of the store.
type DB struct {
	commondb.DB
	store *store.Store
}

// New wraps a connection.
func New(s *store.Store) DB { return DB{commondb.New(s), s} }

// In returns a DB that reads only the scope's accounts.
func (d DB) In(scope business.Scope) DB { return DB{d.DB.In(scope), d.store} }

// DimensionCounts is the messages that share one value of one dimension.
type DimensionCounts struct {
	Dimension, Name string
	Account         string // only in a fleet, and for the labels that each client names for itself
	pipeline.Counts
	Awaiting, Held int64
	Failures       caveat.Failures
}

// CountsByDimension splits span's messages by each dimension in turn, in order of name.
// Only failed messages have an error_code. An empty campaign stands for all.
func (d DB) CountsByDimension(ctx context.Context, span aggregate.Span, campaign string) (parts []DimensionCounts, err error) {
	query := `
SELECT part.1 AS dimension, part.2 AS name,
	if({fleet:Bool} AND dimension IN ('template', 'campaign', 'segment', 'journey'), toString(account), '') AS owner,
 toInt64(sum(attempted)), toInt64(sum(delivered)), toInt64(sum(read)),
	toInt64(sum(failed)), toInt64(sum(capped)), toInt64(sum(awaiting)), toInt64(sum(held)), ` + commondb.OtherFailures + `
FROM (
	SELECT ` + commondb.Dimensions + `, sum(c.attempted) AS attempted, sum(c.delivered) AS delivered, sum(c.read) AS read,
		sum(c.failed) AS failed, sum(c.capped) AS capped, sum(c.awaiting) AS awaiting, sum(c.held) AS held
	FROM counts_between(from = {from:UInt32}, to = {to:UInt32}) AS c
	WHERE ` + d.InScope("account") + ` AND ({campaign:String} = '' OR campaign = unhex({campaign:String})) GROUP BY ` + commondb.Dimensions + `)
ARRAY JOIN [('account', toString(account)), ('number', number), ('template', template), ('category', category),
	('campaign', campaign), ('segment', segment), ('journey', journey), ('country', country),
	('error_code', if(error_code = 0, '(unknown)', toString(error_code)))] AS part
GROUP BY dimension, name, owner ORDER BY dimension, name, owner`
	values := campaignParams(span, campaign)
	values["fleet"] = strconv.FormatBool(d.Scope().IsFleet())
	parts, err = store.Collect(ctx, d.store, "the counts", query, values, func(c *DimensionCounts) []any {
		return []any{&c.Dimension, &c.Name, &c.Account, &c.Attempted, &c.Delivered, &c.Read, &c.Failed, &c.Capped, &c.Awaiting, &c.Held, (*map[uint32]int64)(&c.Failures)}
	})
	for i, c := range parts {
		if c.Dimension == "error_code" {
			parts[i].Counts, parts[i].Awaiting = pipeline.Counts{Attempted: c.Failed, Failed: c.Failed, Capped: c.Capped}, 0
		}
	}
	return parts, err
}

// Traffic says when the stored messages were sent, to the hour.
type Traffic struct {
	aggregate.Span
	Days int64 // how many days have any; zero if there is no traffic
}

// Traffic describes all the scope's windows.
func (d DB) Traffic(ctx context.Context) (Traffic, error) {
	query := "SELECT min(start), max(start) + 3600, toInt64(uniqExact(toDate(start))) FROM windows_hourly FINAL WHERE arrayExists(id -> " + d.InScope("id") + ", cells.account)"
	var traffic Traffic
	err := d.store.Row(ctx, "the span of the traffic", query, nil, &traffic.From, &traffic.To, &traffic.Days)
	return traffic, err
}

// IngestTotals sums all that ingest has read.
type IngestTotals struct {
	Statuses, Sends, Skipped int64
	Rejects                  map[string]int64 // by reason
}

// IngestTotals reads the receipts and rejects that have not expired.
func (d DB) IngestTotals(ctx context.Context) (IngestTotals, error) {
	ingested := IngestTotals{Rejects: map[string]int64{}}
	const totals = "SELECT toInt64(sum(statuses)), toInt64(sum(sends)), toInt64(sum(skipped)) FROM receipts"
	err := d.store.Conn.QueryRow(ctx, totals).Scan(&ingested.Statuses, &ingested.Sends, &ingested.Skipped)
	if err == nil {
		err = d.store.Each(ctx, "SELECT reason, toInt64(count()) FROM rejects FINAL GROUP BY reason", nil, func(scan store.Scanner) error {
			var reason string
			var count int64
			err := scan(&reason, &count)
			ingested.Rejects[reason] = count
			return err
		})
	}
	return ingested, store.Failed("read what ingest stored", err)
}

// CampaignWindow is one campaign in one 10 s window. Like the detector, it
// leaves out US numbers.
type CampaignWindow struct {
	Campaign          string
	Start             time.Time
	Attempted, Capped int64
	// Judged is how many of the messages the detector has a baseline for.
	// Expected and Tolerated are how many of those it would have capped.
	Judged              int64
	Expected, Tolerated float64
}

const campaignWindowsQuery = `
SELECT c.campaign, c.time, toInt64(sum(c.attempted)) AS messages, toInt64(sum(c.capped)),
    toInt64(sumIf(c.attempted, b.tolerated > 0)), sum(c.attempted * b.expected), sum(c.attempted * b.tolerated)
FROM counts_10s AS c
LEFT JOIN (
    SELECT account, template, campaign, segment, country,
        argMax(expected, (hour, revision)) AS expected, argMax(tolerated, (hour, revision)) AS tolerated
    FROM baselines WHERE hour >= toStartOfHour(toDateTime({since:UInt32}, 'UTC'))
    GROUP BY account, template, campaign, segment, country
) AS b USING (account, template, campaign, segment, country)
WHERE c.minute >= toStartOfMinute(toDateTime({since:UInt32}, 'UTC')) AND c.campaign != '(unknown)' AND c.` + marketing.NotPausedSQL + `
GROUP BY c.campaign, c.time HAVING messages > 0
ORDER BY c.campaign, c.time`

// CampaignWindows returns the campaigns' windows from a minute on, in order of
// campaign and then time.
func (d DB) CampaignWindows(ctx context.Context, since time.Time) ([]CampaignWindow, error) {
	return store.Collect(ctx, d.store, "the campaigns' windows", campaignWindowsQuery, store.Params{"since": store.Seconds(since)}, func(w *CampaignWindow) []any {
		return []any{&w.Campaign, &w.Start, &w.Attempted, &w.Capped, &w.Judged, &w.Expected, &w.Tolerated}
	})
}

// CappedSince returns how many messages were attempted, and how many of them
// capped, from an hour on.
func (d DB) CappedSince(ctx context.Context, since time.Time) (pipeline.Counts, error) {
	const query = `SELECT toInt64(sum(attempted)), toInt64(sum(capped)) FROM counts_hourly
		WHERE time >= toStartOfHour(toDateTime({since:UInt32}, 'UTC'))`
	var counts pipeline.Counts
	err := d.store.Row(ctx, "the totals", query, store.Params{"since": store.Seconds(since)}, &counts.Attempted, &counts.Capped)
	return counts, err
}
