package aggregatedb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/domain/oncall"
	"capwatch/pipeline"
	"capwatch/pipeline/detect"
)

// Notices returns what Meta has said from a time on.
func (d DB) Notices(ctx context.Context, since time.Time) (notices detect.Notices, err error) {
	const recent = "time >= toDateTime({since:UInt32}, 'UTC')"
	values := store.Params{"since": store.Seconds(since)}
	const ofTemplates = "SELECT time, account, template, change, value, previous, detail FROM template_events WHERE change != 'listed' AND " + recent
	notices.Templates, err = store.Collect(ctx, d.store, "the notices on templates", ofTemplates, values, func(e *pipeline.TemplateEvent) []any {
		return []any{&e.Time, &e.Account, &e.Template, (*string)(&e.Change), &e.Value, &e.Previous, &e.Detail}
	})
	if err != nil {
		return notices, err
	}
	const ofAccounts = "SELECT time, account, event, severity, detail FROM account_events WHERE field NOT IN ('listed', 'errors') AND " + recent
	notices.Accounts, err = store.Collect(ctx, d.store, "the notices on accounts", ofAccounts, values, func(e *pipeline.AccountEvent) []any {
		return []any{&e.Time, &e.Account, &e.Event, &e.Severity, &e.Detail}
	})
	return notices, err
}

// Intake is what ingest did in some seconds.
type Intake struct {
	Stored            time.Time // the last of them
	Accepted, Refused int64
	Newest            time.Time // the latest minute in which one of its statuses began a message; 1970 for none
}

// RecentIntake covers the last ten minutes, oldest first.
func (d DB) RecentIntake(ctx context.Context) ([]Intake, error) {
	const query = `
SELECT toDateTime(max(time), 'UTC') AS stored, toInt64(sum(statuses + events)), toInt64(sum(rejected)), maxIf(arrayMax(opened), statuses > 0)
FROM receipts WHERE time >= now() - 600 AND topic != '' GROUP BY intDiv(toUInt32(time), 15) ORDER BY stored`
	return store.Collect(ctx, d.store, "the recent receipts", query, nil, func(i *Intake) []any { return []any{&i.Stored, &i.Accepted, &i.Refused, &i.Newest} })
}

// FirstInput returns the time of the oldest receipt that is kept, or 1970 for none.
func (d DB) FirstInput(ctx context.Context) (first time.Time, err error) {
	err = d.store.Row(ctx, "the first receipt", "SELECT min(time) FROM receipts", nil, &first)
	return first, err
}

// SaveEvents adds to the alerts' timelines.
func (d DB) SaveEvents(ctx context.Context, events []oncall.Event) error {
	return d.store.Write(ctx, "alert_events (alert_id, time, event, detail)", store.RowsOf(events, func(e oncall.Event) []any {
		return []any{e.AlertID, e.Time, e.Event, e.Detail}
	}))
}

// SaveBrakes replaces them all.
func (d DB) SaveBrakes(ctx context.Context, brakes []detect.Brake) error {
	body, err := json.Marshal(brakes)
	if err != nil {
		return fmt.Errorf("encode the brakes: %w", err)
	}
	return d.store.Write(ctx, "brakes (id, body)", [][]any{{uint8(0), string(body)}})
}
