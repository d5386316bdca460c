package ingestbench

import (
	"fmt"
	"time"
)

const historyHours = 30 * 24

var (
	// historyEnd is a Monday, so the history is whole partitions of facts.
	historyEnd = time.Date(2026, time.November, 30, 0, 0, 0, 0, time.UTC)
	burstStart = historyEnd.Add(time.Hour)
)

// madeUpFacts stands in for ingest, with about three facts a message. A fifth of
// the messages are capped, and three in ten take their labels from a send record.
// Three campaigns run at a time, each in four segments and five countries. Half of
// the reads are over ten minutes late, and one in a hundred is up to 25 days late.
// With several accounts, each message draws one: all send all the time, and the largest tenth send half.
const madeUpFacts = `
INSERT INTO %[1]s (time, id, kind, status, code, user_id, person, country, billed, labels)
WITH n.number AS i, %[4]s AS sent_at, cityHash64(i, 1) %% %[5]d AS who, cityHash64(i, 2) %% 100 AS fate, cityHash64(i, 3) %% 10 < 3 AS recorded,
	intDiv(sent_at, 7200) * 3 + i %% 3 AS run, step = 1 OR NOT recorded AS labelled, toString(919000000000 + who * 7) AS recipient,
	cityHash64(i, 4) %% 1000 / 1000 AS luck, cityHash64(i, 5) %% 1000 / 1000 AS patience,
	toUInt32(if(luck < 0.9, luck * 10, luck * 7200 - 6480)) AS to_deliver,
	toUInt32(if(patience < 0.99, pow(patience, 9) * 259200, (patience - 0.99) * 216000000)) AS to_read,
	toUInt64(pow(cityHash64(i, 6) %% 1000000 / 1000000, 3.3) * %[7]d) AS client
SELECT toDateTime(sent_at + multiIf(step = 4, to_deliver, step = 8, to_deliver + to_read, step = 16, toUInt32(pow(luck, 8) * 50), 0), 'UTC') AS at,
	concat('wamid.', base64Encode(concat('\x1c\x18\x0c', recipient, '\x15\x02\x00\x11\x18\x12', substring(hex(sipHash128(i)), 1, 18), '\0'))),
	step, transform(step, [2, 4, 8, 16], ['sent', 'delivered', 'read', 'failed'], ''), multiIf(step != 16, 0, fate < 20, 131049, 131026),
	if(step IN (1, 16) OR who %% 2 = 0, '', concat('IN.', toString(cityHash64(who)))), 919000000000 + who * 7,
	['IN', 'IN', 'IN', 'IN', 'BR', 'ID', 'MX', 'US'][who %% 8 + 1], if(step IN (2, 4), 'marketing', ''),
	concat('{"account":"', toString(770000000000101 + client), '","number":"', toString(880000000000200 + client * 2 + run %% 2), if(labelled, concat(
		'","template":"template_', toString(run %% 40), '","language":"en","category":"marketing","campaign":"campaign_', toString(run),
		'","segment":"', ['new', 'engaged', 'loyal', 'lapsed'][intDiv(who, 8) %% 4 + 1]), ''), '"}')
FROM numbers(%[2]d, %[3]d) AS n
ARRAY JOIN arrayConcat(if(recorded, [1], []), multiIf(fate < 10, [16], fate < 23, [2, 16], fate < 26, [2, 4, 4], fate < 45, [2, 4], fate < 99, [2, 4, 8], [8])) AS step
WHERE at < %[6]d`

// asWebhook is the body that a made-up status would have come in.
const asWebhook = `concat('{"object":"whatsapp_business_account","entry":[{"id":"', account,
	'","changes":[{"value":{"messaging_product":"whatsapp","metadata":{"display_phone_number":"15550100001","phone_number_id":"', number,
	'"},"statuses":[{"id":"', id, '","status":"', status, '","timestamp":"', toString(toUInt32(time)), '","recipient_id":"', toString(person), '"',
	if(user_id = '', '', concat(',"recipient_user_id":"', user_id, '"')),
	if(template = '', '', concat(',"biz_opaque_callback_data":', toJSONString(concat('{', substring(labels, position(labels, '"template"')))))),
	if(billed = '', '', ',"pricing":{"billable":true,"pricing_model":"PMP","category":"marketing","type":"regular"}'),
	if(code = 0, '', concat(',"errors":[{"code":', toString(code), ',"title":"Not delivered"}]')), '}]},"field":"messages"}]}]}')`

// arrival is when a fact of the burst is stored: within three seconds of its time,
// but for one in a thousand, which is a webhook sent again up to four minutes later.
const arrival = "time + if(cityHash64(key, kind) % 1000 = 0, key % 240, key % 3)"

// trafficInserts lists the statements that fill table with a history of this many
// messages, one more hour of the same, and then the burst.
func trafficInserts(table string, messages, accounts int) (statements []string) {
	const step = 250_000
	add := func(first, count int, from time.Time, length time.Duration) {
		sentAt := fmt.Sprintf("%d + intDiv((i - %d) * %d, %d)", from.Unix(), first, int(length.Seconds()), count)
		for done := 0; done < count; done += step {
			statements = append(statements, fmt.Sprintf(madeUpFacts,
				table, first+done, min(step, count-done), sentAt, max(messages/10, 2_000_000), burstStart.Add(*burstLength).Unix(), accounts))
		}
	}
	add(0, messages, historyEnd.Add(-historyHours*time.Hour), historyHours*time.Hour)
	add(messages, messages/historyHours, historyEnd, time.Hour)
	add(2*messages, *burstRate*int(burstLength.Seconds()), burstStart, *burstLength)
	return statements
}
