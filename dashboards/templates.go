package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/common"

func templatesPage() page {
	return page{
		name: "templates", title: "Templates", question: "Which templates are capped or go unread, and what does Meta say of them?",
		span: "7d", refresh: "5m",
		rows: []row{
			across(11, place{1, 24, templateList()}),
			across(8, place{2, 14, rateByTemplate()}, place{3, 10, byCategory()}),
			across(8, place{4, 14, declaredAgainstBilled()}, place{5, 10, templateChanges()}),
		},
	}
}

func templateList() panel {
	return panel{
		title: "Templates",
		description: "Each template, with its read rate (read over delivered) and Meta's last word on its status and quality, in any language. " +
			"One that changed category has a row for each." + judgedNote,
		sql: perBusiness + andBaselines + `
SELECT ` + ownedColumn("template") + `, category AS Category, c.* EXCEPT (business, account, template, category), status AS Status, quality AS Quality,
  ` + linkColumns("template") + `
FROM (
  SELECT business, account, template, category, ` + judgedColumns + `, ` + readRate + ` AS "Read rate"
  FROM judged GROUP BY business, account, template, category HAVING Attempted > 0) AS c
LEFT JOIN (
  SELECT account, template, argMaxIf(value, time, change = 'status') AS status, argMaxIf(value, time, change = 'quality') AS quality
  FROM db.template_events FINAL WHERE time <= $__toTime GROUP BY account, template) AS meta USING (account, template)
ORDER BY Verdict DESC, Excess DESC, Attempted DESC, Template LIMIT 500`,
		visual: listing(noMessages),
		fields: append(judgedFields(
			styled("Category", width(140)), bar("Read rate", colourRead),
			worded("Quality", 130, qualityWords()),
			worded("Status", 130, words(word{"approved", "Approved", colourGood}, word{"flagged", "Flagged", colourWarning},
				word{"paused", "Paused", colourCritical}, word{"disabled", "Disabled", colourCritical},
				word{"rejected", "Rejected", colourCritical}, word{"", "Not reported", colourUnknown}))), drillDown("template")...),
	}
}

func rateByTemplate() panel {
	name := owned("template")
	return panel{
		title:       "Capped rate by template",
		description: "The six busiest templates that were capped at all. A line joins the times when its template was sent. US recipients are left out." + floorNote,
		sql:         bucketed(inFilters) + andBusiest(name, "sum(capped) > 0") + byName(name, name, rateOutsideUS, "counts"),
		visual: named(lines(unitShare)).MaxDataPoints(30).
			ShowPoints(common.VisibilityModeAlways).PointSize(6).SpanNulls(common.BoolOrFloat64{Bool: new(true)}),
	}
}

func byCategory() panel {
	return panel{
		title:       "By category",
		description: "Only marketing is subject to the limit. A capped utility or authentication template has probably been recategorised." + floorNote,
		sql: overRange + `
SELECT category AS Category, sum(attempted) AS Attempted, sum(capped) AS Capped, ` + rate + ` AS Rate, ` + readRate + ` AS "Read rate"
FROM counts GROUP BY category HAVING Attempted > 0 ORDER BY Attempted DESC, Category`,
		visual: listing(noMessages),
		fields: []field{count("Attempted"), count("Capped"), bar("Rate", colourCapped), bar("Read rate", colourRead)},
	}
}

func declaredAgainstBilled() panel {
	const billed = "Marketing + Utility + Authentication"
	return panel{
		title: "Declared against billed category",
		description: "How Meta billed each template's messages. Mismatch is the share billed as another category than the template's; " +
			"a utility template billed as marketing has been recategorised. Failed messages are not billed." + floorNote,
		sql: perBusiness + `
SELECT ` + ownedColumn("template") + `, category AS Declared,
  sum(billed_marketing) AS Marketing, sum(billed_utility) AS Utility, sum(billed_authentication) AS Authentication,
  ` + floored("1 - multiIf(category = 'marketing', Marketing, category = 'utility', Utility, category = 'authentication', Authentication, NULL) / ("+billed+")", billed) + ` AS Mismatch
FROM counts GROUP BY business, template, category HAVING ` + billed + ` > 0
ORDER BY Mismatch DESC, ` + billed + ` DESC, Template LIMIT 500`,
		visual: listing("No billed messages").Thresholds(thresholds(colourPlain, step{0.01, colourWarning})),
		fields: []field{
			styled("Declared", width(124)), count("Marketing"), count("Utility"), styled("Authentication", unit(unitCount), width(124)),
			styled("Mismatch", unit(unitShare), decimals(1), width(96), cell("color-text", "")),
		},
	}
}

var templateEvents = withBusiness("db.template_events FINAL")

// The detail of a "listed" event is the template's own text, and no change.
var templateChanged = `change != 'listed' AND $__timeFilter(time) AND ` + inAccount + ` AND ` + inTemplate

const templateChange = `concat(if(change = 'category_notice', 'category will go', change), if(previous = '', '', concat(' from ', previous)), ' to ', value)`

func templateChanges() panel {
	return panel{
		title:       "Changes at Meta",
		description: "Category, status and quality changes that Meta announced in this range. They arrive only if the app subscribes to the template webhooks.",
		sql: `
SELECT time AS Time, ` + ownedColumn("template") + `, concat(` + templateChange + `, if(detail = '', '', concat(': ', detail))) AS Change
FROM ` + templateEvents + `
WHERE ` + templateChanged + `
ORDER BY time DESC, template LIMIT 200`,
		visual: listing("No changes reported in this range"),
		fields: []field{timeColumn("Time"), styled("Template", width(170)), styled("Change", wrapped())},
	}
}
