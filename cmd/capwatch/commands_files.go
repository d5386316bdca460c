package main

// FilesCommands lists one group of subcommands.
type FilesCommands struct {
	Templates templatesCommand `cmd:"" help:"Keep the template catalogue current."`
}
