package main

// EnginesCommands lists one group of subcommands.
type EnginesCommands struct {
	Engines enginesCommand `cmd:"" help:"Run only the embedded broker and ClickHouse."`
	Rejects rejectsCommand `cmd:"" help:"List, show and requeue the input that could not be read."`
}
