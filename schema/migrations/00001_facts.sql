-- What ingest writes. Every statement may run twice, or in two processes at once.
-- Every table here tolerates repeated rows, because delivery is at least once.
-- Expiry is not declared here: aggregate sets each TTL from its settings.

-- One status or one send record. (key, key_check) is a 96-bit hash of the id.
-- Rows of one message sit together, which is what makes the id compress.
-- Partitions are weeks, since with days late reads would split every insert thirty ways.
-- Merging costs more than inserting, so merges are few, wide and horizontal, and gather no statistics.
-- For the same reason, what a campaign's messages share is one column.
-- An alias is worked out once for each distinct value, which JSONExtractString would not do.
CREATE TABLE IF NOT EXISTS facts (
    time            DateTime('UTC') CODEC(ZSTD(1)),
    key             UInt64 DEFAULT xxh3(id),
    key_check       UInt32 DEFAULT toUInt32(cityHash64(id)) CODEC(ZSTD(1)),
    id              String CODEC(ZSTD(1)),
    member          String,
    kind            UInt8 COMMENT '0 other, 1 send record, 2 sent, 4 delivered, 8 read, 16 failed' CODEC(ZSTD(1)),
    status          LowCardinality(String) CODEC(ZSTD(1)),
    code            UInt32 CODEC(ZSTD(1)),
    phone_spelling  String COMMENT 'empty where person spells it' CODEC(ZSTD(1)),
    user_id         String CODEC(ZSTD(1)),
    person          UInt64 CODEC(ZSTD(1)),
    country         LowCardinality(String) CODEC(ZSTD(1)),
    billed          LowCardinality(String) CODEC(ZSTD(1)),
    labels          LowCardinality(String) COMMENT 'the aliases from account on, as a JSON object without spaces' CODEC(ZSTD(1)),
    kafka_partition Int32 CODEC(T64, LZ4),
    kafka_offset    Int64 CODEC(T64, ZSTD(1)),
    phone           String ALIAS if(phone_spelling = '' AND person != 0 AND NOT bitTest(person, 63), toString(person), phone_spelling),
    account         LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'account'),
    number          LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'number'),
    template        LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'template'),
    language        LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'language'),
    category        LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'category'),
    campaign        LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'campaign'),
    segment         LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'segment'),
    journey         LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'journey'),
    listed_category LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'listed_category'),
    listed_language LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'listed_language'),
    listed_segment  LowCardinality(String) ALIAS simpleJSONExtractString(labels, 'listed_segment')
) ENGINE = MergeTree
PARTITION BY toMonday(time)
ORDER BY (toStartOfTenMinutes(time), key)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, merge_with_ttl_timeout = 86400,
    enable_vertical_merge_algorithm = 0, min_parts_to_merge_at_once = 10, auto_statistics_types = '';

CREATE TABLE IF NOT EXISTS inbound_messages (
    time             DateTime('UTC'),
    account          LowCardinality(String),
    number           LowCardinality(String),
    phone            String,
    user_id          String,
    person           UInt64,
    type             LowCardinality(String),
    previous_phone   String,
    previous_user_id String,
    previous_person  UInt64
) ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (person, time, account, number, type, user_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Never expires: a stop holds until a resume.
CREATE TABLE IF NOT EXISTS preferences (
    time    DateTime('UTC'),
    account LowCardinality(String),
    number  LowCardinality(String),
    phone   String,
    user_id String,
    person  UInt64,
    value   LowCardinality(String),
    source  LowCardinality(String)
) ENGINE = ReplacingMergeTree
ORDER BY (person, time, account, number, value, source, user_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Never expires: the last word on a category holds however old it is.
CREATE TABLE IF NOT EXISTS template_events (
    time        DateTime('UTC'),
    account     LowCardinality(String),
    template_id String,
    template    String,
    language    LowCardinality(String),
    change      LowCardinality(String) COMMENT 'category, category_notice, listed, status or quality',
    value       LowCardinality(String),
    previous    LowCardinality(String),
    detail      String
) ENGINE = ReplacingMergeTree
ORDER BY (account, template, language, time, change, value, previous)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS account_events (
    time           DateTime('UTC'),
    account        LowCardinality(String),
    number         LowCardinality(String),
    display_number LowCardinality(String),
    field          LowCardinality(String),
    event          LowCardinality(String),
    tier           LowCardinality(String),
    quality        LowCardinality(String),
    severity       LowCardinality(String),
    code           UInt32,
    detail         String
) ENGINE = ReplacingMergeTree
ORDER BY (account, time, number, display_number, field, event, tier, quality, code)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS link_clicks (
    time           DateTime('UTC'),
    account        LowCardinality(String),
    number         LowCardinality(String),
    component      LowCardinality(String),
    click_id       String,
    tracking_token String
) ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (account, number, time, click_id, tracking_token, component)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS sending_numbers (
    account        String,
    number         String,
    display_number String
) ENGINE = ReplacingMergeTree
ORDER BY (number, account)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- item tells apart several rejects of one record. A record read twice is one row.
CREATE TABLE IF NOT EXISTS rejects (
    time            DateTime('UTC') DEFAULT now(),
    topic           LowCardinality(String),
    kafka_partition Int32,
    kafka_offset    Int64,
    item            UInt32,
    record_time     DateTime('UTC'),
    reason          LowCardinality(String),
    detail          String,
    body            String CODEC(ZSTD(1)),
    body_hash       UInt64 DEFAULT xxh3(body),
    requeued        Bool DEFAULT false
) ENGINE = ReplacingMergeTree
ORDER BY (topic, kafka_partition, kafka_offset, item, body_hash)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- One partition's share of one batch, written after the batch's other rows.
CREATE TABLE IF NOT EXISTS receipts (
    time            DateTime64(3, 'UTC') DEFAULT now64(3),
    topic           LowCardinality(String),
    kafka_partition Int32,
    first_offset    Int64,
    last_offset     Int64,
    records         UInt32,
    statuses        UInt32,
    sends           UInt32,
    events          UInt32,
    skipped         UInt32,
    rejected        UInt32,
    opened          Array(DateTime('UTC')),
    touched         Array(DateTime('UTC'))
) ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY time
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;
