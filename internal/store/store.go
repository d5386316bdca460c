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

const dsnSetting = "CAPWATCH_CLICKHOUSE_DSN"

// Config says where ClickHouse is.
type Config struct {
	DSN string `env:"CLICKHOUSE_DSN" doc:"ClickHouse and the database, as clickhouse://user:password@host:9000/database or an http:// address. Required."`
}

// Validate refuses a missing or unreadable DSN.
func (c Config) Validate() error {
	_, err := c.options()
	return err
}

func (c Config) options() (*clickhouse.Options, error) {
	const form = "clickhouse://user:password@host:9000/database"
	if c.DSN == "" {
		return nil, &pipeline.SettingError{Name: dsnSetting, Problem: "it is not set",
			Fix: "set it to " + form + ", or load the env file that `capwatch serve --data DIR` writes: set -a; . DIR/env"}
	}
	options, err := clickhouse.ParseDSN(c.DSN)
	if err != nil { // the library's message may quote the password
		return nil, &pipeline.SettingError{Name: dsnSetting, Problem: "it is not a ClickHouse address", Fix: "write it as " + form}
	}
	if options.DialTimeout == 0 {
		options.DialTimeout = 5 * time.Second
	}
	if options.ReadTimeout == 0 {
		options.ReadTimeout = 15 * time.Minute
	}
	return options, nil
}

// Store is a pool of connections to one migrated database.
type Store struct {
	conn driver.Conn
}

// Open connects, creates the database if it is missing, and migrates it.
func Open(ctx context.Context, config Config, log *slog.Logger) (*Store, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, options)
	if err != nil {
		return nil, explain(err, options)
	}
	s := &Store{conn: conn}
	if err := s.migrate(ctx, options, log); err != nil {
		s.Close()
		return nil, explain(err, options)
	}
	return s, nil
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

// connect makes sure of the database before naming it in a handshake, because
// the embedded ClickHouse aborts when a native client names one that is missing.
func connect(ctx context.Context, options *clickhouse.Options) (driver.Conn, error) {
	if database := options.Auth.Database; database != "" {
		server := *options
		server.Auth.Database = ""
		conn, err := dial(ctx, server)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		name := "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(database) + "`"
		var exists uint8
		if err := conn.QueryRow(ctx, "EXISTS DATABASE "+name).Scan(&exists); err != nil {
			return nil, err
		}
		if exists == 0 {
			if err := conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+name); err != nil {
				return nil, fmt.Errorf("create the database: %w", err)
			}
		}
	}
	return dial(ctx, *options)
}

func dial(ctx context.Context, options clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, "SELECT 1"); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
