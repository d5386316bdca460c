package main

// SimCommands lists one group of subcommands.
type SimCommands struct {
	Demo     demoCommand     `cmd:"" help:"Watch a simulated campaign go bad, and the alert fire."`
	Simulate simulateCommand `cmd:"" help:"Make up one shop's traffic, into files or onto the Kafka topics."`
}
