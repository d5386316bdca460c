package dashboards

import (
	"fmt"
	"slices"
)

func fleetPage() page {
	return page{
		name: "fleet", title: "Fleet", question: "Which businesses are worst, which got worse, and is it everybody?",
		span: "24h", refresh: "1m",
		rows: []row{
			across(3, place{1, 5, platformIncident()}, place{2, 5, overTheirUsual()},
				place{3, 5, businessCount("Businesses judged", fmt.Sprintf("Those with %d messages and a baseline in the range's last hour.", volumeFloor), "count(Verdict)")},
				place{4, 5, businessCount("Businesses sending", "Those that sent anything in the range's last hour.", "count()")},
				place{5, 4, freshness()}),
			across(7, place{6, 12, verdictsOverTime()}, place{7, 12, medianBusiness()}),
			across(11, place{8, 12, worseThanUsual()}, place{9, 12, worstNow()}),
			across(7, place{10, 24, alertList(standsAlone + " AND " + aboutTraffic)}),
			across(8, place{11, 24, worseThanLastWeek()}),
		},
	}
}

// Someone who comes from one client's page must still learn whether it is everybody.
const everybodyNote = " Always of all businesses, whatever the filters." + limitedNote

func lastHour(filter string) string { return latest(3600, filter) + andBaselines }

func platformIncident() panel {
	p := openAlerts(isPlatform)
	p.title = "Platform incident"
	p.description = "Whether aggregate holds that many accounts rose together, which points to Meta or the season. " +
		"With no such alert open at the end of the range, it says Unknown unless aggregate was running."
	return p
}

// businessCount is absent, not zero, when there is no business to count.
func businessCount(title, description, value string) panel {
	return panel{
		title: title, description: description + everybodyNote,
		sql: lastHour(limited) + `
SELECT if(count() > 0, ` + value + `, NULL) AS Businesses
FROM (SELECT ` + verdict + ` AS Verdict FROM judged GROUP BY business HAVING sum(attempted) > 0)`,
		visual: figure(unitCount, noMessages),
	}
}

func overTheirUsual() panel {
	p := businessCount("Over their usual", "Businesses that are Raised or Too high in the range's last hour.", "sum(Verdict > 0)")
	p.visual = figure(unitCount, "Not judged").Thresholds(thresholds(colourGood, step{1, colourWarning}))
	return p
}

// eachBusinessOverTime plots columns made from a row for each business and bucket.
func eachBusinessOverTime(columns, ofBusiness, having string) string {
	return bucketed(limited) + andBaselines + `
SELECT bucket AS Time, ` + columns + `
FROM (SELECT bucket, ` + ofBusiness + ` FROM judged GROUP BY bucket, business HAVING ` + having + `)` + everyBucket
}

func verdictsOverTime() panel {
	return panel{
		title: "Is it everybody?",
		description: "How many businesses had each verdict, each against its own usual. One turning red is its own campaign; " +
			fmt.Sprintf("many at once is Meta or the season. Not judged had under %d messages with a baseline.", volumeFloor) + everybodyNote,
		sql: eachBusinessOverTime(`countIf(verdict = 2) AS "Too high", countIf(verdict = 1) AS Raised, countIf(verdict = 0) AS Normal, countIf(verdict IS NULL) AS "Not judged"`,
			verdict+" AS verdict", "sum(attempted) > 0"),
		visual: stackedBars(unitAxisCount).MaxDataPoints(24).Decimals(0),
		fields: []field{
			styled("Too high", fixed(colourCritical)), styled("Raised", fixed(colourWarning)),
			styled("Normal", fixed(colourGood)), styled("Not judged", fixed(colourUnknown)),
		},
	}
}

func medianBusiness() panel {
	return panel{
		title:       "The median business",
		description: "The middle one of the judged businesses' rates, and of their expected rates. One large sender cannot move it." + everybodyNote,
		sql: eachBusinessOverTime("median(own_rate) AS Rate, median(own_expected) AS Expected",
			rate+" AS own_rate, "+expectedRate+" AS own_expected", "own_expected IS NOT NULL"),
		visual: lines(unitShare).NoValue("Not judged").MaxDataPoints(24).AxisSoftMax(0.2),
		fields: []field{styled("Rate", fixed(colourCapped)), styled("Expected", fixed(colourExpected))},
	}
}

// businessList has a row for each business, which leads to its overview.
func businessList(title, description, absent, with, columns, rest string, fields ...field) panel {
	return panel{
		title: title, description: description + limitedNote,
		sql: with + `
SELECT if(business = '', '(all)', business) AS Business, ` + columns + `, business AS Owner
` + rest + `, Business LIMIT 500`,
		visual: listing(absent),
		fields: append(fields, styled("Business", link("overview", "business", map[string]string{"business": "Owner"})), hidden("Owner")),
	}
}

var standingColumns = `sum(attempted) AS Attempted, ` + rate + ` AS Rate,
  ` + expectedRate + ` AS Expected,
  ` + excess + ` AS Excess,
  ` + verdict + ` AS Verdict`

func standingFields() []field {
	return slices.DeleteFunc(judgedFields(), func(f field) bool { return f.name == "Non-US" })
}

func worseThanUsual() panel {
	return businessList("Worse than their usual",
		"The businesses that are Raised or Too high in the range's last hour, furthest over what the detector expected of them first.",
		"No judged business is over its usual", lastHour(inFilters+" AND "+limited), standingColumns, `FROM judged GROUP BY business HAVING Verdict > 0
ORDER BY Verdict DESC, `+atLeast(judgedCapped, judgedMessages)+` - `+expectedCapped+` / `+judgedMessages+` DESC`, standingFields()...)
}

func worstNow() panel {
	return businessList("Worst now",
		"The highest rates in the range's last hour, usual or not. The order allows for chance, so a small sender needs a higher rate to lead. "+
			fmt.Sprintf("A business with under %d messages is left out.", volumeFloor),
		"Too few messages", lastHour(inFilters+" AND "+limited), standingColumns, `FROM judged GROUP BY business HAVING Rate IS NOT NULL
ORDER BY `+atLeast("sum(capped)", "Attempted")+` DESC`, standingFields()...)
}

func worseThanLastWeek() panel {
	gap := atLeast("sumIf(capped, "+thisWeek+")", `"This volume"`) + " - " + atMost("sumIf(capped, "+lastWeek+")", `"Last volume"`)
	return businessList("Worse than last week",
		"The businesses whose rate rose by a point more than chance explains, surest rise first. The detector learns a slow rise as usual, so it may show only here."+weeksNote+floorNote,
		"No business is clearly worse", twoWeeks(inFilters), weekColumns, `FROM counts GROUP BY business
HAVING Change IS NOT NULL AND (`+gap+` AS gap) > 0.01
ORDER BY gap DESC`, weekFields()...)
}
