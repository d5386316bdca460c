-- A message is the fold of its facts. Every aggregate here ignores order and repeats.
-- These views hold personal data.

-- Meta's word on each template's category, from each time on. A blank account or
-- language stands for any, and serves messages that do not name theirs.
-- At time zero stands what a first change says it changed from, or else the first
-- word seen, which is not known to have held earlier and so is not firm.
CREATE VIEW IF NOT EXISTS template_categories AS
WITH words AS (
    SELECT arrayJoin(arrayDistinct([toString(e.account), ''])) AS account, template,
        arrayJoin(arrayDistinct([toString(e.language), ''])) AS language, time, change,
        toString(if(change = 'category_notice', previous, value)) AS word,
        toString(if(change = 'listed', value, previous)) AS word_before
    FROM template_events AS e
    WHERE change IN ('category', 'category_notice', 'listed') AND word != '' AND template != '')
SELECT account, template, language, time AS since, argMax(word, (change = 'category', word)) AS category, true AS firm
FROM words GROUP BY account, template, language, time
UNION ALL
SELECT account, template, language, toDateTime(0, 'UTC') AS since,
    min((time, change != 'category', word_before)).3 AS category, NOT min((time, change != 'category')).2 AS firm
FROM words GROUP BY account, template, language HAVING category != '';

-- The messages whose time is in [from, to), folded from the facts dated in [since, until).
-- With a since, a message that has only reads there may be left out: it most likely began earlier.
CREATE VIEW IF NOT EXISTS fold_messages AS
WITH
    -- A ranked value is its source, its time and itself, so the least is the one that wins.
    -- Labels prefer the send record; the sender and recipient prefer the webhook.
    kind = 1 AS is_send,
    reverse(reinterpretAsFixedString(toUInt32(time))) AS sortable_time,
    concat(if(is_send, 'a', 'b'), sortable_time) AS label_rank,
    concat(if(is_send, 'b', 'a'), sortable_time) AS webhook_rank,
    kind = 16 OR (is_send AND code != 0) AS is_failure,
    -- Of several codes a watched one wins, then the greatest.
    if(is_failure, toUInt64(code) + bitShiftLeft(toUInt64(code IN (SELECT error_code FROM watched_codes)), 32), 0) AS ranked_code,
    bitOr(kind, if(is_failure, 16, 0)) AS outcome_bits,
    -- A status outranks a send record as the message's time, and one that counts outranks one that does not.
    toUInt64(toUInt32(time)) + bitShiftLeft(toUInt64(multiIf(kind > 1, 0, is_send, 1, 2)), 32) AS ranked_time,
    ids AS (
        SELECT key, key_check, any(f.id) AS id,
            groupBitOr(outcome_bits) AS id_bits, min(ranked_time) AS id_time, max(ranked_code) AS id_code,
            substring(minIf(concat(webhook_rank, f.account), f.account != ''), 6) AS account,
            substring(minIf(concat(webhook_rank, f.number), f.number != ''), 6) AS number,
            minIf(concat(if(f.phone = '', 'b', 'a'), f.country), f.country != '') AS id_country,
            minIf(f.person, f.person != 0) AS id_person,
            substring(minIf(concat(webhook_rank, f.phone), f.phone != ''), 6) AS id_phone,
            max(f.user_id) AS id_user_id,
            toString(max(f.billed)) AS billed,
            substring(minIf(concat(label_rank, f.template), f.template != ''), 6) AS template,
            substring(minIf(concat(label_rank, f.language), f.language != ''), 6) AS sent_language,
            substring(minIf(concat(label_rank, f.category), f.category != ''), 6) AS sent_category,
            substring(minIf(concat(label_rank, f.campaign), f.campaign != ''), 6) AS campaign,
            substring(minIf(concat(label_rank, f.segment), f.segment != ''), 6) AS sent_segment,
            substring(minIf(concat(label_rank, f.journey), f.journey != ''), 6) AS journey,
            substring(minIf(concat(sortable_time, f.listed_segment), f.listed_segment != ''), 5) AS id_listed_segment,
            -- The catalogue's entry is ranked behind its template's name, since it applies only if that name won.
            splitByChar('\0', substring(minIf(concat(label_rank, f.template, '\0', f.listed_category, '\0', f.listed_language),
                f.listed_category != '' OR f.listed_language != ''), 6)) AS listed,
            groupArrayIf((f.member, outcome_bits, ranked_time, ranked_code, toString(f.country), f.person, toString(f.listed_segment)),
                f.member != '') AS member_facts,
            -- Kept apart, so that counting does not read these two large columns.
            groupArrayIf((f.member, f.phone, f.user_id), f.member != '') AS member_contacts
        FROM facts AS f
        -- A limit that excludes nothing drops out, so that a search of all history reads only the keys.
        WHERE ({since:UInt32} = 0 OR time >= toDateTime({since:UInt32}, 'UTC'))
            AND ({until:UInt32} = 4294967295 OR time < toDateTime({until:UInt32}, 'UTC'))
            AND ({from:UInt32} <= {since:UInt32} OR key IN (
                SELECT key FROM facts WHERE time >= toDateTime({from:UInt32}, 'UTC') AND time < toDateTime({to:UInt32}, 'UTC')
                    AND ({since:UInt32} = 0 OR kind != 8)))
        GROUP BY key, key_check),
    -- A group's id becomes one row for each member, with the id's labels.
    members AS (
        WITH arrayFilter(fact -> fact.1 = member, member_facts) AS own, arrayFilter(fact -> fact.1 = member, member_contacts) AS own_contacts,
            member = '' AS alone, listed[1] = template AS is_listed
        SELECT key, id, member, account, number, billed, template, campaign, journey,
            if(alone, id_bits, bitOr(bitAnd(id_bits, 1), arrayReduce('groupBitOr', own.2))) AS bits,
            toDateTime(toUInt32(if(alone, id_time, arrayMin(own.3))), 'UTC') AS message_time,
            toUInt32(if(alone, id_code, arrayMax(own.4))) AS message_code,
            if(alone, substring(id_country, 2), arrayMax(own.5)) AS country,
            if(alone, id_person, arrayMax(own.6)) AS person,
            if(alone, id_phone, arrayMax(own_contacts.2)) AS phone,
            if(alone, id_user_id, arrayMax(own_contacts.3)) AS user_id,
            multiIf(sent_segment != '', sent_segment, alone, id_listed_segment, arrayMax(own.7)) AS segment,
            if(sent_language = '' AND is_listed, listed[3], sent_language) AS language,
            if(sent_category = '' AND is_listed, listed[2], sent_category) AS declared_category
        FROM ids LEFT ARRAY JOIN arrayDistinct(member_facts.1) AS member
        WHERE message_time >= toDateTime({from:UInt32}, 'UTC') AND message_time < toDateTime({to:UInt32}, 'UTC'))
