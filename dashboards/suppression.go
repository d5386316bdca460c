package dashboards

import "capwatch/internal/format/marketing"

func suppressionPage() page {
	return page{
		name: "suppression", title: "Retries and suppression", question: "Which messages should not have been sent?",
		span: "7d", refresh: "5m",
		rows: []row{
			across(3,
				place{1, 5, total("Avoidable failures", "Failures that could be foreseen: "+avoidableNote+" `capwatch preflight` holds such people back.", avoidable)},
				place{2, 5, total("Early retries sent", "Marketing messages to someone capped under 24 hours before. Meta asks for 24 hours, and retrying sooner can prolong the block.", "sum(retries)")},
				place{3, 4, cappedAgainTotal()},
				place{4, 5, total("Sent after an opt-out", "Messages that failed with 131050, because the person had stopped your marketing.", toOptedOut)},
				place{5, 5, total("Capped in the US", "Capped messages to US numbers, where Meta delivers no marketing.", cappedInUS)}),
			across(8, place{6, 16, avoidableOverTime()}, place{7, 8, causesOfCaps()}),
			across(8, place{8, 24, avoidableBy("campaign")}),
			across(7, place{9, 24, avoidableBy("journey")}),
		},
	}
}

// No message is in two of these.
const (
	cappedInUS    = marketing.CappedInUSSQL
	cappedRetries = marketing.CappedRetriesSQL
	toOptedOut    = "sumIf(failed - capped, error_code = 131050)"

	avoidable     = "toUInt64(" + cappedInUS + " + " + cappedRetries + " + " + toOptedOut + ")"
	avoidableNote = "caps on US numbers, caps on other people within 24 hours of their last, and messages to people who had opted out."
)

// total is a count, for which zero is good news and so must differ from no traffic.
func total(title, description, value string) panel {
	return panel{
		title: title, description: description,
		sql:    overRange + "\nSELECT if(sum(attempted) > 0, " + value + ", NULL) AS Messages FROM counts",
		visual: figure(unitCount, noMessages),
	}
}

func cappedAgainTotal() panel {
	return panel{
		title:       "Capped again",
		description: "The share of early retries that were capped again, without US recipients. The scorecard has longer waits too." + floorNote,
		sql:         overRange + "\nSELECT " + share(cappedRetries, "sumIf(retries, "+outsideUS+")") + " AS Rate FROM counts",
		visual:      figure(unitShare, "Too few").Decimals(1),
	}
}

func avoidableOverTime() panel {
	return panel{
		title:       "Avoidable failures over time",
		description: "By when the messages were sent: " + avoidableNote + " With suppression in place, they fall towards zero.",
		sql: overTime + `
SELECT bucket AS Time, ` + cappedRetries + ` AS "Early retry", ` + cappedInUS + ` AS "US number", ` + toOptedOut + ` AS "Opted out"
FROM counts` + everyBucket,
		visual: stackedBars(unitAxisCount).MaxDataPoints(60),
		fields: []field{
			styled("Early retry", fixed(colourCapped)), styled("US number", fixed("super-light-"+colourCapped)), styled("Opted out", fixed(colourFailed)),
		},
	}
}

func causesOfCaps() panel {
	return panel{
		title: "Why messages were capped",
		description: "Meta gives no cause, so this is the first that fits. Not marketing is a template held to be utility or authentication; " +
			"once Meta reports its move to marketing, its caps count as the limit itself.",
		sql: overRange + `
SELECT cause.1 AS Cause, cause.2 AS Capped FROM (
  SELECT arrayJoin([('US number', ` + cappedInUS + `), ('Early retry', ` + cappedRetries + `),
    ('Not marketing', ` + marketing.CappedRecategorisedSQL + `), ('The limit itself', ` + marketing.CappedByLimitSQL + `)]) AS cause
  FROM counts HAVING sum(attempted) > 0)`,
		visual: ranking(unitCount, colourCapped, noMessages),
	}
}

func avoidableBy(dimension string) panel {
	wide := func(name string) field { return styled(name, unit(unitCount), decimals(0), width(130)) }
	return panel{
		title:       "Avoidable failures by " + dimension,
		description: "Whose lists to mend first. Avoidable adds up " + avoidableNote + " Share is of attempted." + floorNote,
		sql: perBusiness + `
SELECT ` + ownedColumn(dimension) + `, sum(attempted) AS Attempted, sum(retries) AS "Early retries", ` + cappedRetries + ` AS "Capped again",
  ` + cappedInUS + ` AS "US number", ` + toOptedOut + ` AS "Opted out", ` + avoidable + ` AS Avoidable, ` + share("Avoidable", "Attempted") + ` AS Share,
  ` + linkColumns(dimension) + `
FROM counts WHERE ` + dimension + ` != '(unknown)'
GROUP BY business, ` + dimension + ` HAVING Attempted > 0 ORDER BY Avoidable DESC, ` + heading(dimension) + ` LIMIT 100`,
		visual: listing(noMessages),
		fields: append([]field{wide("Attempted"), wide("Early retries"), wide("Capped again"), wide("US number"), wide("Opted out"), wide("Avoidable"), percent("Share")}, drillDown(dimension)...),
	}
}
