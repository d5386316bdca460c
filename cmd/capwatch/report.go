package main

import (
	"context"
	"errors"
	"io"
	"time"

	"capwatch/internal/report"
	"capwatch/internal/settings"
	"capwatch/internal/store"
	"capwatch/pipeline/aggregate"
)

type reportCommand struct {
	From   moment `placeholder:"TIME" help:"The start of the period. By default, 7 days before its end."`
	To     moment `placeholder:"TIME" help:"The end, which is not included. By default, now."`
	Format string `enum:"text,json" default:"text" help:"text or json."`
}

func (reportCommand) Help() string {
	return `It reads the database that CAPWATCH_CLICKHOUSE_DSN names. A message belongs to the time of its first status. Times are UTC unless they give an offset.

Examples:

  capwatch report
  capwatch report --from 6h
  capwatch report --from 2026-12-01 --to 2026-12-08 --format json`
}

func (c reportCommand) Validate() error {
	if span := c.span(); !span.From.Before(span.To) {
		return errors.New("--from must be before --to, which is now by default")
	}
	return nil
}

func (c reportCommand) span() aggregate.Span {
	span := aggregate.Span{From: c.From.Time, To: c.To.Time}
	if span.To.IsZero() {
		span.To = time.Now().Truncate(time.Second)
	}
	if span.From.IsZero() {
		span.From = span.To.Add(-7 * 24 * time.Hour)
	}
	if c.To.IsZero() {
		span.To = span.To.Add(time.Hour + time.Second) // a sender's clock may be this far ahead
	}
	return span
}

func (c reportCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[store.Config]()
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, config, out.Log)
	if err != nil {
		return err
	}
	defer db.Close()
	result, err := report.Read(ctx, db, c.span())
	if err != nil {
		return err
	}
	if c.To.IsZero() {
		result.To = time.Now().UTC().Truncate(time.Second)
	}
	return printReport(result, c.Format, out.Stdout)
}

func printReport(result *report.Report, format string, to io.Writer) error {
	if format == "json" {
		return result.WriteJSON(to)
	}
	return result.WriteText(to)
}
