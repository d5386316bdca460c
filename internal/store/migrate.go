package store

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"

	"capwatch/pipeline"
	"capwatch/schema"
)

const (
	versionTable      = "schema_versions"
	migrationAttempts = 5
)

// migrate brings the database up to date. ClickHouse has no lock for it, so
// every statement is idempotent and whoever loses a race tries again.
func (s *Store) migrate(ctx context.Context, options *clickhouse.Options, log *slog.Logger) error {
	own := *options
	own.MaxOpenConns, own.MaxIdleConns, own.ConnMaxLifetime = 0, 0, 0 // database/sql refuses these
	db := clickhouse.OpenDB(&own)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, schema.Migrations(),
		goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true), goose.WithAllowOutofOrder(true))
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version
	for attempt := 1; ; attempt++ {
		// A failure here means that there is no version table yet, or will show again below.
		var stored int64
		_ = s.conn.QueryRow(ctx, "SELECT max(version_id) FROM "+versionTable).Scan(&stored)
		if stored > known {
			return &pipeline.SettingError{Name: dsnSetting,
				Problem: fmt.Sprintf("the database has schema version %d and this capwatch knows %d", stored, known), Fix: "upgrade capwatch"}
		}
		if stored == known {
			return s.copyErrorCodes(ctx)
		}
		if attempt > migrationAttempts {
			return fmt.Errorf("migrate: %w", err)
		}
		if _, err = provider.Up(ctx); err == nil {
			log.Info("migrated the database", "version", known)
		} else if ctx.Err() != nil {
			return ctx.Err()
		} else {
			time.Sleep(rand.N(300 * time.Millisecond))
		}
	}
}

// copyErrorCodes gives SQL the classes that pipeline defines. It writes only
// what differs, so that a reader needs no right to insert.
func (s *Store) copyErrorCodes(ctx context.Context) error {
	stored := map[pipeline.ErrorCode]bool{}
	err := s.each(ctx, "SELECT error_code, class, meaning FROM error_codes FINAL", nil, func(scan scanner) error {
		var code pipeline.ErrorCode
		err := scan(&code.Code, (*string)(&code.Class), &code.Meaning)
		stored[code] = true
		return err
	})
	if err != nil {
		return fmt.Errorf("read the error codes: %w", err)
	}
	var missing [][]any
	for _, code := range pipeline.ErrorCodes() {
		if !stored[code] {
			missing = append(missing, []any{code.Code, string(code.Class), code.Meaning})
		}
	}
	return s.write(ctx, "error_codes", missing)
}
