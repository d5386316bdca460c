-- What is known of each person, ordered by person so that one is found at once.
-- Views fill these tables within ingest's own inserts, so they never lag it, and
-- they tolerate repeated rows. All three hold personal data.
--
-- A person is a phone as a number, or the hash of a user id with the top bit set,
-- as pipeline/phone makes them. To erase someone, follow person_links to all their
-- numbers, and delete those, and the rows of person 0 that share a key with theirs.

-- A thin copy of facts, and the replies. A fact that names no recipient is under
-- person 0, where the key of its message finds it. Group messages are left out.
-- Since person is nearly unique, ClickHouse would drop key from the index unless told not to.
CREATE TABLE IF NOT EXISTS person_facts (
    person UInt64 CODEC(Delta, ZSTD(1)),
    key    UInt64 CODEC(ZSTD(1)),
    time   DateTime('UTC') CODEC(ZSTD(1)),
    delay  Int32 COMMENT 'seconds from time until it was stored' CODEC(T64, ZSTD(1)),
    kind   UInt8 COMMENT 'as in facts, or 32 for a reply' CODEC(ZSTD(1)),
    code   UInt32 CODEC(T64, ZSTD(1)),
    labels LowCardinality(String) COMMENT 'all that decides the category, joined by NUL' CODEC(ZSTD(1))
) ENGINE = MergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (person, key)
SETTINGS index_granularity = 2048, min_compress_block_size = 8192,
    primary_key_ratio_of_unique_prefix_values_to_skip_suffix_columns = 1,
    fsync_after_insert = 1, fsync_part_directory = 1, merge_with_ttl_timeout = 86400, auto_statistics_types = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS person_facts_from_facts TO person_facts AS
SELECT person, key, time, toInt32(now() - time) AS delay, kind, code,
    concatWithSeparator('\0', account, template, language, category, billed, listed_category, listed_language) AS labels
FROM facts WHERE member = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS person_facts_from_inbound TO person_facts AS
SELECT person, toUInt64(0) AS key, time, toInt32(now() - time) AS delay, toUInt8(32) AS kind, toUInt32(0) AS code, '' AS labels
FROM inbound_messages WHERE type != 'system' AND person != 0;

-- Every stop and resume, error 131050 included. Never expires.
CREATE TABLE IF NOT EXISTS person_preferences (
    person  UInt64,
    time    DateTime('UTC'),
    stop    Bool,
    account LowCardinality(String),
    source  LowCardinality(String) COMMENT 'meta, reply or 131050',
    stored  SimpleAggregateFunction(min, DateTime('UTC'))
) ENGINE = AggregatingMergeTree
ORDER BY (person, time, stop, account, source)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1, auto_statistics_types = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS person_preferences_from_preferences TO person_preferences AS
SELECT person, time, value = 'stop' AS stop, account, source, now('UTC') AS stored
FROM preferences WHERE value IN ('stop', 'resume') AND person != 0;

CREATE MATERIALIZED VIEW IF NOT EXISTS person_preferences_from_facts TO person_preferences AS
SELECT person, time, true AS stop, account, '131050' AS source, now('UTC') AS stored
FROM facts WHERE code = 131050 AND kind IN (1, 16) AND person != 0;

-- Two numbers that are one person, in both directions. A user id seen alone is
-- linked to itself, to keep its text. There is no TTL, since a link must last as
-- long as an opt-out that it leads to: aggregate deletes the others.
-- Each granule is compressed alone, so smaller ones cost inserts more than they save look-ups.
CREATE TABLE IF NOT EXISTS person_links (
    person  UInt64 CODEC(Delta, ZSTD(1)),
    other   UInt64 CODEC(ZSTD(1)),
    user_id SimpleAggregateFunction(max, String) COMMENT 'the one that person is the hash of' CODEC(ZSTD(1)),
    seen    SimpleAggregateFunction(max, DateTime('UTC')) CODEC(T64, ZSTD(1)),
    stored  SimpleAggregateFunction(min, DateTime('UTC')) CODEC(T64, ZSTD(1)),
    needed  SimpleAggregateFunction(max, DateTime('UTC')) COMMENT 'when it last led to a stop or resume' CODEC(ZSTD(1))
) ENGINE = AggregatingMergeTree
ORDER BY (person, other)
SETTINGS index_granularity = 4096, min_compress_block_size = 8192,
    fsync_after_insert = 1, fsync_part_directory = 1, auto_statistics_types = '';

CREATE MATERIALIZED VIEW IF NOT EXISTS person_links_from_facts TO person_links AS
SELECT if(forward, known, hashed) AS person, if(forward, hashed, known) AS other,
    if(forward, '', text) AS user_id, last AS seen, now('UTC') AS stored
FROM (
    SELECT f.person AS known, bitOr(xxh3(f.user_id), 0x8000000000000000) AS hashed, any(f.user_id) AS text, max(f.time) AS last
    FROM facts AS f WHERE f.user_id != '' AND f.person != 0 GROUP BY known, hashed)
ARRAY JOIN [false, true] AS forward;

CREATE MATERIALIZED VIEW IF NOT EXISTS person_links_from_preferences TO person_links AS
SELECT if(forward, known, hashed) AS person, if(forward, hashed, known) AS other,
    if(forward, '', text) AS user_id, time AS seen, now('UTC') AS stored
FROM (
    SELECT p.person AS known, bitOr(xxh3(p.user_id), 0x8000000000000000) AS hashed, p.user_id AS text, time
    FROM preferences AS p WHERE p.user_id != '' AND p.person != 0)
ARRAY JOIN [false, true] AS forward;

-- A notice of a new number also links who the person was.
CREATE MATERIALIZED VIEW IF NOT EXISTS person_links_from_inbound TO person_links AS
SELECT if(forward, known, alias.1) AS person, if(forward, alias.1, known) AS other,
    if(forward, '', alias.2) AS user_id, time AS seen, now('UTC') AS stored
FROM (
    SELECT m.person AS known, time, arrayJoin(arrayFilter(pair -> pair.1 != 0, [
        (if(m.user_id = '', 0, bitOr(xxh3(m.user_id), 0x8000000000000000)), m.user_id),
        (if(m.previous_user_id = '', 0, bitOr(xxh3(m.previous_user_id), 0x8000000000000000)), m.previous_user_id),
        (m.previous_person, '')])) AS alias
    FROM inbound_messages AS m WHERE m.person != 0)
ARRAY JOIN [false, true] AS forward;

-- Finds one message id. It is not on key, so that it adds no work to the fold's filters.
ALTER TABLE facts ADD INDEX IF NOT EXISTS by_id key_check TYPE bloom_filter(0.01) GRANULARITY 1;
