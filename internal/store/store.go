// Package store reads and writes capwatch's ClickHouse database.
package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"capwatch/internal/ddl"
	"capwatch/pipeline"
)

// Store is a pool of connections to one database.
type Store struct {
	conn    driver.Conn
	options clickhouse.Options
	layout  Layout
	target  ddl.Target
}

// Open returns a store that is ready for use.
func Open(ctx context.Context, config Config, log *slog.Logger) (*Store, error) {
	s, err := New(config)
	if err != nil {
		return nil, err
	}
	if err := s.Prepare(ctx, log); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// New returns a store without contacting the server. Call Prepare before using it.
func New(config Config) (*Store, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	if config.Layout.Cluster != "" {
		options.Settings = clusterSettings(options.Settings)
	}
	s := &Store{options: *options, layout: config.Layout, target: config.Layout.Target(options.Auth.Database)}
	if s.conn, err = connect(options); err != nil {
		return nil, explain(err, options)
	}
	return s, nil
}

func connect(options *clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	return redacting(conn), nil
}

// Prepare checks the database against the settings, and creates or migrates it if it may.
func (s *Store) Prepare(ctx context.Context, log *slog.Logger) error {
	switch err := s.migrate(ctx, log); {
	case hasCode(err, codeUnknownSetting):
		return s.unknownSetting(err)
	case err != nil:
		return explain(err, &s.options)
	}
	return nil
}

// Await is Open for a service: it waits out an outage, and fails only on a
// wrong setting or when ctx ends.
func Await(ctx context.Context, config Config, log *slog.Logger) (*Store, error) {
	for wait := time.Second; ; wait = min(2*wait, 10*time.Second) {
		s, err := Open(ctx, config, log)
		if err == nil || pipeline.IsSettingError(err) || ctx.Err() != nil {
			return s, err
		}
		log.Warn("waiting for ClickHouse", "error", err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close releases the connections.
func (s *Store) Close() { _ = s.conn.Close() }
