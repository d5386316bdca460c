package dashboards_test

import (
	"fmt"
	"testing"
	"time"

	"capwatch/internal/adapter/grafana"
	"capwatch/internal/dev/grafanatest"
	"capwatch/internal/dev/testenv"
)

// BenchmarkDashboards times every query of every dashboard, as Grafana's user,
// with 30 million messages over 30 days. It reports each dashboard's slowest
// query, and fails if one takes a second.
//
// The messages do not go through the pipeline: SQL writes their windows,
// baselines, receipts and heartbeats directly. Panels read nothing else.
//
//	go test ./dashboards -run '^$' -bench Dashboards -benchtime 3x
func BenchmarkDashboards(b *testing.B) {
	stack, err := grafanatest.StartStack(b.Context(), testenv.Root(b))
	if err != nil {
		b.Fatal(err)
	}
	defer stack.Close()
	end := time.Now().Truncate(time.Hour)
	fillMonth(b, stack, end)

	// Two days is the longest range that is drawn from the 10 s tier.
	for _, days := range []int{30, 2} {
		view := grafana.View{From: end.AddDate(0, 0, -days).Add(17 * time.Minute), To: end.Add(-time.Minute)}
		for _, dashboard := range generated(b).Dashboards {
			b.Run(fmt.Sprintf("%dd/%s", days, dashboard.UID), func(b *testing.B) {
				queries := dashboard.Queries()
				spent := make([]time.Duration, len(queries))
				for b.Loop() {
					for i, query := range queries {
						start := time.Now()
						if _, err := stack.Plugin.Open(b.Context(), dashboard, query, view); err != nil {
							b.Errorf("%s: %v", query, err)
						}
						spent[i] += time.Since(start)
					}
				}
				var slowest time.Duration
				for i, query := range queries {
					mean := spent[i] / time.Duration(b.N)
					if slowest = max(slowest, mean); mean >= time.Second {
						b.Errorf("%s takes %s", query, mean)
					}
				}
				b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
			})
		}
	}
}

// fillMonth writes 116 messages for each 10 s. A third are in one of 20 daily
// campaigns and the rest in 30 journeys, over 3 accounts, 6 numbers, 70
// templates, 4 segments and 12 countries. Traffic this even and this mixed
// gives more cells than the same messages sent in bursts.
func fillMonth(b *testing.B, stack *grafanatest.Stack, end time.Time) {
	db := testenv.OpenDB(b, stack.AdminDSN)
	const (
		labels   = "account, number, template, category, campaign, segment, journey, country, error_code"
		measures = "attempted, delivered, read, failed, awaiting, with_send, retries, billed_marketing, billed_utility, billed_authentication, " +
			"capped_lately, repeats, repeats_in_campaign, held"
	)
	arrays := func(columns string) string { return each(columns, "groupArray(%s)") }
	for day := range 30 {
		from := end.AddDate(0, 0, day-30).Unix()
		execute(b, db, fmt.Sprintf(`
INSERT INTO windows SELECT toStartOfMinute(time) AS start, now64(6), 1, groupArray(toSecond(time)), %s FROM (
  WITH n %% 3 = 0 AS in_campaign, intDiv(toUInt32(time), 4320) AS run,
    if(in_campaign, 30 + run %% 40, floor(30 * pow(randCanonical(1), 3))) AS stream, randCanonical(2) AS luck, randCanonical(3) AS place
  SELECT toDateTime(%d + intDiv(n, 116) * 10, 'UTC') AS time,
    concat('10472935861027', stream %% 3) AS account, concat('58041729634810', stream %% 6) AS number,
    concat('template_', stream) AS template, if(in_campaign OR stream %% 4 != 0, 'marketing', 'utility') AS category,
    if(in_campaign, concat('campaign_', run), '(unknown)') AS campaign,
    ['engaged', 'lapsed', 'new', 'vip'][toUInt8(1 + 4 * pow(randCanonical(4), 3))] AS segment,
    if(in_campaign, '(unknown)', concat('journey_', stream)) AS journey,
    if(place < 0.8, 'IN', ['BR', 'MX', 'ID', 'GB', 'US', 'DE', 'CA', 'NG', 'AE', 'ZA', 'CO'][toUInt8(1 + 11 * pow((place - 0.8) * 5, 2))]) AS country,
    multiIf(luck < 0.015, 131026, luck < 0.02, 130472, luck < 0.14 AND category = 'marketing', 131049, 0) AS error_code,
    count() AS attempted, countIf(luck > 0.16) AS delivered, countIf(luck > 0.5) AS read, countIf(error_code != 0) AS failed,
    0 AS awaiting, attempted AS with_send, 0 AS retries,
    if(category = 'marketing', delivered, 0) AS billed_marketing, delivered - billed_marketing AS billed_utility, 0 AS billed_authentication,
    0 AS capped_lately, 0 AS repeats, 0 AS repeats_in_campaign, 0 AS held
  FROM (SELECT number AS n FROM numbers(8640 * 116)) GROUP BY time, %s)
GROUP BY start`, arrays(labels+", "+measures), from, labels))
		execute(b, db, fmt.Sprintf(`
INSERT INTO windows_hourly SELECT hour, now64(6), 1, %s FROM (
  SELECT toStartOfHour(time) AS hour, %s, %s FROM counts_10s AS c WHERE minute >= %d GROUP BY hour, %[2]s)
GROUP BY hour`, arrays(labels+", "+measures), labels, each(measures, "sum(c.%s) AS %[1]s"), from))
	}
	month := end.AddDate(0, 0, -30).Unix()
	execute(b, db, `INSERT INTO baselines (hour, account, template, campaign, segment, country, expected, tolerated)
SELECT DISTINCT time, account, template, campaign, segment, country, 0.12, 0.22 FROM counts_hourly WHERE country != 'US'`)
	execute(b, db, fmt.Sprintf(`INSERT INTO receipts (time, topic, kafka_partition, records, statuses)
SELECT toDateTime(%d + intDiv(number, 4)), 'whatsapp.webhooks', number %% 4, 9, 9 FROM numbers(30 * 86400 * 4)`, month))
	execute(b, db, fmt.Sprintf(`INSERT INTO heartbeats SELECT %d + number * 5, 'one', rand() %% 50, 0, 0, 0.1, 0 FROM numbers(30 * 17280)`, month))

	var messages, fine, hourly uint64
	const sizes = "SELECT sum(attempted), count(), assumeNotNull((SELECT count() FROM counts_hourly)) FROM counts_10s"
	if err := db.QueryRowContext(b.Context(), sizes).Scan(&messages, &fine, &hourly); err != nil || messages < 30e6 {
		b.Fatalf("%d messages: %v", messages, err)
	}
	fmt.Printf("%d messages, in %d cells of 10 s and %d hourly ones\n", messages, fine, hourly)
}
