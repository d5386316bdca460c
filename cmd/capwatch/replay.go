package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"capwatch/internal/adapter/store"
	"capwatch/internal/adapter/store/aggregatedb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/app/allinone"
	"capwatch/internal/app/process"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/alerting"
	"capwatch/internal/feature/importer"
	"capwatch/internal/feature/replay"
	"capwatch/internal/feature/scorecard"
	"capwatch/pipeline/detect"
)

// listFlags override the settings that name the two lists.
type listFlags struct {
	Templates string `placeholder:"FILE" help:"The template catalogue: name, category, and optionally language."`
	Segments  string `placeholder:"FILE" help:"The segment list: phone and segment."`
}

func (f listFlags) apply(config *allinone.Config) {
	lists := &config.Ingest.Lists
	lists.TemplatesFile, lists.SegmentsFile = cmp.Or(f.Templates, lists.TemplatesFile), cmp.Or(f.Segments, lists.SegmentsFile)
}

type replayCommand struct {
	Input         inputFlags  `embed:""`
	Lists         listFlags   `embed:""`
	Scope         scopeFlags  `embed:""`
	Format        string      `enum:"text,json,html" default:"text" help:"text, json, or html for the scorecard."`
	Sensitivities bool        `help:"In the text, also show what each sensitivity would have raised."`
	Period        periodFlags `embed:"" group:"Scorecard"`
	Card          cardFlags   `embed:""`
	Only          string      `group:"Scorecard" placeholder:"CAMPAIGN" help:"The scorecard of this campaign, with the rest as its history. An input with one campaign needs no such flag."`
}

func (c replayCommand) Validate() error {
	if c.Format != "html" && c.Period != (periodFlags{}) {
		return errors.New("--from and --to choose the scorecard's period; add --format html")
	}
	if c.Only != "" && (c.Format != "html" || !c.Card.Change.IsZero()) {
		return errors.New("--only is for one campaign's scorecard; give it with --format html, and without --change")
	}
	return c.Card.check(c.Format, c.Period)
}

func (replayCommand) Help() string {
	return `It runs the whole pipeline on throwaway engines, keeps nothing and notifies nobody. Files may be JSON Lines, one JSON document, CSV or xlsx, plain or gzipped.

Examples:

  capwatch replay webhooks.jsonl
  capwatch replay logs/ --sends sends.csv --templates templates.csv
  zcat old/*.gz | capwatch replay - --format json
  capwatch replay logs/ --format html > scorecard.html
  capwatch replay tuesday.csv --format html > tuesday.html`
}

func (c replayCommand) Run(ctx context.Context, out console) error {
	config, err := allinone.Load[allinone.Config]()
	if err != nil {
		return err
	}
	c.Lists.apply(&config)
	scope, err := c.Scope.open()
	if err != nil {
		return err
	}
	detector, err := config.Aggregate.Alerting.Detector()
	if err != nil {
		return err
	}
	job, err := c.Input.open(inZoneOf(scope, config.Ingest.Lists.Files), config.Ingest.Webhook, out.Stdin)
	if err != nil {
		return err
	}
	var card scorecard.Options
	if c.Format == "html" {
		if card, err = c.Card.open(config.Ingest.Lists, scope, out); err != nil {
			return err
		}
	}

	options := allinone.Options{Throwaway: true, Progress: out.Stderr, Log: process.QuietLog(slog.LevelWarn)}
	return allinone.Replay(ctx, config, options, job, func(ctx context.Context, db *store.Store, tally importer.Tally) error {
		if c.Format == "html" {
			return c.printScorecard(ctx, db, scope, card, tally, detector, out)
		}
		result, err := replay.Report(ctx, db, scope, tally, detector)
		if err != nil {
			return err
		}
		if c.Format == "text" && !c.Sensitivities {
			result.Backtest = nil
		}
		return printResult(result, c.Format, out.Stdout)
	})
}

// printScorecard takes the end of the logs for the present.
func (c replayCommand) printScorecard(ctx context.Context, conn *store.Store, scope business.Scope, card scorecard.Options, tally importer.Tally, detector detect.Config, out console) error {
	db := reportdb.New(conn).In(scope)
	traffic, err := db.Traffic(ctx)
	if err != nil {
		return err
	}
	card.Caveats, err = replay.Caveats(ctx, db, tally)
	if err != nil {
		return err
	}
	if traffic.Days == 0 {
		fmt.Fprint(out.Stderr, card.Caveats.Text())
		return errors.New("no message statuses were found; run again without --format html to see what was read")
	}
	card.Period, err = c.Card.period(c.Period, card.Zone, traffic.To)
	if err != nil {
		return err
	}
	card.Campaign = c.Only
	if c.Period == (periodFlags{}) && !card.AroundChange {
		if c.Only == "" {
			if card.Campaign, err = scorecard.SoleCampaign(ctx, db, traffic.Span); err != nil {
				return err
			}
		}
		// A campaign, or a log of a week or so, is shown whole, rather than compared with a scrap.
		if card.Campaign != "" || traffic.To.Sub(traffic.From) < week+24*time.Hour {
			card.Period = traffic.Span
		}
	}
	if card.ShowsAlerts() {
		if _, err := alerting.Replay(ctx, aggregatedb.New(conn), detector, scope.Directory); err != nil {
			return err
		}
	}
	return writeScorecard(ctx, db, card, out.Stdout)
}
