package main

// SimCommands lists one group of subcommands.
type SimCommands struct{}
