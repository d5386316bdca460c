package main

// FilesCommands lists one group of subcommands.
type FilesCommands struct{}
