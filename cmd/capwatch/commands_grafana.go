package main

// GrafanaCommands lists one group of subcommands.
type GrafanaCommands struct{}
