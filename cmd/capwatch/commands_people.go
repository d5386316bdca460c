package main

// PeopleCommands lists one group of subcommands.
type PeopleCommands struct{}
