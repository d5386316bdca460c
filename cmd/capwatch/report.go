package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/labelfiles"
	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/report"
)

type reportCommand struct {
	Period   periodFlags `embed:""`
	Format   string      `enum:",text,json,html,csv,xlsx" default:"" placeholder:"FORMAT" help:"text (the default), json, or html for the scorecard. With --failures: csv (the default), xlsx or json."`
	Scope    scopeFlags  `embed:""`
	Campaign string      `placeholder:"NAME" help:"Report on this campaign alone."`
	Failures bool        `help:"List each contact whom the campaign failed to reach, and why."`
	Card     cardFlags   `embed:""`
}

func (reportCommand) Help() string {
	return `It reads the database that CAPWATCH_CLICKHOUSE_DSN names. A message belongs to the time of its first status. A time with no offset is in the client's zone, or else CAPWATCH_TIME_ZONE.

Examples:

  capwatch report
  capwatch report --from 6h --business acme
  capwatch report --from 2026-12-01 --to 2026-12-08 --format json
  capwatch report --campaign flash_sale --failures > failures.csv
  capwatch report --campaign flash_sale --format html > flash_sale.html
  capwatch report --format html --zone Asia/Kolkata > scorecard.html
  capwatch report --format html --change 2026-12-01 --conversions email.csv > scorecard.html`
}

func (c reportCommand) Validate() error {
	switch {
	case c.Failures && c.Campaign == "":
		return errors.New("--failures needs --campaign NAME")
	case c.Failures && (c.Format == "text" || c.Format == "html"):
		return errors.New("--failures writes csv, xlsx or json")
	case !c.Failures && (c.Format == "csv" || c.Format == "xlsx"):
		return errors.New("csv and xlsx are for --campaign NAME --failures")
	case c.Campaign != "" && !c.Card.Change.IsZero():
		return errors.New("--change compares all campaigns; leave out --campaign")
	}
	if err := c.Card.check(c.Format, c.Period); err != nil {
		return err
	}
	return c.Period.check()
}

func (c reportCommand) Run(ctx context.Context, out console) error {
	if c.Format == "xlsx" && textfmt.IsTerminal(out.Stdout) {
		return errors.New("a workbook cannot be shown here; add > failures.xlsx")
	}
	scope, err := c.Scope.open()
	if err != nil {
		return err
	}
	if c.Format == "html" {
		return c.printScorecard(ctx, scope, out)
	}
	span, err := c.Period.span(scope.Zone(), thisSecond())
	if err != nil {
		return err
	}
	end := span.To
	if c.Period.To.IsZero() {
		span.To = span.To.Add(time.Hour + time.Second) // a sender's clock may be this far ahead
	}
	return withScope(ctx, scope, out, reportdb.New, func(db reportdb.DB) error {
		if c.Failures {
			return report.WriteFailures(ctx, db, span, c.Campaign, cmp.Or(c.Format, "csv"), out.Stdout)
		}
		result, err := report.Of(ctx, db, report.Scope{Span: span, Campaign: c.Campaign, Queued: queuedRecords(ctx)})
		if err != nil {
			return err
		}
		result.To = end.UTC()
		if c.Campaign != "" && result.Totals.Attempted == 0 {
			_, err := report.CountCampaign(ctx, db, span, c.Campaign)
			if missing, ok := errors.AsType[*report.NoCampaign](err); ok && missing.Nearest != "" {
				fmt.Fprintln(out.Stderr, "capwatch:", missing)
			}
		}
		return printResult(result, c.Format, out.Stdout)
	})
}

func (c reportCommand) printScorecard(ctx context.Context, scope business.Scope, out console) error {
	config, err := settings.Load[labelfiles.Config]()
	if err != nil {
		return err
	}
	options, err := c.Card.open(config, scope, out)
	if err != nil {
		return err
	}
	options.Campaign = c.Campaign
	options.Period, err = c.Card.period(c.Period, options.Zone, thisSecond())
	if err != nil {
		return err
	}
	return withScope(ctx, scope, out, reportdb.New, func(db reportdb.DB) error {
		options.Caveats, err = report.Caveats(ctx, db, report.Scope{Span: options.Period, Campaign: c.Campaign, Queued: queuedRecords(ctx)})
		if err != nil {
			return err
		}
		return writeScorecard(ctx, db, options, out.Stdout)
	})
}

// queuedRecords sees an import that is newer than the last heartbeat. A report
// does not need Kafka, so one that is not set or does not answer gives zero.
func queuedRecords(ctx context.Context) int64 {
	const patience = 2500 * time.Millisecond // ingest stores a batch every second
	config, err := settings.Load[kafka.Config]()
	if err != nil {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	admin, err := kafka.NewAdmin(ctx, config)
	if err != nil {
		return 0
	}
	defer admin.Close()
	return admin.AwaitQueued(ctx)
}

// withStore runs work on one part of the configured database.
func withStore[DB any](ctx context.Context, part func(*store.Store) DB, work func(DB) error) error {
	config, err := settings.Load[store.Config]()
	if err != nil {
		return err
	}
	conn, err := store.Connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(part(conn))
}
