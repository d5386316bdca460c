package dashboards

const campaignAlertsPanel = 7

func campaignPage() page {
	return page{
		name: "campaign", title: "Campaign", question: "What is wrong with this campaign, and where?",
		span: "6h", refresh: "30s",
		rows: []row{
			across(3, place{1, 4, verdictTotal()}, place{2, 4, rateTotal()}, place{3, 4, excessTotal()},
				place{4, 4, attemptedTotal()}, place{5, 4, earlyRetries()},
				place{6, 4, newestMessage("Last sent", "How long ago the newest of these messages went out. Seconds mean that sending continues.", inFilters)}),
			across(5, place{campaignAlertsPanel, 24, alertList(aboutTraffic)}),
			across(8, place{8, 16, rateAgainstExpected()}, place{9, 8, funnel()}),
			across(6, place{11, 12, againstTheRest()}, place{12, 12, split("By segment", "segment", "true")}),
			across(8, place{10, 12, pace()}, place{13, 12, byCountry("true")}),
			across(7, place{14, 12, byNumber()}, place{15, 12, byReason()}),
		},
	}
}

func verdictTotal() panel {
	return panel{
		title:       "Verdict",
		description: "Too high is clearly over the tolerated rate for the whole range, and Raised clearly over halfway to it. US recipients are left out." + floorNote,
		sql:         overRange + andBaselines + "\nSELECT " + verdict + " AS Verdict FROM judged",
		visual:      signal(unitNone, "Not judged", verdictWords()),
	}
}

func excessTotal() panel {
	return panel{
		title:       "Capped beyond expected",
		description: "How many more messages were capped than the detector expected: the reach that was lost. US recipients are left out." + floorNote,
		sql:         overRange + andBaselines + "\nSELECT " + excess + " AS Excess FROM judged",
		visual:      figure(unitCount, "Not judged"),
	}
}

func earlyRetries() panel {
	return panel{
		title:       "Early retries",
		description: "The share of messages that went to someone capped under 24 hours before. They fail again, and can prolong the block." + floorNote,
		sql:         overRange + "\nSELECT " + share("sum(retries)", "sum(attempted)") + " AS Retries FROM counts",
		visual:      figure(unitShare, "Too few").Decimals(1),
	}
}

func funnel() panel {
	return panel{
		title:       "Funnel",
		description: "What has become of the messages sent in this range. Deliveries and reads keep arriving for days.",
		sql: overRange + `
SELECT stage.1 AS Stage, stage.2 AS Messages FROM (
  SELECT arrayJoin([('Attempted', sum(attempted)), ('Delivered', sum(delivered)), ('Read', sum(read)),
    ('Capped', sum(capped)), ('Other failures', toUInt64(sum(failed - capped)))]) AS stage
  FROM counts HAVING sum(attempted) > 0)`,
		visual: ranking(unitCount, colourUnknown, noMessages),
		fields: []field{
			styled("Delivered", fixed(colourGood)), styled("Read", fixed(colourRead)),
			styled("Capped", fixed(colourCapped)), styled("Other failures", fixed(colourFailed)),
		},
	}
}

func againstTheRest() panel {
	return panel{
		title: "Affected against unaffected",
		description: "The filtered messages beside the rest of the account's in the same range. If the rest is high too, " +
			"the cause is the account or the day, and pausing one campaign will not cure it." + judgedNote,
		sql: between(rangeStart, rangeEnd, inAccount+" AND "+oneOwner) + andBaselines + `
SELECT multiIf(` + inFilters + `, 'Filtered', ` + isMarketing + `, 'Other marketing', 'Utility and the like') AS Traffic, ` + judgedColumns + `
FROM judged GROUP BY Traffic HAVING Attempted > 0 ORDER BY Traffic`,
		visual: listing(noMessages),
		fields: judgedFields(),
	}
}

func byNumber() panel {
	return panel{
		title:       "By number",
		description: "Each sending number in this range, worst first." + judgedNote,
		sql: overRange + andBaselines + `
SELECT ` + phone + ` AS Number, c.* EXCEPT number
FROM (SELECT number, ` + judgedColumns + ` FROM judged GROUP BY number HAVING Attempted > 0) AS c ` + andPhones + `
ORDER BY Verdict DESC, Excess DESC, Attempted DESC, Number`,
		visual: listing(noMessages),
		fields: judgedFields(),
	}
}

func byReason() panel {
	return panel{
		title:       "By reason",
		description: "Failed messages by Meta's error code, and their share of all attempted messages." + floorNote,
		sql: overRange + `
SELECT toString(error_code) AS Code, if(meaning = '', 'A code that capwatch does not know', meaning) AS Meaning,
  ` + errorClass + ` AS Class, failures AS Failed, ` + share("failures", "total") + ` AS Share
FROM (SELECT error_code, sum(failed) AS failures, sum(sum(attempted)) OVER () AS total FROM counts GROUP BY error_code) AS c ` + andCodes + `
WHERE failures > 0 ORDER BY Failed DESC, Code`,
		visual: listing("No failures counted"),
		fields: []field{styled("Code", width(76)), styled("Class", width(124)), count("Failed"), percent("Share")},
	}
}
