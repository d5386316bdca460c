package main

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"capwatch/internal/adapter/store"
	"capwatch/internal/app/api"
	"capwatch/internal/app/process"
	"capwatch/internal/base/settings"
)

type apiCommand struct{}

func (apiCommand) Help() string {
	return `It listens on CAPWATCH_API_ADDR, which is 127.0.0.1:8081 by default. Any address but loopback needs CAPWATCH_API_TOKEN. docs/commands.md has the routes.

Example:

  capwatch api

and in another terminal:

  curl localhost:8081/v1/check -d '{"recipients": ["+919812345678"]}'`
}

func (apiCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[struct {
		API     api.ServiceConfig
		Store   store.Config
		Monitor process.MonitorConfig
	}]()
	if err != nil {
		return err
	}
	ready := new(process.Readiness)
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error {
		return process.Monitor(ctx, config.Monitor, prometheus.NewRegistry(), ready.Err, out.Log)
	})
	running.Go(func() error {
		db, err := store.AwaitExisting(ctx, config.Store, out.Log)
		if err != nil {
			return err
		}
		defer db.Close()
		listener, err := api.Listen(ctx, config.API.API, false, out.Log)
		if err != nil {
			return err
		}
		defer listener.Close()
		return api.Run(ctx, config.API, db, listener, ready, out.Log)
	})
	return running.Wait()
}
