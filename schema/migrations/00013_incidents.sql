-- What aggregate saw happen to each alert. Two aggregators may each record an event.
CREATE TABLE IF NOT EXISTS alert_events (
    alert_id String,
    time     DateTime('UTC'),
    event    LowCardinality(String),
    detail   String
) ENGINE = ReplacingMergeTree
ORDER BY (alert_id, time, event, detail)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS alert_acks (
    alert_id String,
    time     DateTime('UTC'),
    note     String
) ENGINE = ReplacingMergeTree
ORDER BY (alert_id, time, note)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- An empty name or rule matches any. A mute is ended by a later row with an earlier until.
CREATE TABLE IF NOT EXISTS mutes (
    id       String,
    revision DateTime64(6, 'UTC') DEFAULT now64(6),
    since    DateTime('UTC'),
    until    DateTime('UTC'),
    account  String,
    template String,
    campaign String,
    rule     String,
    note     String
) ENGINE = ReplacingMergeTree(revision)
ORDER BY id
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- All the traffic that should slow or stop, as JSON. It has one row, which aggregate keeps fresh while it can judge.
CREATE TABLE IF NOT EXISTS brakes (
    id       UInt8,
    revision DateTime64(6, 'UTC') DEFAULT now64(6),
    body     String
) ENGINE = ReplacingMergeTree(revision)
ORDER BY id;
