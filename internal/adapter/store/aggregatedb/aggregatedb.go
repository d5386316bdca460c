// Package aggregatedb keeps the windows, the alerts and the retention, for aggregate.
package aggregatedb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/commondb"
	"capwatch/internal/base/settings"
	"capwatch/pipeline"
)

// DB is this part of the store.
type DB struct {
	commondb.DB
	store  *store.Store
	labels Labels
}

// New wraps a connection.
func New(s *store.Store) DB { return DB{commondb.New(s), s, settings.Defaults[Labels]()} }

// Heartbeat is an aggregator's sign of life. The lags are nil when Kafka could not be asked.
type Heartbeat struct {
	Instance              string
	WebhooksLag, SendsLag *int64
	LagSeconds            *float32
	Tick                  time.Duration
	Undelivered           int
}

// SaveHeartbeat stores a heartbeat, dated by the server's clock.
func (d DB) SaveHeartbeat(ctx context.Context, h Heartbeat) error {
	row := []any{h.Instance, h.WebhooksLag, h.SendsLag, h.LagSeconds, float32(h.Tick.Seconds()), uint32(h.Undelivered)}
	return d.store.Write(ctx, "heartbeats (instance, webhooks_lag, sends_lag, lag_seconds, tick_seconds, undelivered)", [][]any{row})
}

// LastHeartbeat returns when an aggregator last ran, or 1970 if none has.
func (d DB) LastHeartbeat(ctx context.Context) (last time.Time, err error) {
	err = d.store.Row(ctx, "the last heartbeat", "SELECT max(time) FROM heartbeats", nil, &last)
	return last, err
}

// SaveAlerts stores each alert's present state.
func (d DB) SaveAlerts(ctx context.Context, alerts []pipeline.Alert) error {
	rows := make([][]any, len(alerts))
	for i, alert := range alerts {
		body, err := json.Marshal(alert)
		if err != nil {
			return fmt.Errorf("encode an alert: %w", err)
		}
		rows[i] = []any{alert.ID, alert.FiredAt, string(body)}
	}
	return d.store.Write(ctx, "alert_states (id, fired_at, body)", rows)
}

// LastSent returns the version that a channel last accepted of each alert that is open, or
// that changed from since on.
func (d DB) LastSent(ctx context.Context, channel string, since time.Time) ([]pipeline.Alert, error) {
	const query = `
SELECT body FROM alert_deliveries FINAL
WHERE channel = {channel:String} AND id IN (
	SELECT id FROM alerts WHERE ifNull(resolved_at >= toDateTime({since:UInt32}, 'UTC'), true))`
	return commondb.ReadAlerts(ctx, d.store, query, store.Params{"channel": channel, "since": store.Seconds(since)})
}

// SaveLastSent records that a channel has accepted this version of an alert.
func (d DB) SaveLastSent(ctx context.Context, channel string, alert pipeline.Alert) error {
	body, err := json.Marshal(alert)
	if err != nil {
		return fmt.Errorf("encode an alert: %w", err)
	}
	return d.store.Write(ctx, "alert_deliveries (id, channel, body)", [][]any{{alert.ID, channel, string(body)}})
}
