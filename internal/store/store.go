// Package store reads and writes capwatch's ClickHouse database.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"capwatch/pipeline"
)

// Store is a pool of connections to one database.
type Store struct {
	conn    driver.Conn
	options clickhouse.Options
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
	s := &Store{options: *options}
	if s.conn, err = clickhouse.Open(options); err != nil {
		return nil, explain(err, options)
	}
	return s, nil
}

// Prepare creates the database if it is missing, and migrates it.
func (s *Store) Prepare(ctx context.Context, log *slog.Logger) error {
	err := s.conn.Exec(ctx, "SELECT 1")
	if hasCode(err, codeUnknownDatabase) {
		err = s.createDatabase(ctx)
	}
	if err == nil {
		err = s.migrate(ctx, &s.options, log)
	}
	if err != nil {
		return explain(err, &s.options)
	}
	return nil
}

// Await is Open for a service: it waits out an outage, and fails only on a
// wrong setting or when ctx ends.
func Await(ctx context.Context, config Config, log *slog.Logger) (*Store, error) {
	for wait := time.Second; ; wait = min(2*wait, 10*time.Second) {
		s, err := Open(ctx, config, log)
		if _, wrong := errors.AsType[*pipeline.SettingError](err); err == nil || wrong || ctx.Err() != nil {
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

func (s *Store) createDatabase(ctx context.Context) error {
	server := s.options
	server.Auth.Database = ""
	conn, err := clickhouse.Open(&server)
	if err != nil {
		return err
	}
	defer conn.Close()
	name := strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(s.options.Auth.Database)
	if err := conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS `"+name+"`"); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return nil
}
