package store

import (
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"capwatch/pipeline"
)

const dsnSetting = "CAPWATCH_CLICKHOUSE_DSN"

// Config says where ClickHouse is.
type Config struct {
	DSN string `env:"CLICKHOUSE_DSN" doc:"ClickHouse and the database, as clickhouse://user:password@host:9000/database or an http:// address. Required."`

	Layout Layout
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
