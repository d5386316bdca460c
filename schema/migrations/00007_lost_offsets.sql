
-- Offsets that Kafka deleted before ingest had stored them. Ingest writes a row
-- before it commits past them, and aggregate pages for it. It never expires,
-- since it explains a hole in counts that are kept for years.
CREATE TABLE IF NOT EXISTS lost_offsets (
    time            DateTime('UTC') DEFAULT now(),
    topic           LowCardinality(String),
    kafka_partition Int32,
    first_offset    Int64,
    last_offset     Int64
) ENGINE = MergeTree
ORDER BY (topic, kafka_partition, first_offset)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
