// Package process is what every capwatch process shares: signals, logs, exit
// status and the monitoring listener.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"capwatch/internal/base/settings"
	"capwatch/internal/domain/business"
	"capwatch/pipeline"
)

// The exit statuses.
const (
	exitFailed    = 1
	ExitWrongCall = 2
)

// LogConfig shapes the log on standard error.
type LogConfig struct {
	Level  slog.Level `env:"LOG_LEVEL" envDefault:"info" doc:"The least level logged: debug, info, warn or error."`
	Format string     `env:"LOG_FORMAT" envDefault:"text" doc:"text or json."`
}

// Validate refuses an unknown format.
func (c LogConfig) Validate() error {
	if c.Format != "text" && c.Format != "json" {
		return &pipeline.SettingError{Name: "CAPWATCH_LOG_FORMAT", Problem: "the format is unknown", Fix: "give text or json"}
	}
	return nil
}

// QuietLog returns a log without the entries below level, for a command whose user
// wants a result rather than a service's running commentary. At debug level all stay.
func QuietLog(level slog.Level) *slog.Logger {
	config, _ := settings.Load[LogConfig]() // Run has checked it
	if config.Level > slog.LevelDebug {
		config.Level = max(config.Level, level)
	}
	return config.logger(os.Stderr)
}

func (c LogConfig) logger(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Level}
	if c.Format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

const serviceHelp = `Usage: %[1]s [--help] [--version]

%[2]s

It takes no arguments. Its settings are the CAPWATCH_ variables that "capwatch settings" lists.

Example:

  export CAPWATCH_KAFKA_BROKERS=kafka-1:9092,kafka-2:9092
  %[3]s %[1]s
`

// Program describes a service, for its help.
type Program struct {
	Name, Purpose string
	Example       string // the settings that it needs besides the brokers, as NAME=value
}

// Main is the whole of a service's main function. A service takes no
// arguments: its settings are environment variables.
func Main(program Program, run func(context.Context, *slog.Logger) error) {
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "-h", "--help":
			fmt.Printf(serviceHelp, program.Name, program.Purpose, program.Example)
		case "--version":
			fmt.Println(Version(program.Name))
		default:
			fmt.Fprintf(os.Stderr, "%s takes no arguments; it reads the CAPWATCH_ variables that `capwatch settings` lists\n", program.Name)
			os.Exit(ExitWrongCall)
		}
		return
	}
	os.Exit(Run(program.Name, func(ctx context.Context, log *slog.Logger) error {
		if err := run(ctx, log); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
			return err
		}
		return nil // being told to stop is how a service ends
	}))
}

// Run calls run until it returns or a signal cancels it, reports its error in
// one line, and returns the exit status. A second signal kills the process.
func Run(name string, run func(context.Context, *slog.Logger) error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)

	config, err := settings.Load[LogConfig]()
	if err == nil {
		err = run(ctx, config.logger(os.Stderr))
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", name, strings.Join(strings.Fields(err.Error()), " "))
	_, wrongScope := errors.AsType[*business.WrongScope](err)
	if wrong, ok := errors.AsType[*pipeline.SettingError](err); wrongScope || ok && strings.HasPrefix(wrong.Name, "--") {
		return ExitWrongCall
	}
	return exitFailed
}
