package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"capwatch/dashboards"
)

type dashboardsCommand struct {
	Out        string `required:"" type:"path" placeholder:"DIR" help:"The folder to write to."`
	Datasource string `default:"capwatch" placeholder:"UID" help:"The uid of Grafana's ClickHouse datasource (default: ${default})."`
	Database   string `default:"capwatch" placeholder:"NAME" help:"The ClickHouse database (default: ${default})."`
	Folder     string `default:"capwatch" placeholder:"TITLE" help:"The Grafana folder for the dashboards and rules (default: ${default})."`
	RunbookURL string `placeholder:"URL" help:"The web address of your copy of docs/runbook.md. Without it, alerts have no runbook link."`
	Business   string `placeholder:"NAME" help:"Write only the dashboards for this business's own user, which capwatch schema --business prints."`
}

func (dashboardsCommand) Help() string {
	return `Writes dashboards/, alerting/ and routing/ under DIR, and lists the files. Leave out routing/ if your Grafana has a notification policy, because it would be replaced.

Examples:

  capwatch dashboards --out grafana
  capwatch dashboards --out grafana --datasource prod-clickhouse --database whatsapp --folder Messaging
  capwatch dashboards --out acme --business acme`
}

func (c dashboardsCommand) Run(_ context.Context, out console) error {
	files, err := dashboards.Files(dashboards.Options{Datasource: c.Datasource, Database: c.Database, Folder: c.Folder, RunbookURL: c.RunbookURL, Business: c.Business})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(c.Out, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, files[name], 0o644); err != nil {
			return err
		}
		fmt.Fprintln(out.Stdout, path)
	}
	return nil
}
