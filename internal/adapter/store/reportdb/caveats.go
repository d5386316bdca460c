package reportdb

import (
	"context"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/format/chunks"
	"capwatch/internal/format/outcome"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// UnknownStatuses returns span's status words that capwatch does not know, commonest
// first, and how many messages have one. An empty campaign stands for all.
func (d DB) UnknownStatuses(ctx context.Context, span aggregate.Span, campaign string) (messages int64, words []string, err error) {
	inPeriod := commondb.InSpan("time")
	uncounted := " FROM facts WHERE kind = 0 AND " + inPeriod + " AND " + d.InScope("account")
	if campaign != "" && campaign != pipeline.Unknown {
		uncounted += " AND key IN (SELECT key FROM facts WHERE campaign = unhex({campaign:String}) AND " + inPeriod + ")"
	}
	ctx = store.Bind(ctx, campaignParams(span, campaign))
	// Some providers say "queued" of every message, so exact counting is kept for the unknown words.
	var hashes []uint64
	err = d.store.Each(ctx, "SELECT status, cityHash64(status)"+uncounted+" GROUP BY status ORDER BY uniq(key) DESC, status", nil, func(scan store.Scanner) error {
		var word string
		var hash uint64
		err := scan(&word, &hash)
		if !outcome.IsUncounted(word) {
			words, hashes = append(words, word), append(hashes, hash)
		}
		return err
	})
	if err == nil {
		query := "SELECT toInt64(uniqExact(key, member))" + uncounted + " AND cityHash64(status) IN wanted"
		err = d.store.EachAmong(ctx, query, hashes, func(scan store.Scanner) error { return scan(&messages) })
	}
	return messages, words, store.Failed("look for unknown status words", err)
}

// SharedLabels counts the messages of span's hours that have a label past its limit.
func (d DB) SharedLabels(ctx context.Context, span aggregate.Span) (messages int64, err error) {
	inScope := d.InScope("account")
	// The few days with a limit spare reading the rest.
	query := "SELECT toInt64(sum(attempted)) FROM counts_hourly WHERE has([template, campaign, segment, journey], '" + commondb.OtherLabel + "') AND " +
		commondb.InSpan("time") + " AND " + inScope + " AND toStartOfDay(time) IN (SELECT day FROM label_limits WHERE " + inScope + ")"
	span.From = span.From.Truncate(time.Hour)
	err = d.store.Row(ctx, "the labels past their limit", query, commondb.SpanParams(span), &messages)
	return messages, err
}

const (
	// factsPerSample bounds what a report folds to check the windows.
	factsPerSample = 200_000
	// Past this many stored facts, a sample's other facts are sought only within an hour of it.
	searchAllBelow = 10_000_000
	// A shortfall under one part in this many is the usual trickle of late webhooks.
	noticeableShortfall = 100
)

// Uncounted returns how many of span's stored messages, at least, the windows lack.
//
// The tick writes windows ahead of any recorded progress, so this folds two samples of what
// arrived lately, and compares. The newest stretch shows a backlog, and the oldest an import beneath live traffic.
func (d DB) Uncounted(ctx context.Context, span aggregate.Span) (uncounted int64, err error) {
	samples, err := d.lateSamples(ctx, span)
	if err != nil {
		return 0, fmt.Errorf("find what arrived lately: %w", err)
	}
	for _, sample := range samples {
		lacking, err := d.shortfall(ctx, sample)
		if err != nil {
			return 0, fmt.Errorf("compare the windows with the facts: %w", err)
		}
		uncounted += lacking
	}
	return uncounted, nil
}

// lateSamples returns the two ends of the part of span that aggregate may not have finished.
func (d DB) lateSamples(ctx context.Context, span aggregate.Span) ([]aggregate.Span, error) {
	// While the tick is writing windows, the last minutes always lag a little, and are left out.
	// So is what a pass has finished, once no history is left to fold.
	const query = `
WITH (SELECT max(revision) > now() - 15 FROM windows WHERE start > now() - 3600) AS ticking
SELECT min(gained.1), max(gained.2) FROM receipts
ARRAY JOIN arrayConcat(arrayMap(m -> (m, m + 60), opened), arrayMap(h -> (h, h + 3600), touched)) AS gained
WHERE time >= (SELECT toDateTime(greatest(toUInt32(max(time)), 3600) - 3600, 'UTC') FROM heartbeats)
	AND time > (SELECT if(toUInt32(max(folded_from)) = 0, min(through), toDateTime64(0, 3, 'UTC')) FROM settle_runs)
	AND gained.2 > toDateTime({from:UInt32}, 'UTC') AND gained.1 < toDateTime({to:UInt32}, 'UTC')
	AND (NOT ticking OR gained.2 < toDateTime(time, 'UTC') - 300)`
	var late aggregate.Span
	if err := d.store.Conn.QueryRow(store.Bind(ctx, commondb.SpanParams(span)), query).Scan(&late.From, &late.To); err != nil {
		return nil, err
	}
	late = commondb.Overlap(late, span)
	if !late.From.Before(late.To) {
		return nil, nil
	}
	volumes, err := d.Volumes(ctx, late)
	if err != nil {
		return nil, err
	}
	parts := chunks.Cut(late, volumes, factsPerSample)
	if len(parts) > 2 {
		parts = []aggregate.Span{parts[0], parts[len(parts)-1]}
	}
	return parts, nil
}

// shortfall is by how many messages, or failures, the windows of span are noticeably short.
func (d DB) shortfall(ctx context.Context, span aggregate.Span) (int64, error) {
	stored, err := d.CountFacts(ctx)
	if err != nil {
		return 0, err
	}
	values := commondb.SpanParams(span)
	values["since"], values["until"] = "0", "4294967295"
	if stored >= searchAllBelow {
		values["since"], values["until"] = store.Seconds(span.From.Add(-time.Hour)), store.Seconds(span.To.Add(time.Hour))
	}
	// Without all history, a message with only deliveries and reads may belong further back.
	fold := `
SELECT toInt64(countIf(attempted)), toInt64(countIf(failed))
FROM fold_messages(from = {from:UInt32}, to = {to:UInt32}, since = {since:UInt32}, until = {until:UInt32}) 
WHERE ({since:UInt32} = 0 OR opened) AND ` + d.foldedInScope()
	windows := "SELECT toInt64(sum(attempted)), toInt64(sum(failed)) FROM counts_between(from = {from:UInt32}, to = {to:UInt32}) WHERE " + d.InScope("account")
	var folded, counted pipeline.Counts
	ctx = store.Bind(ctx, values)
	if err := d.store.Conn.QueryRow(ctx, fold).Scan(&folded.Attempted, &folded.Failed); err != nil {
		return 0, err
	}
	if err := d.store.Conn.QueryRow(ctx, windows).Scan(&counted.Attempted, &counted.Failed); err != nil {
		return 0, err
	}
	lacking := max(folded.Attempted-counted.Attempted, folded.Failed-counted.Failed)
	if lacking*noticeableShortfall <= folded.Attempted {
		return 0, nil
	}
	return lacking, nil
}

// LongestSilence is the age of a heartbeat at which its aggregator is taken to have stopped, as on the dashboards.
const LongestSilence = 2 * time.Minute

// Heartbeat is what an aggregator last said of itself.
type Heartbeat struct {
	Age         time.Duration // by the database's clock
	IngestDelay time.Duration // zero if unknown
	Queued      int64         // records that ingest had yet to store; zero if unknown
	Undelivered uint32
}

// LatestHeartbeat returns nil if no aggregator has run.
func (d DB) LatestHeartbeat(ctx context.Context) (beat *Heartbeat, err error) {
	const query = `
SELECT toInt64(now() - time), toInt64(ifNull(lag_seconds, 0)), ifNull(webhooks_lag + sends_lag, 0), undelivered
FROM heartbeats ORDER BY time DESC LIMIT 1`
	err = d.store.Each(ctx, query, nil, func(scan store.Scanner) error {
		var age, delay int64
		beat = new(Heartbeat)
		err := scan(&age, &delay, &beat.Queued, &beat.Undelivered)
		beat.Age, beat.IngestDelay = time.Duration(age)*time.Second, time.Duration(delay)*time.Second
		return err
	})
	return beat, store.Failed("read the last heartbeat", err)
}
