-- A business is a set of accounts that share people. Rows name only their account, and
-- its business is looked up when they are read, so that an account can move.

-- A copy of the accounts file, which aggregate keeps.
CREATE TABLE IF NOT EXISTS account_businesses (
    account  String,
    business String COMMENT 'empty once the account is no longer listed',
    revision DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = ReplacingMergeTree(revision)
ORDER BY account
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- An account that is not here is a business of its own, named by its id. With no accounts
-- file this is empty, and all are one business. With one, it has at least the account (unknown).
CREATE VIEW IF NOT EXISTS businesses AS
SELECT account, argMax(a.business, revision) AS business FROM account_businesses AS a GROUP BY account HAVING business != '';

ALTER TABLE settle_progress ADD COLUMN IF NOT EXISTS business_hash UInt64 COMMENT 'of businesses';

CREATE OR REPLACE VIEW settle_runs AS
SELECT * FROM settle_progress FINAL WHERE NOT taken_over AND saved > now() - toIntervalDay(13);

-- An opt-out that was erased before businesses were known may have been meant for any.
ALTER TABLE erased_opt_outs ADD COLUMN IF NOT EXISTS for_all Bool DEFAULT true COMMENT 'otherwise for the business of its account';

-- A link holds in the business of the account that saw it.
ALTER TABLE person_links ADD COLUMN IF NOT EXISTS account LowCardinality(String) CODEC(ZSTD(1)), MODIFY ORDER BY (person, other, account);

ALTER TABLE person_links_from_facts MODIFY QUERY
SELECT if(forward, known, hashed) AS person, if(forward, hashed, known) AS other,
    if(forward, '', text) AS user_id, last AS seen, now('UTC') AS stored, account
FROM (
    SELECT f.person AS known, bitOr(xxh3(f.user_id), 0x8000000000000000) AS hashed, account, any(f.user_id) AS text, max(f.time) AS last
    FROM facts AS f WHERE f.user_id != '' AND f.person != 0 GROUP BY known, hashed, account)
ARRAY JOIN [false, true] AS forward;

ALTER TABLE person_links_from_preferences MODIFY QUERY
SELECT if(forward, known, hashed) AS person, if(forward, hashed, known) AS other,
    if(forward, '', text) AS user_id, time AS seen, now('UTC') AS stored, account
FROM (
    SELECT p.person AS known, bitOr(xxh3(p.user_id), 0x8000000000000000) AS hashed, p.user_id AS text, time, account
    FROM preferences AS p WHERE p.user_id != '' AND p.person != 0)
ARRAY JOIN [false, true] AS forward;

ALTER TABLE person_links_from_inbound MODIFY QUERY
SELECT if(forward, known, alias.1) AS person, if(forward, alias.1, known) AS other,
    if(forward, '', alias.2) AS user_id, time AS seen, now('UTC') AS stored, account
FROM (
    SELECT m.person AS known, time, account, arrayJoin(arrayFilter(pair -> pair.1 != 0, [
        (if(m.user_id = '', 0, bitOr(xxh3(m.user_id), 0x8000000000000000)), m.user_id),
        (if(m.previous_user_id = '', 0, bitOr(xxh3(m.previous_user_id), 0x8000000000000000)), m.previous_user_id),
        (m.previous_person, '')])) AS alias
    FROM inbound_messages AS m WHERE m.person != 0)
ARRAY JOIN [false, true] AS forward;

-- Gives the stored links their accounts, from the rows that made them. It groups nothing, so that its memory is bounded.
INSERT INTO person_links (person, other, user_id, seen, stored, account)
SELECT if(forward, known, linked), if(forward, linked, known), if(forward, '', text), time, now('UTC'), owner
FROM (
    SELECT known, text, if(text = '', number, bitOr(xxh3(text), 0x8000000000000000)) AS linked, time, owner FROM (
        SELECT person AS known, user_id AS text, toUInt64(0) AS number, time, toString(account) AS owner FROM facts WHERE user_id != ''
        UNION ALL SELECT person, user_id, 0, time, toString(account) FROM preferences
        UNION ALL SELECT person, arrayJoin([user_id, previous_user_id, '']), previous_person, time, toString(account) FROM inbound_messages)
    WHERE known != 0 AND linked != 0 AND owner != '')
ARRAY JOIN [false, true] AS forward;
