package main

// ScorecardCommands lists one group of subcommands.
type ScorecardCommands struct {
	Audit auditCommand `cmd:"" help:"Find utility templates that Meta treats as marketing."`
}
