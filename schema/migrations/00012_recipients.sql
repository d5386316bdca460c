-- What the detector needs to know of a message's recipient. Rows and windows from before have zeros.
ALTER TABLE folded ADD COLUMN IF NOT EXISTS capped_lately Bool COMMENT 'as after_cap, over two days' CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS repeated UInt8 COMMENT 'the person had it in the six hours before: 1 from another campaign, 2 from this' CODEC(ZSTD(1));

ALTER TABLE windows ADD COLUMN IF NOT EXISTS `cells.capped_lately` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.repeats` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.repeats_in_campaign` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.held` Array(UInt32);

ALTER TABLE windows_hourly ADD COLUMN IF NOT EXISTS `cells.capped_lately` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.repeats` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.repeats_in_campaign` Array(UInt32),
    ADD COLUMN IF NOT EXISTS `cells.held` Array(UInt32);

CREATE OR REPLACE VIEW counts_10s AS
SELECT start AS minute, start + cells.second AS time,
    cells.account AS account, cells.number AS number, cells.template AS template, cells.category AS category,
    cells.campaign AS campaign, cells.segment AS segment, cells.journey AS journey, cells.country AS country,
    cells.error_code AS error_code,
    cells.attempted AS attempted, cells.delivered AS delivered, cells.read AS read, cells.failed AS failed,
    if(error_code IN (SELECT error_code FROM watched_codes), failed, 0) AS capped,
    cells.awaiting AS awaiting, cells.with_send AS with_send, cells.retries AS retries,
    cells.billed_marketing AS billed_marketing, cells.billed_utility AS billed_utility,
    cells.billed_authentication AS billed_authentication,
    cells.capped_lately AS capped_lately, cells.repeats AS repeats, cells.repeats_in_campaign AS repeats_in_campaign, cells.held AS held
FROM windows FINAL ARRAY JOIN cells;

CREATE OR REPLACE VIEW counts_hourly AS
SELECT start AS time,
    cells.account AS account, cells.number AS number, cells.template AS template, cells.category AS category,
    cells.campaign AS campaign, cells.segment AS segment, cells.journey AS journey, cells.country AS country,
    cells.error_code AS error_code,
    cells.attempted AS attempted, cells.delivered AS delivered, cells.read AS read, cells.failed AS failed,
    if(error_code IN (SELECT error_code FROM watched_codes), failed, 0) AS capped,
    cells.awaiting AS awaiting, cells.with_send AS with_send, cells.retries AS retries,
    cells.billed_marketing AS billed_marketing, cells.billed_utility AS billed_utility,
    cells.billed_authentication AS billed_authentication,
    cells.capped_lately AS capped_lately, cells.repeats AS repeats, cells.repeats_in_campaign AS repeats_in_campaign, cells.held AS held
FROM windows_hourly FINAL ARRAY JOIN cells;

CREATE OR REPLACE VIEW counts_between AS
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
