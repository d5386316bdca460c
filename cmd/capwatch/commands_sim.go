package main

// SimCommands lists one group of subcommands.
type SimCommands struct {
	Simulate simulateCommand `cmd:"" help:"Make up one shop's traffic, into files or onto the Kafka topics."`
}
