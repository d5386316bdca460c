package main

// GrafanaCommands lists one group of subcommands.
type GrafanaCommands struct {
	Dashboards dashboardsCommand `cmd:"" help:"Write the Grafana dashboards and alert rules."`
	Doctor     doctorCommand     `cmd:"" help:"Check an installation, and name each fix."`
}
