package dashboards

import "fmt"

const (
	pipelineHeartbeatPanel = 1
	pipelineLagPanel       = 7
	pipelineLabelsPanel    = 11
)

func pipelinePage() page {
	return page{
		name: "pipeline", title: "Pipeline", question: "Can the other dashboards be believed?",
		span: "6h", refresh: "30s",
		rows: []row{
			across(3, place{pipelineHeartbeatPanel, 4, heartbeat()}, place{2, 4, ingestDelay()}, place{3, 4, lastWrite()},
				place{4, 4, freshness()}, place{5, 4, rejectedTotal()}, place{6, 4, owedNotifications()}),
			across(7, place{pipelineLagPanel, 12, lag()}, place{8, 12, ingested()}),
			across(7, place{9, 12, aggregateTicks()}, place{10, 12, rejectsByReason()}),
			across(6, place{pipelineLabelsPanel, 24, labelCoverage()}),
			across(5, place{12, 24, alertList("rule IN ('PipelineBlind', 'LabelsMissing', 'TooManyLabels')")}),
		},
	}
}

// heartbeatAge is NULL when aggregate has not run in the last week.
const heartbeatAge = `SELECT ` + asOf + ` - maxOrNull(time) FROM db.heartbeats WHERE time > ` + asOf + ` - 7 * 86400 AND time <= $__toTime`

// An older heartbeat's figures say nothing about now.
var lastHeartbeat = fmt.Sprintf("FROM db.heartbeats WHERE time >= %s - %d AND time <= $__toTime ORDER BY time DESC LIMIT 1", asOf, heartbeatLimit)

// byInterval buckets a table that has a time column. Heartbeats are a little
// over 10 s apart, so a shorter step than this would show gaps that are none.
const byInterval = `
WITH toUInt32(greatest($__interval_s, 20)) AS step
SELECT toDateTime(intDiv(toUInt32(time), step) * step, 'UTC') AS Time, `

func heartbeat() panel {
	return panel{
		title:       "Aggregate heartbeat",
		description: fmt.Sprintf("How long ago aggregate last judged the windows. After %d seconds AggregateDown fires, because counts and alerts have stopped.", heartbeatLimit),
		sql:         "SELECT (" + heartbeatAge + ") AS Age",
		visual:      signal(unitSeconds, "Not running").Decimals(0).Thresholds(thresholds(colourGood, step{heartbeatLimit, colourCritical})),
	}
}

func ingestDelay() panel {
	return panel{
		title:       "Ingest delay",
		description: "How long the oldest unread Kafka record has waited. Unknown means that aggregate is down or cannot reach Kafka.",
		sql:         "SELECT lag_seconds AS Delay " + lastHeartbeat,
		visual:      signal(unitSeconds, "Unknown").Decimals(0).Thresholds(thresholds(colourGood, step{60, colourWarning}, step{300, colourCritical})),
	}
}

func lastWrite() panel {
	return panel{
		title:       "Last write by ingest",
		description: "How long ago ingest stored a batch. If this is old and nothing waits in Kafka, no webhooks are arriving.",
		sql:         "SELECT " + asOf + " - toDateTime(maxOrNull(time)) AS Age FROM db.receipts WHERE $__timeFilter(time)",
		visual:      figure(unitSeconds, "None in range").Decimals(0).Thresholds(thresholds(colourGood, step{900, colourWarning})),
	}
}

func rejectedTotal() panel {
	return panel{
		title:       "Rejected",
		description: "Records and single statuses that ingest could not read in this range. `capwatch rejects` shows them.",
		sql: `
SELECT if(count() > 0 OR (SELECT count() FROM db.receipts WHERE $__timeFilter(time)) > 0, count(), NULL) AS Rejected
FROM db.rejects FINAL WHERE $__timeFilter(time) AND NOT requeued`,
		visual: figure(unitCount, "Nothing read").Thresholds(thresholds(colourGood, step{1, colourWarning})),
	}
}

func owedNotifications() panel {
	return panel{
		title:       "Notifications owed",
		description: "Alerts that aggregate has yet to deliver to Kafka, Alertmanager or the webhook. It keeps trying.",
		sql:         "SELECT undelivered AS Owed " + lastHeartbeat,
		visual:      figure(unitCount, "Unknown").Thresholds(thresholds(colourGood, step{1, colourCritical})),
	}
}

func lag() panel {
	return panel{
		title:       "Records waiting in Kafka",
		description: "The most records that ingest had yet to store, on each topic. A gap means that aggregate was down or could not reach Kafka.",
		sql:         byInterval + "max(webhooks_lag) AS Webhooks, max(sends_lag) AS Sends\nFROM db.heartbeats WHERE $__timeFilter(time)" + everyBucket,
		visual:      lines(unitAxisCount).NoValue("No heartbeats").AxisSoftMax(10).LineWidth(1).FillOpacity(15),
		fields:      []field{styled("Webhooks", fixed(colourExpected)), styled("Sends", fixed(colourUnknown))},
	}
}

func ingested() panel {
	return panel{
		title:       "Read by ingest",
		description: "What ingest read in each interval, by when it was stored, repeats included. Skipped events are kinds that capwatch has no use for.",
		sql: byInterval + `sum(statuses) AS Statuses, sum(sends) AS "Send records", sum(events) AS "Other events", sum(skipped) AS Skipped, sum(rejected) AS Rejected
FROM db.receipts WHERE $__timeFilter(time)` + everyBucket,
		visual: stackedBars(unitAxisCount).NoValue("Nothing read"),
		fields: []field{
			styled("Statuses", fixed(colourExpected)), styled("Send records", fixed("super-light-blue")), styled("Other events", fixed("dark-blue")),
			styled("Skipped", fixed(colourUnknown)), styled("Rejected", fixed(colourWarning)),
		},
	}
}

func aggregateTicks() panel {
	return panel{
		title:       "Aggregate's slowest tick",
		description: "How long aggregate took to recompute the newest windows. Over 10 seconds, alerts come late. A gap means that no aggregator was running.",
		sql:         byInterval + "toNullable(max(tick_seconds)) AS Tick\nFROM db.heartbeats WHERE $__timeFilter(time)" + everyBucket,
		visual:      lines(unitSeconds).NoValue("No heartbeats").LineWidth(1).FillOpacity(15),
		fields:      []field{styled("Tick", fixed(colourExpected))},
	}
}

func rejectsByReason() panel {
	return panel{
		title:       "Rejects by reason",
		description: "Why ingest could not read a record. Each is kept with its bytes, and `capwatch rejects` shows them.",
		sql: `
SELECT reason AS Reason, topic AS Topic, count() AS Rejected, max(time) AS Latest
FROM db.rejects FINAL WHERE $__timeFilter(time) AND NOT requeued
GROUP BY reason, topic ORDER BY Rejected DESC, Reason`,
		visual: listing("No rejects in this range"),
		fields: []field{count("Rejected"), timeColumn("Latest")},
	}
}

func labelCoverage() panel {
	return panel{
		title:       "Labels and statuses",
		description: "The share of messages that name a template or a campaign, and the share that have a send record but still no status from Meta." + floorNote,
		sql: overTime + `
SELECT bucket AS Time, ` + labelledShare + ` AS "With labels", ` + share("sum(awaiting)", "sum(attempted + awaiting)") + ` AS "Without a status"
FROM counts` + everyBucket,
		visual: lines(unitShare).Max(1),
		fields: []field{styled("With labels", fixed(colourGood)), styled("Without a status", fixed(colourWarning))},
	}
}
