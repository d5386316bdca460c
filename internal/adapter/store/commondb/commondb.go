// Package commondb holds the queries that more than one database role runs.
package commondb

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/business"
	"capwatch/internal/domain/person"
	"capwatch/pipeline"
	"capwatch/pipeline/aggregate"
)

// DB is embedded by the other parts of the store.
type DB struct {
	store *store.Store
	scope business.Scope
}

// New wraps a connection.
func New(s *store.Store) DB { return DB{store: s} }

// Dimensions are the columns that counts are grouped by.
const Dimensions = "account, number, template, category, campaign, segment, journey, country, error_code"

// OtherLabel is the name that the windows give to the values past a label's limit.
const OtherLabel = "(other)"

// InSpan is the condition that a column lies in the span of SpanParams.
func InSpan(column string) string {
	return column + " >= toDateTime({from:UInt32}, 'UTC') AND " + column + " < toDateTime({to:UInt32}, 'UTC')"
}

// SpanParams binds {from} and {to}.
func SpanParams(span aggregate.Span) store.Params {
	return store.Params{"from": store.Seconds(span.From), "to": store.Seconds(span.To)}
}

// OtherFailures sums rows of counts into a caveat.Failures.
const OtherFailures = "sumMap(map(error_code, toInt64(failed) - toInt64(capped)))"

// Volumes lists, in order, the minutes of span that have facts or windows.
func (d DB) Volumes(ctx context.Context, span aggregate.Span) ([]aggregate.Volume, error) {
	query := fmt.Sprintf(`
SELECT minute, sum(facts) FROM (
	SELECT toStartOfMinute(time) AS minute, count() AS facts FROM facts WHERE %s GROUP BY minute
	UNION ALL
	SELECT start, 0 FROM windows WHERE %s)
GROUP BY minute ORDER BY minute`, InSpan("time"), InSpan("start"))
	return store.Collect(ctx, d.store, "the facts per minute", query, SpanParams(span), func(v *aggregate.Volume) []any {
		return []any{&v.Minute, &v.Facts}
	})
}

// CountFacts returns the number of stored facts, repeats included.
func (d DB) CountFacts(ctx context.Context) (facts uint64, err error) {
	err = d.store.Conn.QueryRow(ctx, "SELECT count() FROM facts").Scan(&facts)
	return facts, err
}

// FrozenBefore returns the time before which windows no longer change, and so
// facts cannot be counted.
func (d DB) FrozenBefore(ctx context.Context) (before time.Time, err error) {
	err = d.store.Row(ctx, "the horizon", "SELECT frozen_before FROM horizon", nil, &before)
	return before.UTC(), err
}

// Losses returns every loss once, oldest first.
func (d DB) Losses(ctx context.Context) ([]pipeline.Loss, error) {
	const query = `
SELECT min(time) AS found, topic, kafka_partition, first_offset, max(last_offset) FROM lost_offsets
GROUP BY topic, kafka_partition, first_offset ORDER BY found, topic, kafka_partition, first_offset`
	return store.Collect(ctx, d.store, "the lost offsets", query, nil, func(l *pipeline.Loss) []any {
		return []any{&l.Time, &l.Topic, &l.Partition, &l.FirstOffset, &l.LastOffset}
	})
}

// Alerts returns the scope's alerts that were open at some time in span, oldest first.
func (d DB) Alerts(ctx context.Context, span aggregate.Span) ([]pipeline.Alert, error) {
	const query = `
SELECT body FROM alert_states FINAL
WHERE id IN (SELECT id FROM alerts WHERE fired_at < toDateTime({to:UInt32}, 'UTC') AND ifNull(resolved_at >= toDateTime({from:UInt32}, 'UTC'), true))
ORDER BY fired_at, id`
	return d.ScopedAlerts(ctx, query, SpanParams(span))
}

// Firing returns the scope's open alerts, oldest first.
func (d DB) Firing(ctx context.Context) ([]pipeline.Alert, error) {
	return d.ScopedAlerts(ctx, "SELECT body FROM alert_states FINAL WHERE id IN (SELECT id FROM alerts WHERE state = 'firing') ORDER BY fired_at, id", nil)
}

// ScopedAlerts is ReadAlerts without those of other scopes.
func (d DB) ScopedAlerts(ctx context.Context, query string, values store.Params) ([]pipeline.Alert, error) {
	alerts, err := ReadAlerts(ctx, d.store, query, values)
	alerts = slices.DeleteFunc(alerts, func(a pipeline.Alert) bool { return !d.Owns(a.Account) })
	for i, alert := range alerts {
		if d.scope.Directory != nil && alert.Account != "" {
			alerts[i].Business = d.scope.Directory.Of(alert.Account) // it may have moved since
		}
	}
	return alerts, err
}

// ReadAlerts runs a query whose one column is an alert as JSON.
func ReadAlerts(ctx context.Context, db *store.Store, query string, values store.Params) ([]pipeline.Alert, error) {
	alerts := []pipeline.Alert{}
	err := store.Stream(ctx, db, query, values, store.Column[string], func(body string) error {
		// An alert that an earlier release stored has no kind of cause.
		alerts = append(alerts, pipeline.Alert{CauseKind: pipeline.CauseUndecided, FirstCauseKind: pipeline.CauseUndecided})
		return json.Unmarshal([]byte(body), &alerts[len(alerts)-1])
	})
	return alerts, store.Failed("read alerts", err)
}

// Identify groups contacts into persons, by the links between phones and user ids.
func (d DB) Identify(ctx context.Context, contacts []pipeline.Contact) ([]person.Person, error) {
	query := "SELECT person, other FROM person_links WHERE person IN wanted AND person != other"
	if !d.scope.IsAll() {
		query += " GROUP BY person, other HAVING " + d.LinkHolds()
	}
	return person.Identify(contacts, func(numbers []uint64, link func(a, b uint64)) error {
		var from, to uint64
		into := []any{&from, &to}
		return d.store.Lookup(ctx, query, numbers, func(scan store.Scanner) error {
			err := scan(into...)
			link(from, to)
			return err
		})
	})
}

// Contacts runs a query whose one column is a person.
func (d DB) Contacts(ctx context.Context, query string, values store.Params) ([]pipeline.Contact, error) {
	return store.Collect(ctx, d.store, "a list of people", query, values, func(c *pipeline.Contact) []any { return []any{&c.Person} })
}

// Overlap returns the time that is in both spans. It ends before it starts if there is none.
func Overlap(a, b aggregate.Span) aggregate.Span {
	return aggregate.Span{From: slices.MaxFunc([]time.Time{a.From, b.From}, time.Time.Compare), To: slices.MinFunc([]time.Time{a.To, b.To}, time.Time.Compare)}
}
