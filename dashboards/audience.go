package dashboards

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	zone = "decodeURLComponent('${zone:percentencode}')"
	week = 7 * 86400
)

func audiencePage() page {
	return page{
		name: "audience", title: "Audience and timing", question: "Who is capped, and when?",
		span: "7d", refresh: "5m",
		variables: []variable{{name: "zone", label: "Time zone", initial: "UTC", sql: "SELECT time_zone FROM system.time_zones ORDER BY time_zone"}},
		rows: []row{
			across(9, place{1, 24, hourByWeekday()}),
			across(8, place{2, 12, segmentByTemplate()}, place{3, 12, byCountry(isMarketing)}),
			across(8, place{4, 12, weekOnWeekByDay()}, place{5, 12, weekOnWeekBySegment()}),
			across(7, place{6, 12, split("By journey", "journey", "journey != '(unknown)'")}, place{7, 12, split("By segment", "segment", isMarketing)}),
		},
	}
}

// A shift towards US or utility traffic would move these rates with nothing else changing.
const (
	limited     = isMarketing + " AND " + outsideUS
	limitedNote = " Marketing only, without US recipients."
)

func hourByWeekday() panel {
	var hours []string
	for hour := range 24 {
		hours = append(hours, fmt.Sprintf(`maxIf(rate, hour = %d) AS "%02d"`, hour, hour))
	}
	return panel{
		title: "Capped rate by hour and weekday",
		description: "By when messages were sent, in the time zone chosen above. Where that is half an hour off UTC, each column starts at half past." +
			limitedNote + floorNote,
		sql: overRange + `
SELECT ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'][weekday] AS Day, ` + strings.Join(hours, ", ") + `
FROM (
  SELECT toDayOfWeek(toTimeZone(toStartOfHour(time), ` + zone + `) AS local) AS weekday, toHour(local) AS hour, ` + rate + ` AS rate
  FROM counts WHERE ` + limited + ` GROUP BY weekday, hour)
GROUP BY weekday ORDER BY weekday`,
		visual: heatMap(50),
	}
}

func segmentByTemplate() panel {
	return panel{
		title:       "Capped rate by template and segment",
		description: "A strongly coloured row points to the template, and a column to the audience. The six largest segments are shown." + limitedNote + floorNote,
		sql: between(rangeStart, rangeEnd, inFilters+" AND "+limited) + `
SELECT ` + ownedColumn("template") + `, segment AS Segment, ` + rate + ` AS Rate
FROM counts CROSS JOIN ` + busiest("segment", "true") + ` AS largest
WHERE has(busiest, segment)
GROUP BY business, template, segment HAVING Rate IS NOT NULL
ORDER BY sum(sum(attempted)) OVER (PARTITION BY business, template) DESC, Template, segment LIMIT 300`,
		visual: heatMap(80).WithTransformation(dashboard.DataTransformerConfig{Id: "groupingToMatrix", Options: map[string]string{
			"rowField": "Template", "columnField": "Segment", "valueField": "Rate", "emptyValue": "null",
		}}),
	}
}

// The weeks end on a whole hour, so that no hourly window belongs to both.
var (
	weeksEnd = "toUInt32(3600 * ceil(toUInt32(" + asOf + ") / 3600))"
	thisWeek = fmt.Sprintf("time >= span_to - %d", week)
	lastWeek = "NOT " + thisWeek
)

func twoWeeks(filter string) string {
	return between(fmt.Sprintf("%s - %d", weeksEnd, 2*week), weeksEnd, filter+" AND "+limited)
}

const weeksNote = " This week is the seven days up to the end of the range."

func weekOnWeekByDay() panel {
	return panel{
		title:       "This week against last",
		description: "The capped rate by six hours, over the same hours a week earlier." + weeksNote + limitedNote + floorNote,
		sql: twoWeeks(addable) + fmt.Sprintf(`
SELECT toDateTime(span_to - %[1]d + intDiv((toUInt32(time) - span_from) %% %[1]d, 21600) * 21600 + 10800, 'UTC') AS Time,
  %s AS "This week",
  %s AS "Last week"
FROM counts GROUP BY Time ORDER BY Time WITH FILL STEP 21600`, week, rateWhere(thisWeek), rateWhere(lastWeek)),
		visual: lines(unitShare),
		fields: []field{styled("This week", fixed(colourCapped)), styled("Last week", fixed(colourUnknown), dashed())},
	}
}

func weekOnWeekBySegment() panel {
	return panel{
		title:       "This week against last, by segment",
		description: "Volume and capped rate in each week, and the change in percentage points." + weeksNote + limitedNote + floorNote,
		sql: twoWeeks(inFilters) + `
SELECT ` + ownedColumn("segment") + `, ` + weekColumns + `
FROM counts GROUP BY business, segment ORDER BY "This volume" DESC, Segment LIMIT 100`,
		visual: listing(noMessages),
		fields: weekFields(),
	}
}

var weekColumns = `sumIf(attempted, ` + lastWeek + `) AS "Last volume", sumIf(attempted, ` + thisWeek + `) AS "This volume",
  ` + rateWhere(lastWeek) + ` AS "Last week",
  ` + rateWhere(thisWeek) + ` AS "This week",
  100 * ("This week" - "Last week") AS Change`

func weekFields() []field {
	return []field{
		styled("Last volume", unit(unitCount), width(110)), styled("This volume", unit(unitCount), width(110)),
		bar("Last week", colourUnknown), bar("This week", colourCapped),
		styled("Change", unit("suffix: pts"), decimals(1), width(96)),
	}
}
