package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"capwatch/internal/alerting"
	"capwatch/internal/importer"
	"capwatch/internal/report"
	"capwatch/internal/service"
	"capwatch/internal/stack"
	"capwatch/internal/terminal"
	"capwatch/pipeline/aggregate"
)

// listFlags override the settings that name the two lists.
type listFlags struct {
	Templates string `placeholder:"FILE" help:"The template catalogue: name, category, and optionally language."`
	Segments  string `placeholder:"FILE" help:"The segment list: phone and segment."`
}

func (f listFlags) apply(config *stack.Config) {
	lists := &config.Ingest.Lists
	lists.TemplatesFile, lists.SegmentsFile = cmp.Or(f.Templates, lists.TemplatesFile), cmp.Or(f.Segments, lists.SegmentsFile)
}

type replayCommand struct {
	Input inputFlags `embed:""`
	Lists listFlags  `embed:""`
}

func (replayCommand) Help() string {
	return `It runs the whole pipeline on throwaway engines, keeps nothing and notifies nobody. Files may be JSON Lines, one JSON document, CSV or xlsx, plain or gzipped.

Examples:

  capwatch replay webhooks.jsonl
  capwatch replay logs/ --sends sends.csv --templates templates.csv
  zcat old/*.gz | capwatch replay - --format json`
}

func (c replayCommand) Run(ctx context.Context, out console) (err error) {
	config, err := stack.Load[stack.Config]()
	if err != nil {
		return err
	}
	c.Lists.apply(&config)
	config.Aggregate.Policy = config.Aggregate.Policy.Forever()
	config.Ingest.Ingest.FlushInterval = 200 * time.Millisecond // the last batch is waited for
	detector, err := config.Aggregate.Alerting.Detector()
	if err != nil {
		return err
	}
	job, err := c.Input.open(config.Ingest.Lists.Files, out.Stdin)
	if err != nil {
		return err
	}
	job.UseFileTime = true

	running, err := stack.Start(ctx, config, stack.Options{Throwaway: true, Progress: out.Stderr, Log: service.AtLeast(slog.LevelWarn, out.Log)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	running.StartIngest()
	if err := running.AwaitReady(ctx); err != nil {
		return err
	}
	return running.Do(ctx, func(ctx context.Context) error {
		tally, err := importer.Run(ctx, job, running.Kafka, out.Stderr)
		if err != nil {
			return err
		}
		if terminal.Is(out.Stderr) {
			fmt.Fprintln(out.Stderr, "Counting…")
		}
		if err := running.Drain(ctx); err != nil {
			return err
		}
		if err := aggregate.Settle(ctx, running.DB); err != nil {
			return err
		}
		if _, err := alerting.Replay(ctx, running.DB, detector); err != nil {
			return err
		}
		result, err := report.OfReplay(ctx, running.DB, tally, detector)
		if err != nil {
			return err
		}
		return printReport(result, c.Input.Format, out.Stdout)
	})
}
