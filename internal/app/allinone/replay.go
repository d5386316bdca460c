package allinone

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/app/ingestsvc"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/caveat"
	"capwatch/internal/feature/importer"
	"capwatch/pipeline/aggregate"
)

// Replay reads files into throwaway engines, counts them, and calls use before the database goes.
func Replay(ctx context.Context, config Config, options Options, job importer.Job, use func(context.Context, *store.Store, importer.Tally) error) (err error) {
	config.Aggregate.Policy = config.Aggregate.Policy.Forever()
	config.Ingest.Ingest.FlushInterval = 200 * time.Millisecond // the last batch is waited for
	job.UseFileTime = true
	accounts, err := labelfiles.OpenAccounts(config.Aggregate.Lists, slog.New(slog.DiscardHandler)) // ingest logs its notices
	if err != nil {
		return err
	}
	running, err := Start(ctx, config, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	running.StartIngest()
	if err := running.AwaitReady(ctx); err != nil {
		return err
	}
	return running.Do(ctx, func(ctx context.Context) error {
		tally, err := importer.Run(ctx, job, running.Kafka, options.Progress)
		if err != nil {
			return err
		}
		if textfmt.IsTerminal(options.Progress) {
			fmt.Fprintln(options.Progress, "Counting…")
		}
		if err := running.Drain(ctx); err != nil {
			return err
		}
		if err := aggregatedb.New(running.DB).SaveBusinesses(ctx, accounts.Current()); err != nil {
			return err
		}
		if err := aggregate.Settle(ctx, aggregatedb.New(running.DB).WithLabels(config.Aggregate.Labels)); err != nil {
			return err
		}
		otherChannel, err := ingestsvc.Skipped(running.Registry, string(caveat.OtherChannel))
		if err != nil {
			return err
		}
		tally.OtherChannel += otherChannel
		return use(ctx, running.DB, tally)
	})
}
