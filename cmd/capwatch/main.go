// Command capwatch is the operator's command.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"capwatch/internal/adapter/embedded"
	"capwatch/internal/app/process"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Demo     demoCommand     `cmd:"" group:"Try it" help:"Watch a simulated campaign go bad, and the alert fire."`
	Replay   replayCommand   `cmd:"" group:"Try it" help:"Print the rates in webhook logs, and the alerts that would have fired."`
	Simulate simulateCommand `cmd:"" group:"Try it" help:"Make up one shop's traffic, into files or onto the Kafka topics."`

	Serve     serveCommand     `cmd:"" group:"Run it" help:"Run the whole pipeline on embedded engines."`
	Engines   enginesCommand   `cmd:"" group:"Run it" help:"Run only the embedded broker and ClickHouse."`
	API       apiCommand       `cmd:"" group:"Run it" name:"api" help:"Serve the API and the console."`
	Import    importCommand    `cmd:"" group:"Run it" help:"Put webhook logs and send logs on the Kafka topics."`
	Templates templatesCommand `cmd:"" group:"Run it" help:"Keep the template catalogue current."`

	Report       reportCommand       `cmd:"" group:"Ask it" help:"Print the rates and alerts in the database."`
	Preflight    preflightCommand    `cmd:"" group:"Ask it" help:"Say who in an audience may be sent marketing."`
	Suppressions suppressionsCommand `cmd:"" group:"Ask it" help:"Export who is held back, for a CRM."`
	Explain      explainCommand      `cmd:"" group:"Ask it" help:"Say why a message failed, and when to try again."`
	Audit        auditCommand        `cmd:"" group:"Ask it" help:"Find utility templates that Meta treats as marketing."`

	Doctor     doctorCommand     `cmd:"" group:"Look after it" help:"Check an installation, and name each fix."`
	Alerts     alertsCommand     `cmd:"" group:"Look after it" help:"List, acknowledge and mute alerts, and try their routes."`
	Rejects    rejectsCommand    `cmd:"" group:"Look after it" help:"List, show and requeue the input that could not be read."`
	OptOut     optOutCommand     `cmd:"" group:"Look after it" help:"Record that someone wants no marketing."`
	OptIn      optInCommand      `cmd:"" group:"Look after it" help:"Record that someone wants marketing again."`
	Erase      eraseCommand      `cmd:"" group:"Look after it" help:"Remove one person from every table."`
	Token      tokenCommand      `cmd:"" group:"Look after it" help:"Make an API token that sees one business."`
	Schema     schemaCommand     `cmd:"" group:"Look after it" help:"Print the tables, views and least grants, for review."`
	Dashboards dashboardsCommand `cmd:"" group:"Look after it" help:"Write the Grafana dashboards and alert rules."`
	Settings   settingsCommand   `cmd:"" group:"Look after it" help:"List every setting."`
}

// console is a command's outside world. Results go to Stdout, progress to Stderr.
type console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Log            *slog.Logger
}

func (commands) Help() string {
	return `Examples:

  capwatch demo
  capwatch replay webhooks.jsonl
  capwatch serve --data data`
}

func newParser() *kong.Kong {
	return kong.Must(new(commands),
		kong.Name("capwatch"),
		kong.Description("Exact rates of WhatsApp error 131049, and an alert when a campaign goes bad."),
		kong.Vars{"version": process.Version("capwatch")},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
}

func main() {
	embedded.RunChildIfAsked()
	parser := newParser()
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
		parser.Exit = func(int) { os.Exit(process.ExitWrongCall) }
	}
	if os.Args[1] == "help" {
		os.Args = append(slices.Delete(os.Args, 1, 2), "--help")
	}
	call, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "capwatch: %s; see capwatch --help\n", err)
		os.Exit(process.ExitWrongCall)
	}
	os.Exit(process.Run("capwatch", func(ctx context.Context, log *slog.Logger) error {
		call.BindTo(ctx, (*context.Context)(nil))
		return call.Run(console{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Log: log})
	}))
}
