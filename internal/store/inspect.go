package store

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"

	"capwatch/pipeline"
	"capwatch/schema"
)

// What doctor asks. None of it needs Prepare, and none of it writes.

const codeUnknownTable = 60

// Server returns ClickHouse's version and the database's name.
func (s *Store) Server(ctx context.Context) (version, database string, err error) {
	err = s.conn.QueryRow(ctx, "SELECT version(), currentDatabase()").Scan(&version, &database)
	switch {
	case hasCode(err, codeUnknownDatabase):
		return "", "", &pipeline.SettingError{Name: dsnSetting, Problem: "database " + s.options.Auth.Database + " does not exist",
			Fix: "start ingest or aggregate, which create it, or correct its name"}
	case err != nil:
		return "", "", explain(err, &s.options)
	}
	return version, database, nil
}

// SchemaVersions returns the database's version, zero if it is empty, and this program's.
func (s *Store) SchemaVersions(ctx context.Context) (stored, known int64, err error) {
	migrations, err := fs.ReadDir(schema.Migrations(), ".")
	if err != nil {
		return 0, 0, err
	}
	if known, err = goose.NumericComponent(migrations[len(migrations)-1].Name()); err != nil {
		return 0, 0, err
	}
	err = s.conn.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&stored)
	if err != nil && !hasCode(err, codeUnknownTable) {
		return 0, 0, fmt.Errorf("read the schema's version: %w", err)
	}
	return stored, known, nil
}

// MissingGrants lists what the services need on the database and the user lacks.
func (s *Store) MissingGrants(ctx context.Context) (missing []string, err error) {
	for _, privilege := range []string{"SELECT", "INSERT", "CREATE TABLE", "CREATE VIEW", "ALTER TTL"} {
		var granted uint8
		if err := s.conn.QueryRow(ctx, "CHECK GRANT "+privilege+" ON *").Scan(&granted); err != nil {
			return nil, fmt.Errorf("check the user's grants: %w", err)
		}
		if granted == 0 {
			missing = append(missing, privilege)
		}
	}
	return missing, nil
}

// Pulse is the newest heartbeat.
type Pulse struct {
	Age         time.Duration // by the database's clock
	IngestDelay time.Duration // zero if unknown
	Undelivered uint32
}

// Pulse returns nil if no aggregator has run.
func (s *Store) Pulse(ctx context.Context) (pulse *Pulse, err error) {
	const query = "SELECT toInt64(now() - time), toInt64(ifNull(lag_seconds, 0)), undelivered FROM heartbeats ORDER BY time DESC LIMIT 1"
	err = s.each(ctx, query, nil, func(scan scanner) error {
		var age, delay int64
		pulse = new(Pulse)
		err := scan(&age, &delay, &pulse.Undelivered)
		pulse.Age, pulse.IngestDelay = time.Duration(age)*time.Second, time.Duration(delay)*time.Second
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the last heartbeat: %w", err)
	}
	return pulse, nil
}

// LastDay sums up the last 24 hours.
type LastDay struct {
	Attempted int64
	Labelled  int64 // with a template or a campaign
	Rejected  int64
}

// LastDay reads the windows and the rejects.
func (s *Store) LastDay(ctx context.Context) (day LastDay, err error) {
	const query = `
SELECT toInt64(sum(attempted)), toInt64(sumIf(attempted, template != '(unknown)' OR campaign != '(unknown)')),
	toInt64(assumeNotNull((SELECT count() FROM rejects FINAL WHERE time > now() - 86400 AND NOT requeued)))
FROM counts_hourly WHERE time > now() - 86400`
	if err := s.conn.QueryRow(ctx, query).Scan(&day.Attempted, &day.Labelled, &day.Rejected); err != nil {
		return day, fmt.Errorf("read the last day's counts: %w", err)
	}
	return day, nil
}
