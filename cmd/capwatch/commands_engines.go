package main

// EnginesCommands lists one group of subcommands.
type EnginesCommands struct{}
