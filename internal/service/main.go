// Package service is what every capwatch process shares: signals, logs, exit
// status and the monitoring listener.
package service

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

	"capwatch/internal/settings"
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

func (c LogConfig) logger(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Level}
	if c.Format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// Main is the whole of a service's main function. A service takes no
// arguments: its settings are environment variables.
func Main(name string, run func(context.Context, *slog.Logger) error) {
	if len(os.Args) > 1 {
		usage := fmt.Sprintf("%s takes no arguments; it reads the CAPWATCH_ variables that `capwatch settings` lists", name)
		if os.Args[1] == "-h" || os.Args[1] == "--help" {
			fmt.Println(usage)
			os.Exit(0)
		}
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(ExitWrongCall)
	}
	os.Exit(Run(name, func(ctx context.Context, log *slog.Logger) error {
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
	if wrong, ok := errors.AsType[*pipeline.SettingError](err); ok && strings.HasPrefix(wrong.Name, "--") {
		return ExitWrongCall
	}
	return exitFailed
}
