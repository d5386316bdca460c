-- part_of lets a reader take an incident on many accounts as one.
CREATE OR REPLACE VIEW alerts AS
WITH JSONExtract(body, 'Tuple(rule String, state String, severity String, account String, scope String, name String,
    template String, since String, last_bad_at String, resolved_at String, resolution String,
    attempted UInt64, capped UInt64, failed UInt64, expected_rate Float64, sending Bool, historical Bool,
    cause String, action String, text String, part_of String)') AS alert
SELECT id, alert.rule AS rule, alert.state AS state, alert.severity AS severity, alert.account AS account,
    alert.scope AS scope, alert.name AS name, alert.template AS template,
    parseDateTimeBestEffortOrZero(alert.since, 'UTC') AS since, fired_at,
    parseDateTimeBestEffortOrZero(alert.last_bad_at, 'UTC') AS last_bad_at,
    parseDateTimeBestEffortOrNull(alert.resolved_at, 'UTC') AS resolved_at, alert.resolution AS resolution,
    alert.attempted AS attempted, alert.capped AS capped, alert.failed AS failed, alert.expected_rate AS expected_rate,
    alert.sending AS sending, alert.historical AS historical,
    alert.cause AS cause, alert.action AS action, alert.text AS text, nullIf(alert.part_of, '') AS part_of
FROM alert_states FINAL;
