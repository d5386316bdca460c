-- What is left of a person after `capwatch erase`: an opt-out under a keyed hash.
-- Neither table expires.

-- One row for each of a person's phones and user ids, and each stop that stood.
CREATE TABLE IF NOT EXISTS erased_opt_outs (
    erasure UInt64 COMMENT 'random, and the same for all rows of one person',
    key_id  UInt64 COMMENT 'tells which key made the hash',
    hash    UInt64,
    time    DateTime('UTC'),
    account LowCardinality(String)
) ENGINE = MergeTree
ORDER BY erasure
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The key that erase makes when CAPWATCH_ERASE_KEY is not set.
CREATE TABLE IF NOT EXISTS erase_keys (
    secret String
) ENGINE = MergeTree
ORDER BY secret
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
