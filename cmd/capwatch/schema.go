package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/ddl"
	"capwatch/internal/base/settings"
)

type schemaCommand struct {
	Database   string      `placeholder:"NAME" xor:"database" help:"The database's name. By default the one in CAPWATCH_CLICKHOUSE_DSN, or capwatch."`
	Format     string      `enum:"text,json" default:"text" help:"text (SQL) or json."`
	ClickHouse ddl.Release `name:"clickhouse-version" placeholder:"VERSION" help:"Print what this ClickHouse takes, such as 24.8. By default the newest. --apply asks the server."`
	Business   string      `placeholder:"NAME" xor:"business" help:"Print instead a user who can read only this business's counts and alerts, for a client's Grafana."`
	Apply      bool        `xor:"database,business" help:"Create or migrate the database of CAPWATCH_CLICKHOUSE_DSN instead, even if migration is manual. It makes no roles."`
}

func (schemaCommand) Help() string {
	return `It prints each statement that capwatch would run, and then a role with the least grants for each kind of user, and Grafana's read-only profile. It contacts no server. With CAPWATCH_CLICKHOUSE_CLUSTER set, the tables are those of that cluster.

Examples:

  capwatch schema > capwatch.sql
  CAPWATCH_CLICKHOUSE_CLUSTER=main capwatch schema --database whatsapp
  capwatch schema --clickhouse-version 24.8
  capwatch schema --format json | jq '.roles[] | select(.name == "ingest")'
  capwatch schema --apply
  capwatch schema --business acme`
}

func (c schemaCommand) Run(ctx context.Context, out console) error {
	if c.Apply {
		return c.apply(ctx, out)
	}
	target, err := c.target()
	if err != nil {
		return err
	}
	target.Release = c.ClickHouse
	var script any = target.Script()
	text := target.SQL()
	if c.Business != "" {
		own, err := target.ForBusiness(c.Business)
		if err != nil {
			return err
		}
		script, text = own, own.SQL()
	}
	if c.Format == "json" {
		return printIndented(out.Stdout, script)
	}
	_, err = io.WriteString(out.Stdout, text)
	return err
}

func (c schemaCommand) target() (ddl.Target, error) {
	if c.Database == "" && os.Getenv("CAPWATCH_CLICKHOUSE_DSN")+os.Getenv("CAPWATCH_CLICKHOUSE_DSN_FILE") != "" {
		config, err := settings.Load[store.Config]()
		if err != nil {
			return ddl.Target{}, err
		}
		return config.Target()
	}
	layout, err := settings.Load[store.Layout]()
	return layout.Target(cmp.Or(c.Database, "capwatch")), err
}

func (c schemaCommand) apply(ctx context.Context, out console) error {
	config, err := settings.Load[store.Config]()
	if err != nil {
		return err
	}
	config.Layout.ManualMigration = false
	db, err := store.Open(ctx, config, out.Log)
	if err != nil {
		return err
	}
	db.Close()
	if c.Format == "json" {
		return printIndented(out.Stdout, map[string]int64{"version": ddl.Version()})
	}
	_, err = fmt.Fprintf(out.Stdout, "The database has schema version %d.\n", ddl.Version())
	return err
}
