package dashboards

func numbersPage() page {
	return page{
		name: "numbers", title: "Numbers", question: "Is each sending number in good standing?",
		span: "24h", refresh: "1m",
		rows: []row{
			across(5, place{1, 24, numberList()}),
			across(8, place{2, 12, volumeByNumber()}, place{3, 12, throughputByNumber()}),
			across(8, place{4, 12, rateByNumber()}, place{5, 12, accountNotices()}),
		},
	}
}

// Some notices name a number only by its phone, in any spelling, and some name only the account.
// A cluster refuses this join without GLOBAL, and a single server ignores the word.
const notices = `
  notices AS (
    SELECT e.* EXCEPT (number, display_number), if(e.number = '', known.id, e.number) AS number, e.display_number AS written
    FROM db.account_events AS e FINAL
    GLOBAL LEFT JOIN (
      SELECT replaceRegexpAll(display_number, '[^0-9]', '') AS digits, max(number) AS id
      FROM db.sending_numbers FINAL WHERE digits != '' GROUP BY digits
    ) AS known ON replaceRegexpAll(e.display_number, '[^0-9]', '') = known.digits
    WHERE e.time <= $__toTime)`

func numberList() panel {
	return panel{
		title:       "Sending numbers",
		description: "Each number, with the quality rating and messaging tier that Meta last reported." + judgedNote,
		sql: overRange + andBaselines + `,` + notices + `
SELECT ` + phone + ` AS Number, number AS Id, quality AS Quality, tier AS Tier, c.* EXCEPT number
FROM (SELECT number, ` + judgedColumns + `, sum(failed - capped) AS "Other failures" FROM judged GROUP BY number HAVING Attempted > 0) AS c
LEFT JOIN (
  SELECT number, argMaxIf(n.quality, time, n.quality != '') AS quality, argMaxIf(n.tier, time, n.tier != '') AS tier
  FROM notices AS n GROUP BY number) AS standing USING number
` + andPhones + `
ORDER BY Attempted DESC, Number`,
		visual: listing(noMessages),
		fields: judgedFields(styled("Number", link("campaign", "number", map[string]string{"number": "Id"})), worded("Quality", 130, qualityWords()),
			worded("Tier", 150, words(word{"", "Not reported", colourUnknown})), styled("Other failures", unit(unitCount), width(124))),
	}
}

// perNumber plots the busiest numbers, each called by its phone. The rows are summed before they are joined.
func perNumber(value, keys, condition string) string {
	return overTime + andBusiest("number", "true") + byName("number", phone, value, `(
    SELECT `+keys+`, number, sum(counts.attempted) AS attempted, sum(counts.capped) AS capped, sum(counts.unread) AS unread
    FROM counts WHERE `+condition+` GROUP BY `+keys+`, number) AS c `+andPhones)
}

func volumeByNumber() panel {
	return panel{
		title:       "Volume",
		description: "Attempted messages in each interval, for the six busiest numbers.",
		sql:         perNumber("sum(attempted)", "bucket", "true"),
		visual:      named(stackedBars(unitAxisCount)),
	}
}

func throughputByNumber() panel {
	return panel{
		title: "Peak throughput",
		description: "The busiest 10 seconds in each interval, as messages a second. Meta allows a number 80, or 1,000 once upgraded. " +
			"Over more than two days it is the busiest hour's average, so zoom in to see a burst.",
		sql:    perNumber("max(attempted) / grain", "bucket, time", "true"),
		visual: named(lines(unitPace)).LineWidth(1).FillOpacity(10),
	}
}

func rateByNumber() panel {
	return panel{
		title:       "Capped rate",
		description: "The six busiest numbers. The limit belongs to the recipient, so moving a campaign to another number does not help. US recipients are left out." + floorNote,
		sql:         perNumber(rate, "bucket", outsideUS),
		visual:      named(lines(unitShare)).MaxDataPoints(48),
	}
}

func accountNotices() panel {
	return panel{
		title:       "Account notices",
		description: "What Meta announced about the account and its numbers in this range. Notices arrive only if the app subscribes to the account webhooks.",
		sql: `
WITH` + notices + `
SELECT time AS Time, multiIf(written != '', written, number != '', number, ` + owned("'whole account'") + `) AS Number,
  arrayStringConcat(arrayFilter(part -> part != '', [if(event = '', field, event), tier, quality, if(code = 0, '', toString(code)), detail]), ', ') AS Notice
FROM ` + withBusiness("notices") + `
WHERE field != 'listed' AND time >= $__fromTime AND ` + inAccount + ` AND (number = '' OR ` + inNumber + `)
ORDER BY time DESC LIMIT 200`,
		visual: listing("No notices in this range"),
		fields: []field{timeColumn("Time"), styled("Number", width(160)), styled("Notice", wrapped())},
	}
}
