package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"capwatch/internal/adapter/embedded"
	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/notify"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/app/api"
	"capwatch/internal/app/ingestsvc"
	"capwatch/internal/app/process"
	"capwatch/internal/app/receive"
	"capwatch/internal/base/settings"
	"capwatch/internal/feature/alerting"
	"capwatch/internal/feature/doctor"
	"capwatch/internal/feature/templatesync"
	"capwatch/pipeline/aggregate"
)

const settingsPreamble = "# Settings\n\n" +
	"Every setting is an environment variable. Durations take a unit: `500ms`, `10s`, `2h` or `90d`.\n" +
	"`capwatch settings` prints this page from the code.\n\n" +
	"`serve`, `demo` and `replay` read the settings of the services that they run, but always use their own engines.\n" +
	"`serve` and `engines` write those engines' addresses to `DIR/env`, with `CAPWATCH_CLICKHOUSE_HTTP_URL` for your own tools.\n"

type settingsCommand struct {
	Format string `enum:"text,json" default:"text" help:"text (Markdown) or json."`
}

func (settingsCommand) Help() string {
	return `Each is an environment variable. It prints their defaults, never the values that you have set.

Examples:

  capwatch settings
  capwatch settings --format json`
}

type settingsGroup struct {
	Title    string             `json:"title"`
	Settings []settings.Setting `json:"settings"`
}

// settingsGroups lists each setting once, under the first group that has it.
func settingsGroups() (groups []settingsGroup) {
	listed := map[string]bool{}
	add := func(title string, configs ...any) {
		group := settingsGroup{Title: title}
		for _, config := range configs {
			group.Settings = append(group.Settings, slices.DeleteFunc(settings.Describe(config), func(s settings.Setting) bool {
				defer func() { listed[s.Name] = true }()
				return listed[s.Name]
			})...)
		}
		groups = append(groups, group)
	}
	add("Kafka and ClickHouse", kafka.Config{}, store.Config{})
	add("Logs and metrics", process.LogConfig{}, process.MonitorConfig{})
	add("Ingest, and reading files", ingestsvc.Config{})
	add("The receiver", receive.ServiceConfig{})
	add("Counting and retention (aggregate)", aggregate.Policy{}, aggregatedb.Labels{})
	add("Alerts (aggregate)", alerting.Config{}, notify.Config{})
	add("`templates sync`", templatesync.Config{})
	add("`doctor`", doctor.GrafanaConfig{})
	add("Who may be messaged, and the API", api.ServiceConfig{})
	add("Embedded engines", embedded.Config{})
	return groups
}

func (c settingsCommand) Run(_ context.Context, out console) error {
	if c.Format == "json" {
		return json.NewEncoder(out.Stdout).Encode(settingsGroups())
	}
	var page strings.Builder
	page.WriteString(settingsPreamble)
	for _, group := range settingsGroups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Name | Default | Meaning |\n|---|---|---|\n", group.Title)
		for _, s := range group.Settings {
			if s.Default != "" {
				s.Default = "`" + s.Default + "`"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", s.Name, s.Default, s.Doc)
		}
	}
	_, err := fmt.Fprint(out.Stdout, page.String())
	return err
}
