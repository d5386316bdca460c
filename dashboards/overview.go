package dashboards

import (
	"fmt"

	"capwatch/pipeline"
)

func overviewPage() page {
	return page{
		name: "overview", title: "Overview", question: "Is error 131049 normal now?",
		span: "24h", refresh: "30s",
		rows: []row{
			across(3, place{1, 4, rightNow()}, place{2, 4, openAlerts(alertInFilters)}, place{3, 4, rateTotal()},
				place{4, 4, attemptedTotal()}, place{5, 4, labelled()}, place{6, 4, freshness()}),
			across(9, place{7, 16, rateAgainstExpected()}, place{8, 8, failuresByClass()}),
			across(6, place{9, 24, alertList(alertInFilters)}),
			across(8,
				place{10, 12, split("Worst campaigns", "campaign", "campaign != '(unknown)'")},
				place{11, 12, split("Worst templates", "template", "true")}),
			across(7, place{12, 24, pace()}),
		},
	}
}

func rightNow() panel {
	return panel{
		title: "Last 30 minutes",
		description: "The worst verdict on any campaign or template in the range's last 30 minutes, so that a large healthy one cannot hide a small bad one. " +
			fmt.Sprintf("Not judged means that none had %d messages and a baseline.", volumeFloor),
		sql: latest(1800, inFilters) + andBaselines + `
SELECT max(verdict) AS Verdict FROM (SELECT ` + verdict + ` AS verdict FROM judged GROUP BY account, template, campaign)`,
		visual: signal(unitNone, "Not judged", verdictWords()),
	}
}

func openAlerts(condition string) panel {
	return panel{
		title:       "Open alerts",
		description: "The most severe alert that is open at the end of the range. With none, it says Unknown unless aggregate was running, since a dead aggregator raises nothing.",
		sql: fmt.Sprintf(`
SELECT if(count() > 0 OR (%s) <= %d, max(if(severity = 'critical', 2, 1)), NULL) AS Severity
FROM %s WHERE %s AND %s`, heartbeatAge, heartbeatLimit, alerts, openAlert, condition),
		visual: signal(unitNone, "Unknown", words(word{"0", "None", colourGood}, word{"1", "Warning", colourWarning}, word{"2", "Critical", colourCritical})),
	}
}

func labelled() panel {
	return panel{
		title:       "With labels",
		description: "The share of messages that name a template or a campaign. An alert about the others can name only their number." + floorNote,
		sql:         overRange + "\nSELECT " + labelledShare + " AS Labelled FROM counts",
		visual:      figure(unitShare, "Too few").Decimals(1).Thresholds(thresholds(colourWarning, step{0.9, colourGood})),
	}
}

func failuresByClass() panel {
	return panel{
		title:       "Failures by class",
		description: "Failed messages by the kind of error. When an account or token breaks, the capped rate falls and another class grows.",
		sql: overRange + `
SELECT ` + errorClass + ` AS Class, sum(failures) AS Failed
FROM (SELECT error_code, sum(failed) AS failures FROM counts GROUP BY error_code) AS c ` + andCodes + `
GROUP BY Class HAVING Failed > 0 ORDER BY Failed DESC, Class`,
		visual: ranking(unitCount, colourFailed, "No failures counted"),
		fields: []field{styled(string(pipeline.ClassMarketingLimit), fixed(colourCapped))},
	}
}