SELECT m.key AS key, m.id AS id, m.member AS member, m.message_time AS time,
    m.phone AS phone, m.user_id AS user_id, m.person AS person,
    if(m.account = '', '(unknown)', m.account) AS account,
    if(m.number = '', '(unknown)', m.number) AS number,
    if(m.template = '', '(unknown)', m.template) AS template,
    if(m.language = '', '(unknown)', m.language) AS language,
    multiIf(meta.firm, meta.category, m.declared_category != '', m.declared_category, meta.category != '', meta.category, '(unknown)') AS category,
    if(m.billed = '', '(unknown)', m.billed) AS billed_category,
    if(m.campaign = '', '(unknown)', m.campaign) AS campaign,
    if(m.segment = '', '(unknown)', m.segment) AS segment,
    if(m.journey = '', '(unknown)', m.journey) AS journey,
    if(m.country = '', '(unknown)', m.country) AS country,
    bitAnd(m.bits, 1) != 0 AS has_send_record,
    bitAnd(m.bits, 19) != 0 AS opened,
    bitAnd(m.bits, 30) != 0 AS attempted,
    bitAnd(m.bits, 12) != 0 AS delivered,
    bitAnd(m.bits, 8) != 0 AS read,
    bitAnd(m.bits, 28) = 16 AS failed,
    if(failed, m.message_code, 0) AS error_code,
    failed AND error_code IN (SELECT error_code FROM watched_codes) AS capped
FROM members AS m
ASOF LEFT JOIN template_categories AS meta
    ON meta.account = m.account AND meta.template = m.template AND meta.language = m.language AND meta.since <= m.message_time;

CREATE VIEW IF NOT EXISTS messages_between AS
SELECT * EXCEPT (key, person, opened) FROM fold_messages(from = {from:UInt32}, to = {to:UInt32}, since = 0, until = 4294967295);

CREATE VIEW IF NOT EXISTS messages AS
SELECT * EXCEPT (key, person, opened) FROM fold_messages(from = 0, to = 4294967295, since = 0, until = 4294967295);
