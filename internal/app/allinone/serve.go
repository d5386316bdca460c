package allinone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"capwatch/internal/app/api"
	"capwatch/internal/app/process"
	"capwatch/internal/app/receive"
)

// drainLimit bounds how long a stop waits for ingest to empty the broker.
const drainLimit = 20 * time.Second

// ServeConfig is the settings of all four services.
type ServeConfig struct {
	Stack   Config
	Receive receive.ServiceConfig
	API     api.ServiceConfig
	Monitor process.MonitorConfig
}

// linkTo has alerts link to this process's console, unless the settings name other addresses.
func (c *ServeConfig) linkTo(listener net.Listener) {
	links := &c.Stack.Aggregate.Alerting.Detect
	links.ConsoleURL = cmp.Or(links.ConsoleURL, api.Address(listener))
	links.RunbookURL = cmp.Or(links.RunbookURL, strings.TrimRight(links.ConsoleURL, "/")+"/runbook")
}

// startAPI serves the API and the console until Close.
func (s *Stack) startAPI(config api.ServiceConfig, listener net.Listener) {
	config.Console.Kafka = s.Kafka
	s.Ready.Expect("api")
	s.Go(func(ctx context.Context) error { return api.Run(ctx, config, s.DB, listener, s.Ready, s.log) })
}

// Serve runs all four services until ctx ends, and then lets ingest empty the broker.
func Serve(ctx context.Context, config ServeConfig, options Options) (err error) {
	listener, err := api.Listen(ctx, config.API.API, true, options.Log)
	if err != nil {
		return err
	}
	if listener != nil {
		defer listener.Close()
		config.linkTo(listener)
	}
	running, err := Start(ctx, config.Stack, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()

	running.startMonitor(config.Monitor)
	running.StartAggregate()
	running.StartIngest()
	config.Receive.Kafka = running.Kafka
	running.Ready.Expect("receive")
	stopReceiving := running.Go(func(ctx context.Context) error {
		return receive.Run(ctx, config.Receive, running.Registry, running.Ready, options.Log)
	})
	if listener != nil {
		running.startAPI(config.API, listener)
	}
	if err := running.AwaitReady(ctx); err != nil {
		return err
	}
	if err := running.Engines.WriteEnv(); err != nil {
		return err
	}
	if listener != nil {
		fmt.Fprintf(options.Progress, "Open the console at %s\n", api.Address(listener))
	}
	fmt.Fprintf(options.Progress, "capwatch is ready. The settings for other commands are in %s. Ctrl-C stops it.\n", filepath.Join(options.Dir, "env"))
	if err := running.Do(ctx, func(ctx context.Context) error { <-ctx.Done(); return nil }); err != nil {
		return err
	}

	stopReceiving()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	if err := running.Drain(draining); err != nil {
		options.Log.Warn("stopping with records still in the broker; the next start will read them", "error", err)
		return nil
	}
	fmt.Fprintln(options.Progress, "The broker is drained: all that it took is in ClickHouse.")
	return nil
}
