package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"

	"capwatch/pipeline"
)

// The panels that stand on more than one page.

// heartbeatLimit is how many seconds aggregate may be silent before it counts
// as dead, for the panels and for the rule.
const heartbeatLimit = 120

// openAlert holds from an alert's firing to its resolution, so that a range in
// the past shows what was open then.
const openAlert = `NOT historical AND fired_at <= $__toTime AND (state = 'firing' OR resolved_at > $__toTime)`

const (
	isPlatform = "scope = '" + pipeline.ScopePlatform + "'"
	// standsAlone leaves out the members of a wider incident. A client, who cannot read that one, keeps its own.
	standsAlone = "ifNull(part_of, '') NOT IN (SELECT id FROM db.alerts WHERE " + isPlatform + ")"
)

var alerts = withBusiness("db.alerts")

// An alert about something wider than a filter still concerns it.
var alertInFilters = `(account = '' OR ` + inAccount + `)
  AND (scope != 'campaign' OR ` + chosen("name", "campaign") + `)
  AND (scope NOT IN ('campaign', 'template') OR ` + inTemplate + `)
  AND (scope != 'number' OR ` + chosen("name", "number") + `)`

// Labels explain no rate, and their alerts can stay open for days.
var aboutTraffic = "rule NOT IN ('" + pipeline.RuleLabelsMissing + "', '" + pipeline.RuleTooManyLabels + "') AND " + alertInFilters

func alertList(condition string) panel {
	return panel{
		title: "Alerts",
		description: "What aggregate raised in this range, open alerts first, with the likely cause and the next step. " +
			"History marks an incident that was over before capwatch saw it. Inspect a cell to read all of it.",
		sql: `
SELECT multiIf(` + openAlert + `, severity, historical, 'history', resolution) AS State,
  since AS Since, rule AS Rule, ` + owned("name") + ` AS About, cause AS Cause, action AS "Next step"
FROM ` + alerts + `
WHERE since <= $__toTime AND (state = 'firing' OR resolved_at >= $__fromTime) AND ` + condition + `
ORDER BY State = 'critical' DESC, State = 'warning' DESC, part_of IS NULL DESC, since DESC, id LIMIT 200`,
		visual: listing("No alerts in this range").Inspect(true),
		fields: []field{
			worded("State", 96, words(
				word{pipeline.SeverityCritical, "Critical", colourCritical},
				word{pipeline.SeverityWarning, "Warning", colourWarning},
				word{pipeline.ResolutionRecovered, "Recovered", colourGood},
				word{pipeline.ResolutionEnded, "Ended", colourUnknown},
				word{"history", "History", colourUnknown})),
			timeColumn("Since"), styled("Rule", width(170)), styled("About", width(170), wrapped()),
			styled("Cause", wrapped()), styled("Next step", wrapped()),
		},
	}
}

// wrapped needs Grafana 12.2, which is why the manual names that as the oldest.
func wrapped() property { return property{Id: "custom.wrapText", Value: true} }

func attemptedTotal() panel {
	return panel{
		title:       "Attempted",
		description: "Messages that Meta accepted or refused in this range. A message counts once, however many statuses it has.",
		sql:         overRange + "\nSELECT nullIf(sum(attempted), 0) AS Attempted FROM counts",
		visual:      figure(unitCount, noMessages),
	}
}

func rateTotal() panel {
	return panel{
		title:       "Capped rate",
		description: "Capped over attempted in this range, for all recipients, as in `capwatch report`. Failures with no readable code make it a floor, and blank rather than zero." + floorNote,
		sql:         overRange + "\nSELECT " + rate + " AS Rate FROM counts",
		visual:      figure(unitShare, "Cannot tell").Decimals(1).Thresholds(thresholds(colourCapped)),
	}
}

func newestMessage(title, description, filter string) panel {
	return panel{
		title:       title,
		description: description,
		// The hourly tier finds the hour, so that little of the 10 s tier is read.
		// least ignores NULL, so the count puts it back.
		sql: `
WITH assumeNotNull((
  SELECT max(time) FROM ` + withBusiness("db.counts_hourly") + `
  WHERE time > $__fromTime - 3600 AND time < $__toTime AND attempted > 0 AND ` + filter + `)) AS last_hour
SELECT ` + asOf + ` - least(maxOrNull(time) + 10, ` + asOf + `) + if(count() = 0, NULL, 0) AS Age
FROM ` + withBusiness("db.counts_10s") + `
WHERE last_hour > 0 AND minute >= last_hour - 3600 AND minute < $__toTime AND time < $__toTime AND attempted > 0 AND ` + filter,
		visual: figure(unitSeconds, noMessages).Decimals(0),
	}
}

