-- The views that panels, alerts and reports read. None of them holds personal data.

CREATE VIEW IF NOT EXISTS watched_codes AS
SELECT arrayJoin(argMax(watched_codes, revision)) AS error_code FROM policy;

-- The rate of any set of rows is sum(capped) / sum(attempted).
-- time is minute plus the window's offset; only a filter on minute skips data.
CREATE VIEW IF NOT EXISTS counts_10s AS
SELECT start AS minute, start + cells.second AS time,
    cells.account AS account, cells.number AS number, cells.template AS template, cells.category AS category,
    cells.campaign AS campaign, cells.segment AS segment, cells.journey AS journey, cells.country AS country,
    cells.error_code AS error_code,
    cells.attempted AS attempted, cells.delivered AS delivered, cells.read AS read, cells.failed AS failed,
    if(error_code IN (SELECT error_code FROM watched_codes), failed, 0) AS capped,
    cells.awaiting AS awaiting, cells.with_send AS with_send, cells.retries AS retries,
    cells.billed_marketing AS billed_marketing, cells.billed_utility AS billed_utility,
    cells.billed_authentication AS billed_authentication
FROM windows FINAL ARRAY JOIN cells;

CREATE VIEW IF NOT EXISTS counts_hourly AS
SELECT start AS time,
    cells.account AS account, cells.number AS number, cells.template AS template, cells.category AS category,
    cells.campaign AS campaign, cells.segment AS segment, cells.journey AS journey, cells.country AS country,
    cells.error_code AS error_code,
    cells.attempted AS attempted, cells.delivered AS delivered, cells.read AS read, cells.failed AS failed,
    if(error_code IN (SELECT error_code FROM watched_codes), failed, 0) AS capped,
    cells.awaiting AS awaiting, cells.with_send AS with_send, cells.retries AS retries,
    cells.billed_marketing AS billed_marketing, cells.billed_utility AS billed_utility,
    cells.billed_authentication AS billed_authentication
FROM windows_hourly FINAL ARRAY JOIN cells;

-- Any range, from the cheapest tier: whole hours from the hourly one, the two ends from the 10 s one.
-- An end that the 10 s tier no longer holds is widened to its whole hour.
CREATE VIEW IF NOT EXISTS counts_between AS
WITH
    toDateTime({from:UInt32}, 'UTC') AS range_from,
    toDateTime({to:UInt32}, 'UTC') AS range_to,
    assumeNotNull((SELECT if(argMax(windows_10s_days, revision) AS days = 0, 0, toUInt32(now()) - days * 86400 + 3600) FROM policy)) AS fine_since,
    toStartOfHour(if(toUInt32(range_from) < fine_since, range_from, range_from + 3599)) AS hours_from,
    toStartOfHour(if(toUInt32(range_to) < fine_since, range_to + 3599, range_to)) AS hours_to
SELECT * FROM counts_hourly WHERE time >= hours_from AND time < hours_to
UNION ALL
SELECT * EXCEPT minute FROM counts_10s
WHERE minute >= toStartOfMinute(range_from) AND minute < range_to AND (minute < hours_from OR minute >= hours_to)
    AND time >= toStartOfInterval(range_from, INTERVAL 10 SECOND) AND time < range_to;

CREATE VIEW IF NOT EXISTS rates AS
SELECT time, account, template, category, campaign,
    sum(c.attempted) AS attempted, sum(c.delivered) AS delivered, sum(c.read) AS read,
    sum(c.failed) AS failed, sum(c.capped) AS capped, capped / nullIf(attempted, 0) AS rate
FROM counts_hourly AS c
GROUP BY time, account, template, category, campaign;

CREATE VIEW IF NOT EXISTS alerts AS
WITH JSONExtract(body, 'Tuple(rule String, state String, severity String, account String, scope String, name String,
    template String, since String, last_bad_at String, resolved_at String, resolution String,
    attempted UInt64, capped UInt64, failed UInt64, expected_rate Float64, sending Bool, historical Bool,
    cause String, action String, text String)') AS alert
SELECT id, alert.rule AS rule, alert.state AS state, alert.severity AS severity, alert.account AS account,
    alert.scope AS scope, alert.name AS name, alert.template AS template,
    parseDateTimeBestEffortOrZero(alert.since, 'UTC') AS since, fired_at,
    parseDateTimeBestEffortOrZero(alert.last_bad_at, 'UTC') AS last_bad_at,
    parseDateTimeBestEffortOrNull(alert.resolved_at, 'UTC') AS resolved_at, alert.resolution AS resolution,
    alert.attempted AS attempted, alert.capped AS capped, alert.failed AS failed, alert.expected_rate AS expected_rate,
    alert.sending AS sending, alert.historical AS historical,
    alert.cause AS cause, alert.action AS action, alert.text AS text
FROM alert_states FINAL;

-- Windows before this time are frozen, and ingest rejects facts from before it.
-- Once facts have expired, a window within the lateness after them could mistake
-- the late read of an expired message for a new message, so it is frozen too.
-- What expired under an earlier policy stays frozen, since a longer retention cannot bring it back.
CREATE VIEW IF NOT EXISTS horizon AS
WITH
    assumeNotNull((SELECT argMax(retention_days, revision) FROM policy)) AS retention,
    terms AS (
        SELECT retention_days, lateness_days,
            leadInFrame(revision, 1, now64(6, 'UTC')) OVER (ORDER BY revision ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING) AS ended
        FROM policy),
    days AS (SELECT toStartOfDay(start) AS day, min(revision) AS counted FROM windows_hourly GROUP BY day),
    assumeNotNull((
        SELECT max(day + toIntervalDay(lateness_days + 1)) FROM days CROSS JOIN terms
        WHERE retention_days != 0 AND counted <= ended AND day + toIntervalDay(retention_days) <= ended)) AS past_expired
SELECT greatest(past_expired,
    if(retention = 0, toDateTime(0, 'UTC'), toStartOfDay(now('UTC')) - toIntervalDay(retention) + toIntervalDay(2))) AS frozen_before;
