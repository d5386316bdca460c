package main

// ScorecardCommands lists one group of subcommands.
type ScorecardCommands struct{}
