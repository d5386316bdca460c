// Command capwatch is the operator's command.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"

	"capwatch/internal/embedded"
	"capwatch/internal/service"
)

type commands struct {
	Replay   replayCommand   `cmd:"" help:"Print the rates in webhook logs, and the alerts that would have fired."`
	Serve    serveCommand    `cmd:"" help:"Run the whole pipeline on embedded engines."`
	Import   importCommand   `cmd:"" help:"Put webhook logs and send logs on the Kafka topics."`
	Report   reportCommand   `cmd:"" help:"Print the rates and alerts in the database."`
	Settings settingsCommand `cmd:"" help:"List every setting."`

	SimCommands       `embed:""`
	EnginesCommands   `embed:""`
	FilesCommands     `embed:""`
	GrafanaCommands   `embed:""`
	PeopleCommands    `embed:""`
	ScorecardCommands `embed:""`
}

// console is a command's outside world. Results go to Stdout, progress to Stderr.
type console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Log            *slog.Logger
}

func main() {
	embedded.RunChildIfAsked()
	parser := kong.Must(new(commands),
		kong.Name("capwatch"),
		kong.Description("Exact rates of WhatsApp error 131049, and an alert when a campaign goes bad."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
		parser.Exit = func(int) { os.Exit(service.ExitWrongCall) }
	}
	call, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "capwatch: %s; see capwatch --help\n", err)
		os.Exit(service.ExitWrongCall)
	}
	os.Exit(service.Run("capwatch", func(ctx context.Context, log *slog.Logger) error {
		call.BindTo(ctx, (*context.Context)(nil))
		return call.Run(console{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Log: log})
	}))
}
