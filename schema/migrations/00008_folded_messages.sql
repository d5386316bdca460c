-- Each message as aggregate last folded it, so that windows are summed without reading facts.
-- A late fact can change a message's time or person, which are in the key. The row
-- that it leaves behind is then replaced by one that is not present.
-- This table holds personal data. Aggregate fills it, from the newest facts back.
CREATE TABLE IF NOT EXISTS folded (
    time              DateTime('UTC') CODEC(Delta, ZSTD(1)),
    key               UInt64 CODEC(NONE),
    person            UInt64 CODEC(ZSTD(1)),
    member            String CODEC(ZSTD(1)),
    account           LowCardinality(String) CODEC(ZSTD(1)),
    number            LowCardinality(String) CODEC(ZSTD(1)),
    template          LowCardinality(String) CODEC(ZSTD(1)),
    language          LowCardinality(String) CODEC(ZSTD(1)),
    category          LowCardinality(String) CODEC(ZSTD(1)),
    declared_category LowCardinality(String) CODEC(ZSTD(1)),
    billed_category   LowCardinality(String) CODEC(ZSTD(1)),
    campaign          LowCardinality(String) CODEC(ZSTD(1)),
    segment           LowCardinality(String) CODEC(ZSTD(1)),
    journey           LowCardinality(String) CODEC(ZSTD(1)),
    country           LowCardinality(String) CODEC(ZSTD(1)),
    has_send_record   Bool CODEC(ZSTD(1)),
    attempted         Bool CODEC(ZSTD(1)),
    delivered         Bool CODEC(ZSTD(1)),
    read              Bool CODEC(ZSTD(1)),
    failed            Bool CODEC(ZSTD(1)),
    error_code        UInt32 CODEC(ZSTD(1)),
    cap_times         Array(DateTime('UTC')) COMMENT 'of its failures with a watched code' CODEC(ZSTD(1)),
    after_cap         Bool COMMENT 'another message to the person was capped in the day before' CODEC(ZSTD(1)),
    carried           Bool COMMENT 'after_cap is from the row before, since nothing that decides a retry changed' CODEC(ZSTD(1)),
    present           Bool CODEC(ZSTD(1)),
    revision          DateTime64(6, 'UTC') COMMENT 'when the fold began, plus a microsecond for each change of after_cap' CODEC(ZSTD(1)),
    written           DateTime64(6, 'UTC') COMMENT 'when the step that wrote the row began' CODEC(ZSTD(1)),
    INDEX by_written written TYPE minmax GRANULARITY 1,
    INDEX by_last_cap arrayMax(cap_times) TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toMonday(time)
ORDER BY (time, key, person, member)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, merge_with_ttl_timeout = 86400, auto_statistics_types = '';

-- How far each run of aggregate has got. A run that stops leaves its row, and another takes it over.
CREATE TABLE IF NOT EXISTS settle_progress (
    run           UInt64,
    saved         DateTime64(6, 'UTC') DEFAULT now64(6),
    taken_over    Bool,
    through       DateTime64(3, 'UTC') COMMENT 'the facts of the receipts up to this time are folded',
    receipts      UInt64 COMMENT 'how many there were in the minute before through',
    summed        DateTime64(6, 'UTC') COMMENT 'the rows of folded that were written before this are in the windows',
    folded_from   DateTime('UTC') COMMENT 'earlier messages are yet to be folded',
    codes_hash    UInt64 COMMENT 'of watched_codes',
    category_hash UInt64 COMMENT 'of template_categories'
) ENGINE = ReplacingMergeTree(saved)
ORDER BY run
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The runs that can be gone on from. Receipts are kept for at least 14 days.
CREATE VIEW IF NOT EXISTS settle_runs AS
SELECT * FROM settle_progress FINAL WHERE NOT taken_over AND saved > now() - toIntervalDay(13);

-- A label that passed the limit of distinct values, in one account on one day.
-- In that day's windows, only the values listed here keep their names.
CREATE TABLE IF NOT EXISTS label_limits (
    day     DateTime('UTC'),
    account String,
    label   LowCardinality(String),
    found   DateTime('UTC') DEFAULT now(),
    kept    Array(UInt64) COMMENT 'cityHash64 of each value'
) ENGINE = MergeTree
ORDER BY (day, account, label)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE VIEW IF NOT EXISTS settled_messages AS
SELECT time, account, number, template, language, category, billed_category, campaign, segment, journey, country,
    has_send_record, attempted, delivered, read, failed, error_code,
    toBool(failed AND error_code IN (SELECT error_code FROM watched_codes)) AS capped
FROM folded FINAL WHERE present;

-- The messages whose time is in [from, to), folded from the facts dated in [since, until).
-- A filter on key reaches the facts, so it folds only those messages.
-- With a since, a message that has only reads there may be left out: it most likely began earlier.
CREATE OR REPLACE VIEW fold_messages AS
WITH
    ids AS (
        WITH
            -- A ranked value is its source, its time and itself, so the least is the one that wins.
            -- Labels prefer the send record; the sender and recipient prefer the webhook.
            kind = 1 AS is_send,
            reverse(reinterpretAsFixedString(toUInt32(time))) AS sortable_time,
            concat(if(is_send, 'a', 'b'), sortable_time) AS label_rank,
            concat(if(is_send, 'b', 'a'), sortable_time) AS webhook_rank,
            kind = 16 OR (is_send AND code != 0) AS is_failure,
            is_failure AND code IN (SELECT error_code FROM watched_codes) AS is_cap,
            -- Of several codes a watched one wins, then the greatest.
            if(is_failure, toUInt64(code) + bitShiftLeft(toUInt64(is_cap), 32), 0) AS ranked_code,
            bitOr(kind, if(is_failure, 16, 0)) AS outcome_bits,
            -- A status outranks a send record as the message's time, and one that counts outranks one that does not.
            toUInt64(toUInt32(time)) + bitShiftLeft(toUInt64(multiIf(kind > 1, 0, is_send, 1, 2)), 32) AS ranked_time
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
            groupArrayIf((f.member, f.time), is_cap) AS caps,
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
            arrayDistinct(arrayFilter(cap -> alone OR cap.1 = member, caps).2) AS cap_times,
            if(alone, id_phone, arrayMax(own_contacts.2)) AS phone,
            if(alone, id_user_id, arrayMax(own_contacts.3)) AS user_id,
            multiIf(sent_segment != '', sent_segment, alone, id_listed_segment, arrayMax(own.7)) AS segment,
            if(sent_language = '' AND is_listed, listed[3], sent_language) AS language,
            if(sent_category = '' AND is_listed, listed[2], sent_category) AS declared_category
        FROM ids LEFT ARRAY JOIN arrayDistinct(member_facts.1) AS member
        -- These limits drop out too, since 24.8 passes no filter on key through another filter.
        WHERE ({from:UInt32} <= {since:UInt32} OR message_time >= toDateTime({from:UInt32}, 'UTC'))
            AND ({to:UInt32} = 4294967295 OR message_time < toDateTime({to:UInt32}, 'UTC')))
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
    failed AND error_code IN (SELECT error_code FROM watched_codes) AS capped,
    m.declared_category AS declared_category, m.cap_times AS cap_times
FROM members AS m
ASOF LEFT JOIN template_categories AS meta
    ON meta.account = m.account AND meta.template = m.template AND meta.language = m.language AND meta.since <= m.message_time;

CREATE OR REPLACE VIEW messages_between AS
SELECT * EXCEPT (key, person, opened, declared_category, cap_times)
FROM fold_messages(from = {from:UInt32}, to = {to:UInt32}, since = 0, until = 4294967295);

CREATE OR REPLACE VIEW messages AS
SELECT * EXCEPT (key, person, opened, declared_category, cap_times)
FROM fold_messages(from = 0, to = 4294967295, since = 0, until = 4294967295);
