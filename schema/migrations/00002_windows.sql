-- What aggregate writes.

-- The settings that views and ingest must share with aggregate. The newest row
-- holds; the earlier ones tell horizon what has expired under them.
CREATE TABLE IF NOT EXISTS policy (
    revision         DateTime64(6, 'UTC') DEFAULT now64(6),
    watched_codes    Array(UInt32),
    retention_days   UInt16 COMMENT 'of facts; 0 keeps them for ever',
    lateness_days    UInt16,
    windows_10s_days UInt16
) ENGINE = ReplacingMergeTree
ORDER BY revision
SETTINGS fsync_after_insert = 1;

-- The defaults, at a revision that loses to any setting.
INSERT INTO policy VALUES (0, [131049, 131066], 90, 30, 35);

-- A copy of pipeline.ErrorCodes, refreshed after migrating.
CREATE TABLE IF NOT EXISTS error_codes (
    error_code UInt32,
    class      LowCardinality(String),
    meaning    String
) ENGINE = ReplacingMergeTree
ORDER BY error_code;

-- One row holds a minute's six windows, so that one insert replaces them whole.
-- The run that started last wins. digest is a sum over the cells, zero for none.
-- Light traffic has nearly a cell for each message, and ZSTD halves their size.
CREATE TABLE IF NOT EXISTS windows (
    start    DateTime('UTC'),
    revision DateTime64(6, 'UTC'),
    digest   UInt64,
    cells Nested(
        second UInt8,
        account LowCardinality(String), number LowCardinality(String),
        template LowCardinality(String), category LowCardinality(String),
        campaign LowCardinality(String), segment LowCardinality(String),
        journey LowCardinality(String), country LowCardinality(String),
        error_code UInt32,
        attempted UInt32, delivered UInt32, read UInt32, failed UInt32,
        awaiting UInt32, with_send UInt32, retries UInt32,
        billed_marketing UInt32, billed_utility UInt32, billed_authentication UInt32)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toMonday(start)
ORDER BY start
SETTINGS index_granularity = 64, fsync_after_insert = 1, fsync_part_directory = 1, default_compression_codec = 'ZSTD(1)';

-- The same by hour.
CREATE TABLE IF NOT EXISTS windows_hourly (
    start    DateTime('UTC'),
    revision DateTime64(6, 'UTC'),
    digest   UInt64,
    cells Nested(
        account LowCardinality(String), number LowCardinality(String),
        template LowCardinality(String), category LowCardinality(String),
        campaign LowCardinality(String), segment LowCardinality(String),
        journey LowCardinality(String), country LowCardinality(String),
        error_code UInt32,
        attempted UInt32, delivered UInt32, read UInt32, failed UInt32,
        awaiting UInt32, with_send UInt32, retries UInt32,
        billed_marketing UInt32, billed_utility UInt32, billed_authentication UInt32)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(start)
ORDER BY start
SETTINGS index_granularity = 16, fsync_after_insert = 1, fsync_part_directory = 1;

-- What the detector expected and tolerated, as rates. No row: it did not judge that traffic.
CREATE TABLE IF NOT EXISTS baselines (
    hour      DateTime('UTC'),
    account   LowCardinality(String),
    template  LowCardinality(String),
    campaign  LowCardinality(String),
    segment   LowCardinality(String),
    country   LowCardinality(String),
    expected  Float32,
    tolerated Float32,
    revision  DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, account, template, campaign, segment, country);

-- Each alert's latest state, as the JSON that is published. The alerts view gives it columns.
CREATE TABLE IF NOT EXISTS alert_states (
    id       String,
    revision DateTime64(6, 'UTC') DEFAULT now64(6),
    fired_at DateTime('UTC'),
    body     String
) ENGINE = ReplacingMergeTree(revision)
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- What each channel was last told of each alert. An alert that is ahead of this is still owed.
CREATE TABLE IF NOT EXISTS alert_deliveries (
    id       String,
    channel  LowCardinality(String),
    revision DateTime64(6, 'UTC') DEFAULT now64(6),
    body     String
) ENGINE = ReplacingMergeTree(revision)
ORDER BY (channel, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- One row for each time an aggregator judged the windows. A lag is NULL when Kafka could not be asked.
CREATE TABLE IF NOT EXISTS heartbeats (
    time             DateTime('UTC') DEFAULT now(),
    instance         LowCardinality(String),
    webhooks_lag     Nullable(Int64) COMMENT 'records',
    sends_lag        Nullable(Int64) COMMENT 'records',
    lag_seconds      Nullable(Float32) COMMENT 'how long the oldest unread record has waited',
    tick_seconds     Float32,
    undelivered      UInt32 COMMENT 'alert notifications still owed'
) ENGINE = MergeTree
PARTITION BY toMonday(time)
ORDER BY time
SETTINGS ttl_only_drop_parts = 1;