func freshness() panel {
	p := newestMessage("Newest message",
		"How old the newest counted message is, in any account. An old one means a quiet hour or a stalled feed; the Pipeline dashboard tells which.", "true")
	p.visual = figure(unitSeconds, noMessages).Decimals(0).Thresholds(thresholds(colourGood, step{900, colourWarning}))
	return p
}

func rateAgainstExpected() panel {
	noPoints := property{Id: "custom.showPoints", Value: "never"}
	return panel{
		title: "Capped rate against expected",
		description: "The rate, beside what the detector expected of this mix of templates and segments and the most that it tolerates. " +
			"All three leave out US recipients, who always fail." + floorNote,
		sql: overTime + andBaselines + `
SELECT bucket AS Time, ` + rateOutsideUS + ` AS Rate,
  ` + expectedRate + ` AS Expected,
  ` + toleratedRate + ` AS Tolerated
FROM judged` + everyBucket,
		visual: lines(unitShare).MaxDataPoints(80).AxisSoftMax(0.2).GradientMode(common.GraphGradientModeOpacity),
		fields: []field{
			styled("Rate", fixed(colourCapped), property{Id: "custom.fillOpacity", Value: 30}),
			styled("Expected", fixed(colourExpected), noPoints),
			styled("Tolerated", fixed(colourCritical), property{Id: "custom.lineWidth", Value: 1}, dashed(), noPoints),
		},
	}
}

func pace() panel {
	perSecond := func(messages string) string { return fmt.Sprintf("sum(%s) / any(seconds)", messages) }
	return panel{
		title:       "Sending pace and outcome",
		description: "Messages a second by when they were sent, coloured by what has become of them. Pending messages have neither arrived nor failed.",
		sql: overTime + `
SELECT bucket AS Time, ` + perSecond("capped") + ` AS Capped, ` + perSecond("failed - capped") + ` AS "Other failures",
  ` + perSecond("delivered") + ` AS Delivered, ` + perSecond("attempted - delivered - failed") + ` AS Pending
FROM counts` + everyBucket,
		visual: stackedBars(unitPace),
		fields: outcomeColours(),
	}
}

func outcomeColours() []field {
	return []field{
		styled("Capped", fixed(colourCapped)), styled("Other failures", fixed(colourFailed)),
		styled("Delivered", fixed(colourGood)), styled("Pending", fixed(colourUnknown)),
	}
}

var judgedColumns = `sum(attempted) AS Attempted,
  ` + rate + ` AS Rate,
  ` + rateOutsideUS + ` AS "Non-US",
  ` + expectedRate + ` AS Expected,
  ` + excess + ` AS Excess,
  ` + verdict + ` AS Verdict`

var judgedNote = " Rate counts everyone; Non-US is the one to compare with Expected. Excess is capped messages beyond the expected number. " +
	"Too high is clearly over the tolerated rate, and Raised clearly over halfway to it." + floorNote

func judgedFields(more ...field) []field {
	return append([]field{
		count("Attempted"), bar("Rate", colourCapped), percent("Non-US"), percent("Expected"), styled("Excess", unit(unitCount), width(76)),
		worded("Verdict", 100, verdictWords(), missing("Not judged")),
	}, more...)
}

// split compares each business's campaigns, templates, segments or journeys with what was expected of them, worst first.
func split(title, dimension, condition string) panel {
	return panel{
		title:       title,
		description: "Each " + dimension + " in this range, worst first." + judgedNote,
		sql: perBusiness + andBaselines + `
SELECT ` + ownedColumn(dimension) + `, ` + judgedColumns + `, ` + linkColumns(dimension) + `
FROM judged WHERE ` + condition + `
GROUP BY business, ` + dimension + worstFirst(dimension),
		visual: listing(noMessages),
		fields: judgedFields(drillDown(dimension)...),
	}
}

func byCountry(condition string) panel {
	return panel{
		title:       "By country",
		description: "Each country in this range, worst first." + judgedNote,
		sql: overRange + andBaselines + `
SELECT country AS Country, ` + judgedColumns + `
FROM judged WHERE ` + condition + `
GROUP BY country` + worstFirst("country"),
		visual: listing(noMessages),
		fields: judgedFields(),
	}
}

func worstFirst(dimension string) string {
	return " HAVING Attempted > 0 ORDER BY Verdict DESC, Excess DESC, Attempted DESC, " + heading(dimension) + " LIMIT 100"
}
