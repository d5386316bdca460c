package main

import (
	"context"

	"capwatch/internal/app/allinone"
)

type serveCommand struct {
	Data  string    `required:"" placeholder:"DIR" help:"The folder that keeps the data. It is created if missing."`
	Lists listFlags `embed:""`
}

func (serveCommand) Help() string {
	return `It runs the embedded broker and ClickHouse, the webhook receiver, ingest, aggregate and the API. That suits a pilot; see docs/operations.md. Once all is ready, DIR/env holds the settings that other commands need.

Example:

  CAPWATCH_APP_SECRET=... CAPWATCH_VERIFY_TOKEN=... capwatch serve --data data

and in another terminal:

  set -a; . data/env; set +a
  capwatch import last-month.jsonl.gz
  capwatch report`
}

func (c serveCommand) Run(ctx context.Context, out console) error {
	config, err := allinone.Load[allinone.ServeConfig]()
	if err != nil {
		return err
	}
	c.Lists.apply(&config.Stack)
	return allinone.Serve(ctx, config, allinone.Options{Dir: c.Data, Progress: out.Stderr, Log: out.Log})
}
