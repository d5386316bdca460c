package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/kafka"
	"capwatch/internal/base/settings"
	"capwatch/internal/base/textfmt"
	"capwatch/internal/feature/importer"
	"capwatch/pipeline/webhook"
)

// inputFlags name the files that import and replay read.
type inputFlags struct {
	Files    []string `arg:"" optional:"" name:"file" help:"Webhook logs or status exports: files, folders, or - for standard input."`
	Sends    []string `placeholder:"FILE" sep:"none" help:"A log of your sends, which gives messages their labels. May be repeated."`
	Campaign string   `placeholder:"NAME" help:"The campaign of a table's rows that name none. For a campaign's report, by default the file's name."`
	At       timeFlag `placeholder:"TIME" help:"The time of statuses that have none of their own."`
}

func (f inputFlags) Validate() error {
	switch {
	case len(f.Files)+len(f.Sends) == 0:
		return errors.New("name a file or a folder, or - for standard input")
	case slices.Contains(f.Files, "-") && slices.Contains(f.Sends, "-"):
		return errors.New("standard input can hold the webhooks or the sends, not both")
	}
	return nil
}

func (f inputFlags) open(config files.Config, formats webhook.Config, stdin io.Reader) (job importer.Job, err error) {
	zone, err := config.Zone()
	if err != nil {
		return job, err
	}
	job.At, job.Campaign, job.Formats = f.At.in(zone), f.Campaign, formats
	job.Webhooks, err = files.Open(f.Files, stdin, config)
	if err != nil {
		return job, err
	}
	job.Sends, err = files.Open(f.Sends, stdin, config)
	return job, err
}

type importCommand struct {
	Input   inputFlags `embed:""`
	Account givenName  `placeholder:"ID" help:"The account of a status export's rows that name none. The files' times are then in its zone."`
	Format  string     `enum:"text,json" default:"text" help:"text or json."`
}

func (importCommand) Help() string {
	return `The records go to the brokers that CAPWATCH_KAFKA_BROKERS names, and show in the report within a minute. Importing a file twice changes no count. Incidents that are long over are recorded, and page nobody.

Examples:

  capwatch import webhooks.jsonl.gz --sends sends.csv
  capwatch import report.xlsx --campaign winter_sale
  capwatch import twilio-callbacks.log --at 2026-12-01T09:00:00Z`
}

func (c importCommand) Run(ctx context.Context, out console) error {
	config, err := settings.Load[struct {
		Kafka   kafka.Config
		Files   files.Config
		Webhook webhook.Config
	}]()
	if err != nil {
		return err
	}
	if c.Account != "" {
		scope, err := scopeFlags{Account: c.Account}.open()
		if err != nil {
			return err
		}
		config.Files = inZoneOf(scope, config.Files)
	}
	job, err := c.Input.open(config.Files, config.Webhook, out.Stdin)
	if err != nil {
		return err
	}
	job.Account = string(c.Account)
	if err := kafka.EnsureTopics(ctx, config.Kafka); err != nil {
		return err
	}
	tally, err := importer.Run(ctx, job, config.Kafka, out.Stderr)
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return json.NewEncoder(out.Stdout).Encode(tally)
	}
	if tally.OtherChannel > 0 {
		fmt.Fprintf(out.Stdout, "Left out %s of SMS or another channel.\n", textfmt.Plural(tally.OtherChannel, "row"))
	}
	_, err = fmt.Fprintf(out.Stdout, "Imported %s and %s; %s could not be read.\nNext: `capwatch report`, and `capwatch rejects` for any that ingest could not use.\n",
		textfmt.Plural(tally.Webhooks, "webhook document"), textfmt.Plural(tally.Sends, "send record"), textfmt.Count(tally.Refused))
	return err
}
