package aggregatedb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/pipeline/aggregate"
)

// ApplyPolicy stores the policy and the error codes, and sets each table's expiry to match.
func (d DB) ApplyPolicy(ctx context.Context, policy aggregate.Policy) error {
	days := func(d time.Duration) uint16 { return uint16(d / (24 * time.Hour)) }
	row := []any{policy.WatchedCodes, days(policy.KeepFacts), days(policy.Lateness), days(policy.KeepWindows)}
	if err := d.store.Write(ctx, "policy (watched_codes, retention_days, lateness_days, windows_10s_days)", [][]any{row}); err != nil {
		return err
	}
	if err := d.store.CopyErrorCodes(ctx); err != nil {
		return err
	}
	// These name nobody, and doctor needs them, so a short life for rejects does not shorten theirs.
	keepRecords := policy.KeepRejects
	if keepRecords > 0 {
		keepRecords = max(keepRecords, 14*24*time.Hour)
	}
	// Each expression is spelled as ClickHouse prints it, so that an unchanged one is recognised.
	for _, table := range []struct {
		name, expiry string
		keep         time.Duration
	}{
		{"facts", "time + toIntervalDay(%d)", policy.KeepFacts},
		{"folded", "time + toIntervalDay(%d)", policy.KeepFacts},
		{"person_facts", "time + toIntervalDay(%d)", policy.KeepFacts},
		{"inbound_messages", "time + toIntervalDay(%d)", policy.KeepFacts},
		{"link_clicks", "time + toIntervalDay(%d)", policy.KeepFacts},
		// An import's old windows stay long enough to be rolled up and judged.
		{"windows", "greatest(start + toIntervalDay(%d), toDateTime(revision) + toIntervalHour(6))", policy.KeepWindows},
		{"windows_hourly", "start + toIntervalDay(%d)", policy.KeepHourly},
		{"baselines", "hour + toIntervalDay(%d)", policy.KeepHourly},
		{"label_limits", "day + toIntervalDay(%d)", policy.KeepHourly},
		{"account_events", "time + toIntervalDay(%d)", policy.KeepHourly},
		{"alert_states", "toDateTime(revision) + toIntervalDay(%d)", policy.KeepHourly},
		{"alert_deliveries", "toDateTime(revision) + toIntervalDay(%d)", policy.KeepHourly},
		{"alert_events", "time + toIntervalDay(%d)", policy.KeepHourly},
		{"alert_acks", "time + toIntervalDay(%d)", policy.KeepHourly},
		{"mutes", "until + toIntervalDay(%d)", policy.KeepHourly},
		{"rejects", "time + toIntervalDay(%d)", policy.KeepRejects},
		{"receipts", "toDateTime(time) + toIntervalDay(%d)", keepRecords},
		{"settle_progress", "toDateTime(saved) + toIntervalDay(%d)", keepRecords},
		{"heartbeats", "time + toIntervalDay(%d)", keepRecords},
	} {
		var expiry string
		if table.keep > 0 {
			expiry = fmt.Sprintf(table.expiry, days(table.keep))
		}
		if err := d.setExpiry(ctx, table.name, expiry); err != nil {
			return fmt.Errorf("set the retention of %s: %w", table.name, err)
		}
	}
	return nil
}

// setExpiry alters a table only if it must, since that rewrites the table.
func (d DB) setExpiry(ctx context.Context, table, expiry string) error {
	query := "SELECT groupArray(engine_full) FROM " + d.store.Target.OnEveryShard("SELECT database, name, engine_full FROM system.tables") +
		" WHERE database = unhex({database:String}) AND name = {table:String}"
	values := store.Params{"database": fmt.Sprintf("%x", d.store.Target.Database), "table": d.store.Target.Local(table)}
	var engines []string
	if err := d.store.Conn.QueryRow(store.Bind(ctx, values), query).Scan(&engines); err != nil {
		return err
	}
	if len(engines) > 0 && !slices.ContainsFunc(engines, func(engine string) bool { return expiryOf(engine) != expiry }) {
		return nil
	}
	exec := func(command string) error {
		return d.store.ExecEverywhere(ctx, d.store.Target.Database, d.store.Target.Alter(table, command))
	}
	if expiry != "" {
		return exec("MODIFY TTL " + expiry)
	}
	// A shard that has no TTL refuses to remove it, and an interrupted change can leave
	// such a shard. So first give every shard a TTL that never expires.
	if slices.ContainsFunc(engines, func(engine string) bool { return expiryOf(engine) == "" }) {
		if err := exec("MODIFY TTL toDateTime(4294967295) SETTINGS allow_suspicious_ttl_expressions = 1, materialize_ttl_after_modify = 0"); err != nil {
			return err
		}
	}
	return exec("REMOVE TTL")
}

func expiryOf(engine string) string {
	_, expiry, _ := strings.Cut(engine, " TTL ")
	expiry, _, _ = strings.Cut(expiry, " SETTINGS ")
	return expiry
}
